"""Fitting an import's tools, rules and locale to the workspace's, with a remark on each thing that gives way."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, select

from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.locales import check_locale, language_of
from raf_core.data.rules import check_rules
from raf_core.data.templates import template_rules
from raf_core.formats.contents import Contents, ImportedRows, Remark, merged_rules
from raf_core.formats.tools.fitting import with_tools
from raf_core.formats.tools.teaching import with_calls
from raf_core.progress import OnProgress
from raf_core.wording import listed, plural, quoted
from raf_workspace.data.bank import read_bank
from raf_workspace.data.languages import SAMPLE, foreign_language, own_words
from raf_workspace.data.locales import locale_name, read_locale
from raf_workspace.data.rules import read_rules
from raf_workspace.storage import tables
from raf_workspace.storage.rows import stored_example
from raf_workspace.storage.store import Store

_NAMED = 8


def with_tools_and_calls(store: Store, reading: ImportedRows, on_progress: OnProgress) -> ImportedRows:
    """The reading with its tools as intents and slots, and its logged calls as examples."""
    contents, notes = reading.contents, list[str]()
    if not (contents.tools or contents.calls):
        return reading
    bank = read_bank(store, every_split=True)
    for step in (with_tools, partial(with_calls, on_progress=on_progress)):
        contents, more = step(contents, bank)
        notes += more
    return replace(
        reading, contents=contents, notes=[*reading.notes, *(Remark(reading.place, None, it) for it in notes)]
    )


def fitted(db: Connection, reading: ImportedRows) -> ImportedRows:
    """The reading with only the rules and the locale that are to be written. Raises for a circle of rules."""
    contents, rule_notes, rejected = _with_rules(read_rules(db), reading.contents)
    locale, locale_notes = _locale(db, contents)
    files = reading.place
    return replace(
        reading,
        contents=replace(contents, locale=locale),
        notes=[*reading.notes, *(Remark(files, None, note) for note in (*rule_notes, *locale_notes))],
        rejected=[*reading.rejected, *(Remark(files, None, reason) for reason in rejected)],
    )


def _with_rules(stored: dict[str, str], contents: Contents) -> tuple[Contents, list[str], list[str]]:
    """The contents without the templates that use a missing rule; notes; and why each of those is invalid."""
    new, rejected = dict(contents.rules), []

    def is_whole(template: str, owner: str) -> bool:
        if missing := [name for name in template_rules(template) if name not in new and name not in stored]:
            rejected.append(
                f"{quoted(template)} of {owner} uses the rule <{missing[0]}>, which is not defined. "
                "Import the file that defines it too."
            )
        return not missing

    while len(whole := {name: body for name, body in new.items() if is_whole(body, f"<{name}>")}) < len(new):
        new = whole
    phrasings = [(intent, template) for intent, template in contents.phrasings if is_whole(template, intent)]
    rules, replaced = merged_rules(stored, new)
    check_rules(rules)
    names = listed([*(f"<{name}>" for name in replaced[:_NAMED]), *["others"][: len(replaced[_NAMED:])]])
    notes = [f"The import replaces {plural(len(replaced), 'rule')} that the workspace had: {names}."] * bool(replaced)
    changed = {name: body for name, body in rules.items() if stored.get(name) != body}
    return replace(contents, phrasings=phrasings, rules=changed), notes, rejected


def _locale(db: Connection, contents: Contents) -> tuple[str, list[str]]:
    """The locale to set, if any, and notes."""
    stored, stated = read_locale(db), contents.locale and check_locale(contents.locale)
    if stored:
        differs = stated not in ("", stored, language_of(stored))
        return "", [f"The files' locale is {stated}, but the workspace keeps its own, {stored}."] * differs
    if stated:
        return stated, [f"The import sets the workspace's locale to {stated}, as the files state."]
    templates = [*(template for _, template in contents.phrasings), *contents.rules.values()]
    if not (locale := foreign_language(own_words(contents.examples, templates))):
        return "", []
    if (held := _stored_words(db)) and foreign_language(held) != locale:
        return "", [f"These look like {locale_name(locale)}, but the workspace does not, and stays {DEFAULT_LOCALE}."]
    return locale, [f"These look like {locale_name(locale)}, so the import sets the workspace's locale to {locale}."]


def _stored_words(db: Connection) -> list[str]:
    examples = list(map(stored_example, db.execute(select(tables.examples).limit(SAMPLE)).mappings()))
    return own_words(examples, db.scalars(select(tables.phrasings.c.template).limit(SAMPLE)).all())
