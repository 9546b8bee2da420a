"""Where readers put what they find: it checks rows, settles splits and domains, and folds repeats."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from raf_core.data.examples import DEFAULT_DOMAIN, Example, check_data, check_domain, identity, make_example
from raf_core.data.frames import Frame, check_label
from raf_core.data.limits import MAX_COUNT
from raf_core.data.notation import read_scenario
from raf_core.data.rules import check_rule_name
from raf_core.data.templates import check_template
from raf_core.errors import FrameError, KnowledgeError
from raf_core.formats import limits
from raf_core.formats.annotations.spans import cut_letters, intent_label, trimmed_spans
from raf_core.formats.catalogs import Catalogs
from raf_core.formats.contents import Contents, ImportedRows, LoggedCall, Remark, Table, merged_rules, table_name
from raf_core.formats.sources import Source
from raf_core.formats.text.json_documents import Place, json_text
from raf_core.progress import OnProgress, Progress

Row = TypeVar("Row")
Where = int | Place | None
"""A line, or a place in the file's JSON document."""

SPLIT_WORDS = {"train": "train", "eval": "eval", "valid": "eval", "validate": "eval", "dev": "eval", "test": "test"}
_LONGER_SPLIT_WORDS = {"training": "train", "testing": "test"}
_LONGER_SPLIT_WORDS |= dict.fromkeys(("val", "validation", "evaluation", "development"), "eval")
_ROWS_PER_REPORT = 500
_FILES_PER_NOTE = 3


def split_named(word: str) -> str | None:
    """The split that a cell, key or folder names, in any of its usual spellings."""
    word = word.strip().lower()
    return SPLIT_WORDS.get(word) or _LONGER_SPLIT_WORDS.get(word)


