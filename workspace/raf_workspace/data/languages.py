"""Telling which language examples and phrasings are in, with py3langid."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from raf_core.data.examples import Example
from raf_core.data.locales import check_locale
from raf_core.data.templates import read_template, walk
from raf_core.errors import KnowledgeError

T = TypeVar("T")

SAMPLE = 100
"""How many examples, and how many templates, are read."""
_SURE, _MOST = 0.9, 2 / 3  # benchmarks/languages.py shows what they give.
# Loading the model takes a second, which a text is spared if a tenth of its words are these.
_ENGLISH = frozenset(["the", "my", "you", "what", "how", "and", "with", "this", "that", "please", "it", "from"])


def own_words(examples: Sequence[Example], templates: Sequence[str]) -> list[str]:
    """The runs of words in a sample, without those of slots, since a name or a title may be in any language."""
    pieces = [node for each in _spread(templates) for node in walk(read_template(each).root) if isinstance(node, str)]
    for example in _spread(examples):
        at = 0
        for leaf in example.frame.leaves() if example.frame else ():
            pieces.append(example.text[at : leaf.start])
            at = max(at, leaf.end or 0)
        pieces.append(example.text[at:])
    return list(dict.fromkeys(piece.strip()[:200] for piece in pieces if piece.strip()))


def foreign_language(pieces: Sequence[str]) -> str:
    """The code of the pieces' language, if that is surely not English and a locale can name it; else empty."""
    text = " ".join(pieces)
    words = re.findall(r"[^\W\d_]+", text.lower())
    if 10 * sum(word in _ENGLISH for word in words) >= len(words):
        return ""
    language, chance = _identifier().classify(text)
    if chance < _SURE or language in ("en", "zxx"):
        return ""
    # One row in another script outweighs many English ones, so each piece also votes, by its length.
    ranks = {piece: dict(_identifier().rank(piece)) for piece in pieces}
    if sum(len(piece) for piece, rank in ranks.items() if rank[language] > rank["en"]) < _MOST * sum(map(len, ranks)):
        return ""
    try:
        return check_locale(language)
    except KnowledgeError:
        return ""


def _spread(items: Sequence[T]) -> Iterable[T]:
    return items[:: len(items) // SAMPLE + 1]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Codes of three letters are mostly close kin, which would split the vote. zxx is text in no language.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 or code == "zxx"])
    return identifier
