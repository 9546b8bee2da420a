"""What is known of a language's words: which are real, which are common, and which are forms of one another.

The frequencies are wordfreq's, which has names too, and the dictionary is simplemma's. Each takes a moment to load, so
ask only about a word that nearly matches something.
"""

from __future__ import annotations

import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from raf_core.knowledge.folding import fold

# Zipf frequencies: 3 is once in a million words, and each step is ten times as often.
_REAL = 2.25  # Rare names lie above this (Lublin, 2.4), and most misspellings below (peperoni, 1.4).
_FAMILIAR = 3.2  # No misspelling is this frequent, nor is the plural of a brand.
_MISSPELLED = 2.0  # A popular misspelling is this far below its word: recieve, Micheal.
_COMMON = 4.75  # "ok" and "hi" lie above this, and "ca" and "ny" below.
_FUNCTION_WORD = 5.7  # "good" and "use" lie above this, and "free" and "open" below.
_ENDINGS = (
    ("", "s"),
    ("", "es"),
    ("y", "ies"),
    ("f", "ves"),
    ("fe", "ves"),
    ("man", "men"),
    ("us", "i"),
    ("z", "zzes"),
)
_IRREGULAR = (
    *(("child", "children"), ("person", "people"), ("mouse", "mice"), ("goose", "geese")),
    *(("foot", "feet"), ("tooth", "teeth"), ("ox", "oxen")),
)


@cache
def word_lists() -> dict[str, dict[str, Any]]:
    """``words.toml``, by language."""
    return tomllib.loads(files("raf_core.knowledge").joinpath("words.toml").read_text(encoding="utf-8"))


def is_common(word: str, language: str) -> bool:
    """Whether any utterance may well have this word."""
    return _zipf(word, language) >= _COMMON


def is_function_word(word: str, language: str) -> bool:
    """Whether the word is so frequent that it names nothing, as "has" and "for"."""
    return _zipf(word, language) >= _FUNCTION_WORD


def is_real(word: str, language: str, near: str = "") -> bool:
    """Whether this is a word or a name in its own right, and not a misspelling of ``near``."""
    # Names travel, so English counts in every language.
    for source in dict.fromkeys((language, "en")):
        zipf = _zipf(word, source)
        # A known word that only adds an ending, as Michaela does to Michael, is no slip however rare it is.
        is_own = (bool(near) and fold(word).startswith(fold(near))) or _zipf(near, source) - zipf < _MISSPELLED
        if zipf >= _FAMILIAR or (zipf >= _REAL and is_own):
            return True
    return bool(_lemmas(word, language))


def english_forms(word: str) -> set[str]:
    """What may be the plural or the singular of a word. Most of them are no words at all."""
    pairs = [pair for one, many in (*_ENDINGS, *_IRREGULAR) for pair in ((one, many), (many, one))]
    forms = {word.removesuffix(old) + new for old, new in pairs if word.endswith(old)}
    return {form for form in forms if min(len(form), len(word)) > 1}


@lru_cache(maxsize=4096)
def is_form_of(said: str, listed: str, language: str) -> bool:
    """Whether two words that look alike differ only in number, or in another language by any inflection."""
    if language != "en":
        return bool(({said.lower()} | _lemmas(said, language)) & ({listed.lower()} | _lemmas(listed, language)))
    one, many = sorted((said.lower(), listed.lower()), key=lambda word: (len(word), word.endswith(("i", "en", "ice"))))
    if many.endswith("es") and many == one + "es" and not one.endswith(("s", "x", "z", "ch", "sh", "o", "i")):
        return False  # "planes" is not the plural of "plan".
    if many.endswith("ss") or (many.startswith(one) and is_common(many, "en") and _lemma(many, "en") != one):
        return False  # Nor is "news" that of "new".
    is_name = listed.istitle() and _lemma(one, "en") != one
    return not (is_name and _zipf(said, "en") >= _FAMILIAR)  # Nor "Andreas" that of "Andrea".


def _lemmas(word: str, language: str) -> set[str]:
    return {lemma.lower() for form in (word.lower(), word.title()) if (lemma := _lemma(form, language))}


def _lemma(word: str, language: str) -> str | None:
    from simplemma.strategies import DictionaryLookupStrategy

    try:
        return DictionaryLookupStrategy(_dictionaries()).get_lemma(word, {"no": "nb"}.get(language, language))
    except ValueError:  # It has no dictionary of this language.
        return None


@cache
def _dictionaries() -> Any:
    from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamDictionaryFactory

    return StreamDictionaryFactory()


def _zipf(word: str, language: str) -> float:
    return _frequencies(language).get(fold(word), 0.0)


@cache
def _frequencies(language: str) -> dict[str, float]:
    """The words above ``_REAL``, which are a fifth of the library's."""
    import wordfreq

    path = wordfreq.available_languages().get({"no": "nb"}.get(language, language))
    bands = [
        (wordfreq.cB_to_zipf(-index), band) for index, band in enumerate(wordfreq.read_cBpack(path) if path else ())
    ]
    return {fold(word): zipf for zipf, band in reversed(bands) if zipf >= _REAL for word in band}
