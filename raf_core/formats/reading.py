"""Reading files, folders and zips in any of the formats."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

from raf_core.data.examples import SPLITS, check_domain
from raf_core.data.frames import check_label
from raf_core.errors import FormatError, FrameError, KnowledgeError
from raf_core.formats import bio, domain_folder, limits, massive, native
from raf_core.formats.annotations.spans import slot_label
from raf_core.formats.collector import Collector, Import
from raf_core.formats.contents import ColumnsError, Contents, ImportedRows, NotData, Remark, Table
from raf_core.formats.detection import check_suffix, detect, document_format
from raf_core.formats.limits import LimitError
from raf_core.formats.platforms import (
    alexa,
    dialogflow,
    dialogflow_cx,
    lex,
    luis,
    rasa,
    snips,
    watson,
    wit,
)
from raf_core.formats.platforms.definitions import DEFINING_FORMATS, convert_definitions
from raf_core.formats.platforms.home_assistant.reader import read_home_assistant
from raf_core.formats.platforms.slot_values import platform_values
from raf_core.formats.sources import Source, find_sources
from raf_core.formats.tables import datasets, grids, json_tables, lists, spreadsheets, top, value_lists
from raf_core.formats.tables.columns import check_roles, columns_error
from raf_core.formats.tools import definitions, logs
from raf_core.progress import OnProgress, ignore_progress

_FORMATS: dict[str, tuple[str, Callable[[Collector], None]]] = {
    "jsonl": ("JSON Lines", native.read_json_lines),
    "csv": ("CSV", grids.read_delimited),
    "tsv": ("TSV", grids.read_delimited),
    "xlsx": ("Excel workbook", spreadsheets.read_xlsx),
    "json": ("JSON table", json_tables.read_json),
    "parquet": ("Parquet or Arrow", datasets.read_dataset),
    "text": ("List of utterances", lists.read_text),
    "tools": ("Tool list", definitions.read_tools),
    "calls": ("Logged calls", logs.read_calls),
    "rasa": ("Rasa", rasa.read_rasa),
    "dialogflow": ("Dialogflow ES", dialogflow.read_dialogflow),
    "dialogflow-cx": ("Dialogflow CX", dialogflow_cx.read_dialogflow_cx),
    "lex": ("Amazon Lex V2", lex.read_lex),
    "watson": ("Watson Assistant", watson.read_watson),
    "wit": ("Wit.ai", wit.read_wit),
    "luis": ("LUIS", luis.read_luis),
    "clu": ("Azure CLU", luis.read_clu),
    "snips": ("Snips", snips.read_snips),
    "alexa": ("Alexa interaction model", alexa.read_alexa),
    "home-assistant": ("Home Assistant sentences", read_home_assistant),
    "bio": ("BIO, three files", bio.read_bio),
    "conll": ("BIO, CoNLL columns", bio.read_conll),
    "top": ("TOP", top.read_top),
    "topv2": ("TOPv2", grids.read_delimited),
    "mtop": ("MTOP", top.read_top),
    "massive": ("MASSIVE", massive.read_massive),
    "descriptions": ("Descriptions", grids.read_delimited),
    "scenarios": ("Scenarios", grids.read_delimited),
    "values": ("Slots' values", grids.read_delimited),
    "slots": ("Slots' types and patterns", grids.read_delimited),
    "phrasings": ("Phrasings", grids.read_delimited),
    "rules": ("Rules", grids.read_delimited),
    "settings": ("The locale", grids.read_delimited),
    "intents": ("Off-topic intents", grids.read_delimited),
    "signatures": ("Intents' slots and tools", definitions.read_signatures),
    "traffic": ("The service's log", native.read_traffic),
    "extras": ("Items kept for export", domain_folder.read_extras),
}
READ_FORMATS = {name: title for name, (title, _) in _FORMATS.items()}
ALIASES = {"native": "jsonl", "yaml": "rasa", "yml": "rasa", "txt": "text", "excel": "xlsx", "arrow": "parquet"}
# What the formats that are not parsed as a whole have once a row, and never more often.
_ROW_MARKS = {
    **dict.fromkeys(("jsonl", "massive", "traffic"), re.compile(r"(?m)^\s?\{")),
    **dict.fromkeys(
        ("csv", "tsv", "topv2", "top", "mtop"), re.compile(r'[^\w\n"]*+(?:"[^"]*+"|\w)(?:[^\n"]++|"[^"]*+")*+')
    ),
    **dict.fromkeys(("text", "bio"), re.compile(r"\S.*")),
    "conll": re.compile(r"\S\n\n"),
    "rasa": re.compile(r"(?m)^ *- (?!\w+:)"),
}


def read_paths(
    paths: Iterable[str | PathLike[str]],
    *,
    format: str | None = None,
    split: str | None = None,
    domain: str | None = None,
    columns: Mapping[str, str] | None = None,
    table_columns: Mapping[str, Mapping[str, str]] | None = None,
    encoding: str | None = None,
    language: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> ImportedRows:
    """Read files, folders and zips, detecting each file's format unless ``format`` is given.

    ``split`` and ``domain`` override the rows' own. ``columns`` maps roles to a table's columns, and
    ``table_columns`` does so for single tables, by their names. Invalid rows are listed in the result, and so is a
    file in a folder or zip that cannot be read, with no line and none of its rows. ``language`` chooses among those
    of Home Assistant's files.
    Raises ``FormatError`` if a file that was named cannot be read, or if there is nothing to import.
    """
    paths = [Path(path) for path in paths]
    columns = columns or {}
    format = _checked_options(format, split, domain)
    for roles in (columns, *(table_columns or {}).values()):
        check_roles(roles)
    domain = domain and check_domain(domain)
    sources = find_sources(paths, encoding)
    collector = partial(
        Collector, split=split, domain=domain, columns=columns, table_columns=table_columns, language=language or ""
    )
    imported, failures, used_columns = _read_sources(sources, format, collector, on_progress)
    if any(columns.values()) and imported.tables and not used_columns:
        wanted = " and ".join(repr(column) for column in columns.values() if column)
        raise columns_error(f"{imported.tables[0].file}: It does not have {wanted}.", imported.tables[0])
    _check_not_empty(imported, paths, failures)
    return imported


def _read_sources(
    sources: list[Source], format: str | None, collector: Callable[..., Collector], on_progress: OnProgress
) -> tuple[ImportedRows, list[FormatError], bool]:
    """What was read, why some files could not be, and whether any table had the columns that were asked for."""
    result = Import(on_progress)
    failures: list[FormatError] = []
    used_columns = False
    taken: set[str] = set()
    alone = len(sources) == 1 or all(source.suffix in (".txt", ".md", "") for source in sources)
    for done, source in enumerate(sources):
        if source.path in taken:
            continue
        report = partial(result.report, source, done, len(sources))
        report(0)
        out = collector(source, report=report)
        try:
            out.format = detect(source, format, list(out.columns.values()), alone=alone)
            _check_length(out, result.rows)
            _FORMATS[out.format][1](out)
            result.take(out)
        except NotData as reason:
            result.notes.append(Remark(source.name, None, f"Passed over: {reason}."))
        except LimitError:
            raise
        except (FormatError, FrameError, KnowledgeError) as error:
            failures.append(_located(error, source, out.tables))
            if source.named:
                raise failures[-1] from None
            result.rejected.append(Remark(source.name, None, str(error)))
        result.tables += out.tables
        used_columns |= out.used_columns
        taken.update(companion.path for companion in (out.source, *out.companions))
        source.release()
    return _finished(result), failures, used_columns


def read_values(
    path: str | PathLike[str],
    slot: str,
    *,
    columns: Mapping[str, str] | None = None,
    table_columns: Mapping[str, Mapping[str, str]] | None = None,
    encoding: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> ImportedRows:
    """Read one slot's phrases: one a line with an optional tab and canonical value, a table, or a platform's file.

    ``columns`` and ``table_columns`` choose a table's ``VALUE_ROLES``. ``rows`` counts the phrases that were read.
    """
    slot, result = check_label(slot_label(slot)), Import(on_progress)
    if Path(path).is_dir():
        raise FormatError(f"{path} is a folder. Name the file that lists the phrases.")
    sources = find_sources([Path(path)], encoding)
    collector = partial(Collector, split=None, domain=None, columns=columns or {}, table_columns=table_columns)
    for source in sources:
        out = collector(source, report=partial(result.report, source, 0, 1))
        try:
            check_suffix(source)
            out.format = "xlsx" if source.data.startswith(b"PK\x03\x04") else document_format(source) or ""
            if out.format in (*DEFINING_FORMATS, "alexa", "home-assistant"):
                return platform_values(_read_sources(sources, None, collector, on_progress)[0], slot, Path(path).name)
            value_lists.read_value_list(out, slot)
        except (FormatError, FrameError, KnowledgeError) as error:
            raise _located(error, source, out.tables) from None
        result.take(out)
        result.tables += out.tables
    rows = sum(len(entity.phrases) for entity in result.catalogs.given.get(slot, ()))
    if not rows and not result.rejected:
        raise FormatError(f"No phrases for {slot} were found in {Path(path).name}. Write one a line.")
    return replace(_finished(result), rows=rows)


def _check_length(out: Collector, rows_before: int) -> None:
    """Refuse a file with too many rows by counting them, which takes a small part of the time of reading them."""
    if (mark := _ROW_MARKS.get(out.format)) and out.source.text.count("\n") + rows_before >= limits.MAX_ROWS:
        rows = sum(1 for _ in islice(mark.finditer(out.source.text), limits.MAX_ROWS + 2))
        limits.check_rows(rows_before + rows - (out.format in ("csv", "tsv", "topv2")))


def _finished(result: Import) -> ImportedRows:
    imported = result.finished()
    contents, notes = convert_definitions(imported.contents, result.catalogs)
    if contents.extras and set(imported.formats.values()) & DEFINING_FORMATS:
        notes.append(f"These are not used in training, but are kept for export: {_kept_names(contents)}.")
    file = imported.place if notes else ""
    remarks = [Remark(file, None, note.encode(errors="backslashreplace").decode()) for note in dict.fromkeys(notes)]
    return replace(imported, contents=contents, notes=imported.notes + remarks)


def _kept_names(contents: Contents) -> str:
    firsts = (next(iter(item.items()), ("item", None)) for *_, item in contents.extras)
    names = list(dict.fromkeys(f"{key} {name[:40]!r}" if isinstance(name, str) else key for key, name in firsts))
    return ", ".join(names[:12]) + ("…" if names[12:] else "")


def _checked_options(format: str | None, split: str | None, domain: str | None) -> str | None:
    """The format under its main name."""
    if split is not None and split not in SPLITS:
        raise FormatError(f"The split {split!r} is unknown. Use train, eval or test.")
    if domain is not None:
        check_domain(domain)
    name = format and ALIASES.get(format.lower(), format.lower())
    if name == "domain":
        return None  # A whole domain is a folder of files in the other formats.
    if name and name not in _FORMATS:
        raise FormatError(f"The format {format!r} is unknown. Use one of: {', '.join(_FORMATS)}.")
    return name or None


def _located(error: Exception, source: Source, tables: list[Table]) -> FormatError:
    message = f"{source.name}: {str(error).removeprefix(source.name + ': ')}".encode(errors="backslashreplace").decode()
    return ColumnsError(message, error.table, tables) if isinstance(error, ColumnsError) else FormatError(message)


def _check_not_empty(imported: ImportedRows, paths: list[Path], failures: list[FormatError]) -> None:
    contents = imported.contents
    if replace(contents, extras=[]) != Contents():
        return
    if len(imported.rejected) > len(failures):
        return
    if failures:
        raise failures[0]
    names = ", ".join(path.name or str(path) for path in paths[:5]) + ("…" if paths[5:] else "")
    if contents.extras:
        detail = (
            " There are only definitions, such as synonyms, that no slot takes. Import them together with the examples."
        )
    elif imported.formats:
        detail = " Check that the export is complete and has rows."
    else:
        detail = "".join(f" {note.file}: {note.reason.removeprefix('Passed over: ')}" for note in imported.notes[:5])
        detail += " Name a file of examples."
    raise FormatError(f"No examples were found in {names or 'an empty list of files'}.{detail}")
