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
_SURE = 0.9  # benchmarks/languages.py shows what it gives.
# Loading the model takes a second, which a text is spared if a tenth of its words are these.
_ENGLISH = frozenset(["the", "my", "you", "what", "how", "and", "with", "this", "that", "please", "it", "from"])


def own_words(examples: Sequence[Example], templates: Sequence[str]) -> str:
    """The words of a sample, without those of slots, since a name or a title may be in any language."""
    pieces = [node for each in _spread(templates) for node in walk(read_template(each).root) if isinstance(node, str)]
    for example in _spread(examples):
        at = 0
        for leaf in example.frame.leaves() if example.frame else ():
            if leaf.start >= at:
                pieces.append(example.text[at : leaf.start])
                at = leaf.end
        pieces.append(example.text[at:])
    return " ".join(" ".join(piece[:200] for piece in dict.fromkeys(pieces)).split())


def foreign_language(text: str) -> str:
    """The code of the text's language, if that is surely not English and a locale can name it; else empty."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    if 10 * sum(word in _ENGLISH for word in words) >= len(words):
        return ""
    language, chance = _identifier().classify(text)
    try:
        return check_locale(language) if chance >= _SURE and language not in ("en", "zxx") else ""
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
