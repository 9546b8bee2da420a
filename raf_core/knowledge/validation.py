"""Checking schemas and calls with the jsonschema library, which is imported only once there is a tool."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import regex

from raf_core.data.schemas import Schema
from raf_core.data.slots import check_repeats
from raf_core.errors import KnowledgeError
from raf_core.knowledge.matching import PATTERN_SECONDS

if TYPE_CHECKING:
    from jsonschema import ValidationError


def check_schema(schema: Schema) -> None:
    """Raise ``KnowledgeError`` unless it is a JSON Schema."""
    from jsonschema import SchemaError

    try:
        _draft(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        place = ".".join(map(str, error.absolute_path)) or "its top"
        raise KnowledgeError(f"Its schema is not JSON Schema at {place}: {error.message[:120]}. Correct it.") from None


def faults(schema: Schema, arguments: Mapping[str, Any]) -> list[ValidationError]:
    """How the arguments break the schema. Nothing is fetched: a reference that leads elsewhere is a fault."""
    from jsonschema import ValidationError
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    draft = _with_timed_patterns(_draft(schema))
    try:
        return list(draft(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER).iter_errors(arguments))
    except (Unresolvable, RecursionError, re.error) as error:
        return [ValidationError(str(error))]


def _draft(schema: Schema) -> Any:
    from jsonschema import Draft202012Validator, validators

    is_named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default=Draft202012Validator) if is_named else Draft202012Validator


@cache
def _with_timed_patterns(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(_validator: Any, source: str, value: Any, _schema: Schema) -> Iterator[ValidationError]:
        try:
            check_repeats(source)
            fits = not isinstance(value, str) or regex.search(source, value, timeout=PATTERN_SECONDS)
        except (KnowledgeError, regex.error, TimeoutError):
            fits = False
        if not fits:
            yield ValidationError(f"{value!r} does not match {source!r}")

    return validators.extend(draft, {"pattern": pattern})
