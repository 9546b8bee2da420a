"""Microsoft's Recognizers-Text, for English numbers and calendar dates.

The library finds whatever it can inside a text. These functions answer only where one find covers the whole text.
"""

from __future__ import annotations

import decimal
import threading
import warnings
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache, lru_cache
from typing import Any

_LOCK = threading.Lock()


@lru_cache(maxsize=4096)
def recognize_number(text: str) -> float | None:
    """A cardinal, a fraction or an ordinal."""
    for model in ("number", "ordinal"):
        if resolution := _whole(model, text):
            with suppress(ValueError, KeyError, TypeError):
                return float(resolution["value"])
    return None


@lru_cache(maxsize=4096)
def recognize_date(text: str, today: date) -> tuple[dict[str, str], ...]:
    """The readings, each with its ``type`` and ``timex``, and a ``value`` or a ``start`` and an ``end``."""
    return tuple(_whole("datetime", text, datetime.combine(today, time())).get("values") or ())


def _whole(model: str, text: str, *reference: datetime) -> dict[str, Any]:
    # It sets the precision of the thread's decimals, and does not promise to be safe across threads.
    with _LOCK, decimal.localcontext(prec=15):
        results = _model(model).parse(text, *reference) if text else []
    if len(results) != 1 or not {*text.replace(results[0].text.strip(), " ", 1).split()} <= {"the", "on", "."}:
        return {}
    return results[0].resolution or {}


@cache
def _model(name: str) -> Any:
    # Python warns of the library's source as it compiles it.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        if name == "datetime":
            from recognizers_date_time import DateTimeRecognizer

            return DateTimeRecognizer("en-us", lazy_initialization=False).get_datetime_model()
        from recognizers_number import NumberRecognizer

    recognizer = NumberRecognizer("en-us", lazy_initialization=False)
    return recognizer.get_number_model() if name == "number" else recognizer.get_ordinal_model()
