"""Tables other than examples: slots' values and settings, phrasings, rules, off-topic intents and the locale."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from raf_core.data.frames import check_label
from raf_core.data.locales import check_locale
from raf_core.data.slot_settings import PLAIN_SLOT, changed_settings
from raf_core.errors import FrameError
from raf_core.formats.annotations.spans import intent_label, slot_label
from raf_core.formats.catalogs import Entity
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents, catalog_rows
from raf_core.formats.tables.descriptions import Records
from raf_core.formats.text.delimited import csv_line

_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")


def kind_of(headings: Collection[str]) -> str | None:
    """Which of these tables has these headings, if any. The headings have been through ``plain_name``."""
    if "intent" in headings:
        if any(text in headings for text in ("text", "utterance", "phrase")):
            return None
        return "phrasings" if "template" in headings else "intents" if "offtopic" in headings else None
    if "text" in headings or "utterance" in headings:
        return None
    if "slot" not in headings:
        pairs = {"rules": ("rule", "template"), "settings": ("setting", "value")}
        return next((kind for kind, names in pairs.items() if all(name in headings for name in names)), None)
    if "phrase" in headings or "value" in headings:
        return "values"
    return "slots" if any(name in headings for name in PLAIN_SLOT) else None


def read_rows(out: Collector, kind: str, records: Records, columns: Mapping[str, str]) -> None:
    """``columns`` gives the table's own spelling of each plain heading."""
    out.format = kind
    out.each(records, lambda row: _READERS[kind](out, {plain: row.get(name, "") for plain, name in columns.items()}))


def _is_yes(row: dict[str, str], key: str) -> bool:
    if (word := row.get(key, "").strip().lower()) not in (*_YES, *_NO):
        raise FrameError(f"{word[:40]!r} is neither yes nor no. Write one of them.")
    return word in _YES


def _value(out: Collector, row: dict[str, str]) -> None:
    phrase, value = row.get("phrase", "").strip(), row.get("value", "").strip()
    if not (phrase or value):
        raise FrameError("The row has no phrase. Give it one.")
    out.catalogs.give(slot_label(row["slot"]), Entity("", [(phrase or value, value or phrase)]))


def _slot(out: Collector, row: dict[str, str]) -> None:
    given = {name: said for name in ("type", "min", "max", "prefer") if (said := row.get(name, "").strip().lower())}
    settings = changed_settings(
        PLAIN_SLOT, {**given, "closed": _is_yes(row, "closed"), "pattern": row.get("pattern", "")}
    )
    out.catalogs.give(
        slot_label(row["slot"]), Entity("", patterns=list(filter(None, [settings.pop("pattern")])), **settings)
    )


def _setting(out: Collector, row: dict[str, str]) -> None:
    if (name := row["setting"].strip().lower()) != "locale":
        raise FrameError(f"There is no setting {name[:40]!r}. The only one that a file can give is locale.")
    out.contents = replace(out.contents, locale=check_locale(row["value"]))


def _intent(out: Collector, row: dict[str, str]) -> None:
    if _is_yes(row, "offtopic"):
        out.contents.off_topic.append(check_label(intent_label(row["intent"])))


_READERS: dict[str, Callable[[Collector, dict[str, str]], None]] = {
    "values": _value,
    "slots": _slot,
    "phrasings": lambda out, row: out.add_phrasing(row["intent"], row["template"]),
    "rules": lambda out, row: out.add_rule(row["rule"], row["template"]),
    "intents": _intent,
    "settings": _setting,
}


def knowledge_files(contents: Contents) -> dict[str, Iterator[str]]:
    slots = [(slot, *(_cell(getattr(spec, name)) for name in PLAIN_SLOT)) for slot, spec in contents.slots.items()]
    tables: dict[str, list[tuple[str, ...]]] = {
        "values.csv": [("slot", "phrase", "value"), *sorted(catalog_rows(contents))],
        "slots.csv": [("slot", *PLAIN_SLOT), *sorted(slots)],
        "phrasings.csv": [("intent", "template"), *sorted(contents.phrasings)],
        "rules.csv": [("rule", "template"), *sorted(contents.rules.items())],
        "settings.csv": [("setting", "value"), *([("locale", contents.locale)] if contents.locale else [])],
        "intents.csv": [("intent", "off_topic"), *((intent, "yes") for intent in sorted(contents.off_topic))],
    }
    return {name: map(csv_line, rows) for name, rows in tables.items()}


def _cell(setting: object) -> str:
    return ("yes" if setting else "no") if isinstance(setting, bool) else "" if setting is None else str(setting)
