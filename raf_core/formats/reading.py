"""Reading files, folders and zips in any of the formats."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path

from raf_core.data.examples import SPLITS, check_domain
from raf_core.errors import FormatError, FrameError
from raf_core.formats import bio, domain_folder, massive, native
from raf_core.formats.collector import Collector, Import, LimitError
from raf_core.formats.contents import ColumnsError, ImportedRows, NotData, Remark
from raf_core.formats.detection import detect
from raf_core.formats.platforms import dialogflow, luis, rasa, snips
from raf_core.formats.sources import Source, find_sources
from raf_core.formats.tables import grids, json_tables, lists, spreadsheets, top
from raf_core.formats.tables.columns import check_roles, columns_error
from raf_core.progress import OnProgress, ignore_progress

_FORMATS: dict[str, tuple[str, Callable[[Collector], None]]] = {
    "jsonl": ("JSON Lines", native.read_json_lines),
    "csv": ("CSV", grids.read_delimited),
    "tsv": ("TSV", grids.read_delimited),
    "xlsx": ("Excel workbook", spreadsheets.read_xlsx),
    "json": ("JSON table", json_tables.read_json),
    "text": ("List of utterances", lists.read_text),
    "rasa": ("Rasa", rasa.read_rasa),
    "dialogflow": ("Dialogflow ES", dialogflow.read_dialogflow),
    "luis": ("LUIS", luis.read_luis),
    "clu": ("Azure CLU", luis.read_clu),
    "snips": ("Snips", snips.read_snips),
    "bio": ("BIO, three files", bio.read_bio),
    "conll": ("BIO, CoNLL columns", bio.read_conll),
    "top": ("TOP", top.read_top),
    "topv2": ("TOPv2", grids.read_delimited),
    "mtop": ("MTOP", top.read_top),
    "massive": ("MASSIVE", massive.read_massive),
    "descriptions": ("Descriptions", grids.read_delimited),
    "scenarios": ("Scenarios", grids.read_delimited),
    "extras": ("Items kept for export", domain_folder.read_extras),
}
READ_FORMATS = {name: title for name, (title, _) in _FORMATS.items()}
ALIASES = {"native": "jsonl", "yaml": "rasa", "yml": "rasa", "txt": "text", "excel": "xlsx"}


def read_paths(
    paths: Iterable[str | PathLike[str]],
    *,
    format: str | None = None,
    split: str | None = None,
    domain: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> ImportedRows:
    """Read files, folders and zips, detecting each file's format unless ``format`` is given.

    ``split`` and ``domain`` override the rows' own. ``columns`` maps roles to a table's columns. Invalid rows are
    listed in the result, and so is a file in a folder or zip that cannot be read, with no line and none of its rows.
    Raises ``FormatError`` if a file that was named cannot be read, or if there is nothing to import.
    """
    paths = [Path(path) for path in paths]
    columns = columns or {}
    format = _checked_options(format, split, domain, columns)
    sources = find_sources(paths, encoding)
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
        out = Collector(source, split=split, domain=domain and check_domain(domain), columns=columns, report=report)
        try:
            out.format = detect(source, format, list(columns.values()), alone=alone)
            _FORMATS[out.format][1](out)
            result.take(out)
        except NotData as reason:
            result.notes.append(Remark(source.name, None, f"Passed over: {reason}."))
        except LimitError:
            raise
        except (FormatError, FrameError) as error:
            failures.append(_located(error, source))
            if source.named:
                raise failures[-1] from None
            result.rejected.append(Remark(source.name, None, str(error)))
        result.tables += out.tables
        used_columns |= out.used_columns
        taken.update(companion.path for companion in (out.source, *out.companions))
        source.release()
    imported = result.finished()
    if any(columns.values()) and imported.tables and not used_columns:
        wanted = " and ".join(repr(column) for column in columns.values() if column)
        raise columns_error(f"{imported.tables[0].file}: It does not have {wanted}.", imported.tables[0])
    _check_not_empty(imported, paths, failures)
    return imported


def _checked_options(
    format: str | None, split: str | None, domain: str | None, columns: Mapping[str, str]
) -> str | None:
    """The format under its main name."""
    if split is not None and split not in SPLITS:
        raise FormatError(f"The split {split!r} is unknown. Use train, eval or test.")
    if domain is not None:
        check_domain(domain)
    check_roles(columns)
    name = format and ALIASES.get(format.lower(), format.lower())
    if name == "domain":
        return None  # A whole domain is a folder of files in the other formats.
    if name and name not in _FORMATS:
        raise FormatError(f"The format {format!r} is unknown. Use one of: {', '.join(_FORMATS)}.")
    return name or None


def _located(error: Exception, source: Source) -> FormatError:
    message = f"{source.name}: {error}".encode(errors="backslashreplace").decode()
    return ColumnsError(message, error.table) if isinstance(error, ColumnsError) else FormatError(message)


def _check_not_empty(imported: ImportedRows, paths: list[Path], failures: list[FormatError]) -> None:
    contents = imported.contents
    if contents.examples or contents.scenarios or contents.descriptions or contents.values:
        return
    if len(imported.rejected) > len(failures):
        return
    if failures:
        raise failures[0]
    names = ", ".join(path.name or str(path) for path in paths[:5]) + ("…" if paths[5:] else "")
    if contents.extras:
        detail = " There are only definitions, such as synonyms or entities. Import them together with the examples."
    elif imported.formats:
        detail = " Check that the export is complete and has rows."
    else:
        detail = "".join(f" {note.file}: {note.reason.removeprefix('Passed over: ')}" for note in imported.notes[:5])
        detail += " Name a file of examples."
    raise FormatError(f"No examples were found in {names or 'an empty list of files'}.{detail}")
