"""Limits on one example, set well above real use."""

MAX_UTTERANCE_LENGTH = 2_000  # code points
MAX_FRAME_DEPTH = 40  # nodes from the root to a leaf
MAX_FRAME_NODES = 500
MAX_LABEL_LENGTH = 300  # code points
MAX_COUNT = 10**9  # repeats of one example
