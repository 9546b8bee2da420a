"""Hypothesis strategies for utterances and frames over arbitrary Unicode."""

from hypothesis import strategies as st

from raf_core.data.examples import SPLITS, make_example
from raf_core.data.frames import Frame

# What means something to one format or another, so that it comes up far more often than by chance.
AWKWARD = [
    *"[](){}\\\"',;|:#=+-@*&!<>%` \t\r\n\x0b\x1a\x1c\x85\xa0\u2028\ufeff\u0301",
    *(
        "a",
        "a",
        "b",
        "é",
        "明",
        "天",
        "🌧",
        "no",
        "007",
        "_x000D_",
        "[a](b)",
        "[IN:x ",
        "\r\n",
        "text",
        "Total",
        "O",
        "```",
    ),
]
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0")
pieces = st.lists(st.sampled_from(AWKWARD) | CHARACTERS, max_size=4).map("".join)
words = pieces.map(lambda text: text.strip() or "w")
names = pieces.map(lambda text: "".join(char for char in text if char >= " " and char != "\x7f").strip() or "n")
scalars = (
    st.none() | st.booleans() | st.integers(-9, 10**12) | st.floats(allow_nan=False, allow_infinity=False) | pieces
)
json_data = scalars | st.lists(scalars, max_size=2) | st.dictionaries(pieces, scalars, max_size=2)
metadata = st.none() | st.dictionaries(pieces, json_data, min_size=1, max_size=2)


@st.composite
def framed(draw, *, nested=True, data=False, names=names, gaps=pieces, words=words):
    """An utterance and its frame. With ``nested`` there are inner nodes and empty slots; with ``data``, values."""
    text = ""

    def slots(depth):
        nonlocal text
        found = []
        for _ in range(draw(st.integers(0, 3 if depth == 0 else 2))):
            text += draw(gaps)
            label = "SL:" + draw(names)
            kind = (
                draw(st.sampled_from(["leaf", "leaf", "empty", "intent", "slot"])) if nested and depth < 2 else "leaf"
            )
            if kind == "intent":
                found.append(Frame(label, (Frame("IN:" + draw(names), slots(depth + 1)),)))
            elif kind == "slot" and (inner := slots(depth + 1)):
                found.append(Frame(label, inner))
            else:
                start = len(text)
                text += "" if kind == "empty" else draw(words)
                value = draw(st.none() | json_data) if data else None
                group = draw(st.none() | st.fixed_dictionaries({"group": pieces})) if data else None
                found.append(Frame(label, (), start, len(text), None if value == text[start:] else value, group))
        return tuple(found)

    frame = Frame("IN:" + draw(names), slots(0))
    text += draw(gaps)
    return text if text.strip() else text + "w", frame


@st.composite
def examples(draw, frames, *, splits=SPLITS, domains=names, meta=metadata):
    text, frame = draw(frames)
    split, count = draw(st.sampled_from(splits)), draw(st.integers(1, 3))
    return make_example(text, frame, split=split, domain=draw(domains), count=count, meta=draw(meta))
