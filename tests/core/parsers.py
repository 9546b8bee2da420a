"""Short ways to make and compare parsers."""

import random

from raf_core import Parser
from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, write_frame

_HEAD = {"epochs": 20, "size": 48, "learning_rate": 0.01}
SETTINGS = {
    "live": {},
    "blend": _HEAD | {"epochs": 10},
    "quick": _HEAD,
    # The head alone is left half trained, so that only tuning can reach a high score.
    "tuned": _HEAD | {"epochs": 1, "learning_rate": 0.03, "tuning_epochs": 20, "encoder_learning_rate": 0.003},
}
"""With these, each preset learns ``small_examples`` over the tiny encoder in a second or two."""


def annotated(*sources):
    return [make_example(*read_annotated(source)) for source in sources]


def fit(rows, bank=None, *, encoder=None, **options):
    return Parser.fit(rows, bank or build_bank(rows), encoder=encoder and str(encoder), **options)


def exact_match(parser, rows):
    return score(rows, parser.predict(rows)).exact_match


def said(parser, text, **options):
    """The parse in bracket form, or None if it is declined."""
    frame = parser.parse(text, **options).frame
    return frame and write_frame(frame, text)


def as_bytes(parser, texts, **options):
    """All that the parser works out about each text, to the last digit."""
    return [prediction.to_bytes() for prediction in parser.predict(texts, **options)]


def assert_one_parse(parser, edited, texts, folder, run=None):
    """The parser's predictions are the same alone, in another batch, from its package, for its rows in another order,
    and after a change of its rows to ``edited`` and back. So are its held-out predictions.
    """
    chance, options = random.Random(0), {"encoder": parser.encoder, "run": run}
    expected, asked = as_bytes(parser, texts), parser.rows[::8]
    held_out = as_bytes(parser, asked, held_out=True)
    assert [as_bytes(parser, [text])[0] for text in texts] == expected
    assert [as_bytes(parser, [row], held_out=True)[0] for row in asked] == held_out
    others = [f"{text} now" for text in texts]
    assert as_bytes(parser, [*others, *reversed(texts)])[len(texts) :] == expected[::-1]

    parser.package(folder / "package")
    assert as_bytes(Parser.load(folder / "package"), texts) == expected

    changed = fit(edited, previous=parser, **options)
    assert as_bytes(changed, texts) != expected
    for previous in (None, changed):
        again = fit(chance.sample(parser.rows, len(parser.rows)), parser.bank, previous=previous, **options)
        assert as_bytes(again, texts) == expected
        assert as_bytes(again, asked, held_out=True) == held_out
