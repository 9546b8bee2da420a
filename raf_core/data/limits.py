"""Size limits on examples, phrases, patterns and templates, set well above real use."""

MAX_UTTERANCE_LENGTH = 2_000  # code points
MAX_FRAME_DEPTH = 40  # nodes from the root to a leaf
MAX_FRAME_NODES = 500
MAX_LABEL_LENGTH = 300  # code points
MAX_COUNT = 10**9  # repeats of one example
MAX_PHRASE_LENGTH = 300  # code points, of a listed phrase or a canonical value
MAX_PATTERN_LENGTH = 2_000  # code points
MAX_PATTERN_SIZE = 50_000  # characters, sets and groups, with the repeats written out
MAX_TEMPLATE_LENGTH = 2_000  # code points
MAX_TEMPLATE_PARTS = 20  # that come in any order, in a whole template
MAX_TEMPLATE_DEPTH = 20  # brackets within brackets
MAX_RULE_DEPTH = 10  # rules within rules
