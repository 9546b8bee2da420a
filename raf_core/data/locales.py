"""Locales: a workspace's language and its conventions, named as BCP 47 does and described by Babel."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from raf_core.errors import KnowledgeError
from raf_core.wording import quoted

if TYPE_CHECKING:
    from babel import Locale


def check_locale(text: str) -> str:
    """The canonical form of a locale's name, such as ``de-DE`` for ``de_de``, or ``KnowledgeError``."""
    from babel.core import parse_locale

    conventions(text)
    language, territory, script, *_ = parse_locale(_underscored(text))
    return "-".join(part for part in (language, script, territory) if part)


@lru_cache(maxsize=64)
def conventions(locale: str) -> Locale:
    """Babel's data for a locale. A language in a country where it is not at home, such as ``en-BR``, has its own."""
    from babel import Locale, UnknownLocaleError
    from babel.core import parse_locale

    try:
        language, territory, script, *rest = parse_locale(_underscored(locale))
        if language != "root" and not any(rest) and (not territory or territory in Locale("en").territories):
            try:
                return Locale.parse(_underscored(locale))
            except UnknownLocaleError:
                return Locale(language, script=script)
    except (ValueError, UnknownLocaleError):
        pass
    raise KnowledgeError(
        f"There is no locale {quoted(locale, 40)}. Give a language and perhaps a country, such as en-GB, de-DE or fr."
    )


def language_of(locale: str) -> str:
    """The language's code: ``de`` for ``de-DE``."""
    return locale.partition("-")[0]


def _underscored(text: str) -> str:
    name = text.strip().replace("-", "_")
    return name if name.isascii() and name.replace("_", "").isalnum() and len(name) < 20 else ""