class Collector:
    """What was read from one file. It joins the import only once the whole file has been read."""

    def __init__(
        self,
        source: Source,
        *,
        split: str | None,
        domain: str | None,
        columns: Mapping[str, str],
        report: Callable[[int], None],
        table_columns: Mapping[str, Mapping[str, str]] | None = None,
        language: str = "",
    ) -> None:
        self.source, self._columns, self.language = source, columns, language
        self.format = ""
        self.sheet = ""
        self.table_columns = table_columns or {}
        self.contents, self.catalogs = Contents(), Catalogs()
        self.lines: list[Where] = []
        self.rejected: list[Remark] = []
        self.tables: list[Table] = []
        self.companions: list[Source] = []
        self.used_columns = False
        self.names = [source.filename, source.archive]
        self.where: Where = None
        self._split, self._domain, self._report = split, domain, report
        self._split_of_file: str | None = None
        self._notes: dict[str, Remark] = {}
        self._noted: Counter[str] = Counter()
        self._tools: dict[str, dict[str, Any]] = {}
        self._seen = 0

    @property
    def columns(self) -> Mapping[str, str]:
        """The roles that were asked for in the table that is being read."""
        return self.table_columns.get(table_name(self.source.name, self.sheet), self._columns)

    def each(
        self, rows: Iterable[tuple[Where, Row | FrameError]], read: Callable[[Row], object], *, counted: bool = True
    ) -> None:
        """Call ``read`` on each row. A ``FrameError``, raised or in a row's place, refuses that row and no other.

        Rows that are not ``counted`` have been seen before, and do not count towards the limit again.
        """
        outer = self.where
        for self.where, row in rows:
            self._seen += counted
            if counted and self._seen % _ROWS_PER_REPORT == 0:
                self._report(self._seen)
            try:
                if isinstance(row, FrameError):
                    raise row
                read(row)
            except (FrameError, KnowledgeError) as error:
                self.rejected.append(self._remark(str(error), self.where))
        self.where = outer

    def add(
        self,
        text: str,
        frame: Frame | str | None = None,
        *,
        split: str | None = None,
        domain: str | None = None,
        count: int = 1,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        """Take an example. ``split`` and ``domain`` are what its row says, if anything."""
        if self._split is None and split and not split_named(split):
            raise FrameError(f"The split {split[:40]!r} is unknown. Use train, eval or test, or choose one (--split).")
        split = self._split or split_named(split or "") or self._split_from_name()
        example = make_example(text, frame, split=split, domain=self._domain_for(domain), count=count, meta=meta)
        if isinstance(frame, Frame) and example.frame != frame:
            for reason in trimmed_spans(text, frame):
                self.note(reason, kind="trimmed")
        if example.frame and not text.isascii():
            for reason in cut_letters(text, example.frame):
                self.note(reason, kind="cut letter")
        self.contents.examples.append(example)
        self.lines.append(self.where)

    def label_by_call(self, name: str, arguments: Mapping[str, Any], **facts: Any) -> None:
        """Give the example that was just added a call, from which its frame will be made."""
        example, _ = self.contents.examples.pop(), self.lines.pop()
        check_label(intent_label(name))
        self.contents.calls.append(LoggedCall(example, name, arguments, **facts))

    def add_tool(self, tool: dict[str, Any], domain: str | None) -> None:
        if self._tools.setdefault(tool["name"], tool) != tool:
            self.note(f"The tool {tool['name']} is defined in two ways, and the later one was taken.")
        self.contents.tools.append((tool, self._domain_for(domain)))

    def add_scenario(self, bracket: str, domain: str | None) -> None:
        self.contents.scenarios.append((read_scenario(bracket).scenario, self._domain_for(domain)))

    def add_phrasing(self, intent: str, template: str) -> None:
        self.contents.phrasings.append((check_label(intent_label(intent)), check_template(template)))

    def add_rule(self, name: str, template: str) -> None:
        self.contents.rules[check_rule_name(name)] = check_template(template)

    def keep(self, format: str, item: Mapping[str, Any], domain: str | None = None) -> None:
        """Keep something that the workbench does not model, for export."""
        check_data(item, "The entry")
        self.contents.extras.append((self._domain_for(domain), format, item))

    def note(self, reason: str, *, kind: str | None = None, where: Where = None) -> None:
        """Report something that was changed or left out. Only the first note of a kind is kept, with a count."""
        kind, where = kind or reason, where or self.where
        if kind not in self._notes:
            self._notes[kind] = self._remark(reason, where)
        self._noted[kind] += where is not None

    def notes(self) -> list[Remark]:
        return [
            replace(note, reason=f"{note.reason} Likewise in {more:,} more {'place' if more == 1 else 'places'}.")
            if (more := self._noted[kind] - 1) > 0
            else note
            for kind, note in self._notes.items()
        ]

    def _remark(self, reason: str, where: Where) -> Remark:
        line = self.source.json.line(where) if isinstance(where, tuple) else where
        return Remark(self.source.name, line, reason.encode(errors="backslashreplace").decode())

    def _domain_for(self, domain: str | None) -> str:
        return self._domain or (check_domain(domain) if domain and domain.strip() else DEFAULT_DOMAIN)

    def _split_from_name(self) -> str:
        if self._split_of_file is None:
            words = [re.findall(r"[^\W\d_]+", name.lower()) for name in self.names]
            named = next(filter(None, ({SPLIT_WORDS[w] for w in name if w in SPLIT_WORDS} for name in words)), set())
            # "train" is also a vehicle, and rows that were meant to be held out must not be trained on.
            self._split_of_file = next((split for split in ("test", "eval") if split in named), "train")
            hinted = {split_named(word) for name in words for word in name} - {None, "train"}
            if len(named) > 1 or (hinted and not named):
                reason = f"Its name does not settle the split, so its rows went to {self._split_of_file}."
                self._notes["split"] = Remark(self.source.name, None, f"{reason} Choose one to be sure (--split).")
        return self._split_of_file


class Import:
    """What was read from all the files so far."""

    def __init__(self, on_progress: OnProgress) -> None:
        self.formats: dict[str, str] = {}
        self.rejected: list[Remark] = []
        self.notes: list[Remark] = []
        self.tables: list[Table] = []
        self.rows = 0
        self._on_progress = on_progress
        self._examples: dict[str, Example] = {}
        self.catalogs = Catalogs()
        self._rest = Contents()
        self._spellings: dict[str, str] = {}

    def report(self, source: Source, done: int, total: int, rows: int = 0) -> None:
        """Tell of progress through the files, with ``rows`` rows read from the present one."""
        limits.check_rows(so_far := self.rows + len(self.rejected) + rows)
        stage = f"Reading {source.filename}" + (f" ({so_far:,} rows so far)" if so_far else "")
        self._on_progress(Progress(stage, done, total if total > 1 else 0))

    def take(self, file: Collector) -> None:
        rules, replaced = merged_rules(self._rest.rules, file.contents.rules)
        for name in replaced:
            file.note(f"The rule <{name}> replaces an earlier file's.", kind="replaced rule")
        locale = self._rest.locale or file.contents.locale
        if file.contents.locale not in ("", locale):
            file.note(f"Its locale is {file.contents.locale}, but an earlier file's, {locale}, was taken.")
        self._rest = replace(self._rest, rules=rules, locale=locale)
        for where, example in zip(file.lines, file.contents.examples, strict=True):
            first = self._examples.setdefault(key := identity(example), example)
            if first is not example:
                if first.meta and example.meta and example.meta != first.meta:
                    file.note("This row repeats another with other metadata; only the first's is kept.", where=where)
                count = min(first.count + example.count, MAX_COUNT)
                self._examples[key] = replace(first, count=count, meta=first.meta or example.meta)
        self._note_look_alikes(file)
        self.rows += len(file.lines) + len(file.contents.calls)
        self._rest.scenarios.extend(file.contents.scenarios)
        for label, description in file.contents.descriptions.items():
            self._rest.descriptions[label] = description or self._rest.descriptions.get(label, "")
        self._rest.values.update(file.contents.values)
        self._rest.extras.extend(file.contents.extras)
        self._rest.phrasings.extend(file.contents.phrasings)
        self._rest.off_topic.extend(file.contents.off_topic)
        self._rest.signatures.update(file.contents.signatures)
        self._rest.tools.extend(file.contents.tools)
        self._rest.calls.extend(file.contents.calls)
        self.catalogs.update(file.catalogs)
        self.rejected += file.rejected
        self.notes += file.notes()
        for source in (file.source, *file.companions):
            self.formats[source.name] = file.format
            if source.encoding_note:
                self.notes.append(Remark(source.name, None, source.encoding_note))

    def _note_look_alikes(self, file: Collector) -> None:
        seen: set[str] = set()
        for where, example in zip(file.lines, file.contents.examples, strict=True):
            for name in (
                {example.domain, *(node.label for node in example.frame.walk())} - seen if example.frame else ()
            ):
                seen.add(name)
                first = self._spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
                if first != name:
                    file.note(
                        f"{name!r} and {first!r} look alike, but are kept apart. Merge them if they are one.",
                        where=where,
                    )

    def finished(self) -> ImportedRows:
        contents = replace(
            self._rest,
            examples=list(self._examples.values()),
            scenarios=list(dict.fromkeys(self._rest.scenarios)),
            phrasings=list(dict.fromkeys(self._rest.phrasings)),
            off_topic=sorted(set(self._rest.off_topic)),
            extras=list({json_text(extra, sort_keys=True): extra for extra in self._rest.extras}.values()),
        )
        return ImportedRows(contents, self.formats, self.rows, self.rejected, _folded(self.notes), self.tables)


def _folded(notes: list[Remark]) -> list[Remark]:
    """The notes, with any that many files share said once."""
    files = Counter(note.reason for note in notes)
    folded = []
    for note in notes:
        # Files that were passed over are each named, unless there are very many.
        if (count := files[note.reason]) > _FILES_PER_NOTE * (10 if note.reason.startswith("Passed") else 1):
            folded.append(replace(note, reason=f"{note.reason} Likewise in {count - 1:,} more files."))
            files[note.reason] = 0
        elif count:
            folded.append(note)
    return folded
