"""Previewing, importing and exporting as jobs, so that a page can show their progress, cancel them and be reloaded.

An import's parameters are its ``upload``, and as ``options`` the keywords of ``read_paths``; or, with a ``slot``
among them, those of ``read_values``.
"""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raf_core.data.examples import Example
from raf_core.errors import FormatError
from raf_core.formats.contents import ColumnsError, Contents, ImportedRows, Table, Written, catalog_rows
from raf_core.formats.reading import read_paths, read_values
from raf_core.formats.writing import WRITE_SUFFIXES
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_workspace.data.import_fitting import with_tools_and_calls
from raf_workspace.data.transfer import ImportReport, export, import_reading, preview_import
from raf_workspace.data.uploads import drop_upload, upload_folder, upload_paths
from raf_workspace.jobs.queue import FILES, Job, cancel_job, find_job, list_jobs, submit
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store

KEPT_ROWS = 500
"""A preview keeps this many of the rows, of the rejected rows and of the notes."""
_KEPT_EXPORTS = 3


@dataclass(frozen=True)
class Preview:
    """What importing an upload would do; or the ``problem`` with it, which a choice of columns may settle.

    ``splits`` counts all examples that were read, ``texts`` their different texts, and ``rejected`` all invalid rows.
    ``phrases`` has the first of those that were read, as (slot, phrase, canonical value).
    """

    tables: list[Table]
    problem: str = ""
    report: ImportReport | None = None
    rows: list[Example] = field(default_factory=list)
    splits: dict[str, int] = field(default_factory=dict)
    texts: int = 0
    rejected: int = 0
    is_annotated: bool = False
    has_more_than_examples: bool = False
    phrases: list[tuple[str, str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Exported:
    path: Path
    written: Written


def keep_previewed(store: Store, upload: str, options: Mapping[str, Any]) -> Preview | Job:
    """The preview against the workspace as it is now, or else the job that makes it."""
    params = {"upload": upload, "options": dict(options)}
    if kept := read_derived(_preview_path(store, params, store.revision())):
        return TypeAdapter(Preview).validate_python(kept[0])
    if (job := find_job(store, "preview", params)) and job.state != "done":
        return job
    for outdated in list_jobs(store, "preview", active=True):
        if outdated.params["upload"] == upload:
            cancel_job(store, outdated.id)
    return submit(store, "preview", params, lane=FILES)


def preview_job(store: Store, job: Job, on_progress: OnProgress) -> None:
    paths, revision = upload_paths(store, job.params["upload"]), store.revision()
    try:
        preview = _preview(store, _read(paths, job.params["options"], on_progress), on_progress)
    except FormatError as error:
        preview = Preview(error.tables if isinstance(error, ColumnsError) else [], str(error))
    write_derived(_preview_path(store, job.params, revision), asdict(preview))


def queue_import(store: Store, upload: str, options: Mapping[str, Any], *, skip_invalid: bool = False) -> Job:
    params = {"upload": upload, "options": dict(options), "skip": skip_invalid}
    # The slot may have been renamed since its page was drawn.
    seen = {"seen": store.seen or store.revision()} if "slot" in options else {}
    return submit(store, "import", params | seen, lane=FILES)


def import_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    params = job.params
    rows = _read(upload_paths(store, params["upload"]), params["options"], on_progress)
    seen = store.as_seen(params["seen"]) if "seen" in params else store
    report = import_reading(seen, rows, skip_invalid=params["skip"], on_progress=on_progress)
    drop_upload(store, params["upload"])
    return {"change": report.change and report.change.id}


def find_export(store: Store, options: Mapping[str, Any]) -> Exported | Job | None:
    """The file of the workspace as it is now for these keywords of ``export``; else a job for it that is not done."""
    folder = _export_folder(store, options, store.revision())
    if (kept := read_derived(folder / "written.npz")) and (path := folder / _export_name(options)).exists():
        return Exported(path, Written(**kept[0]))
    job = find_job(store, "export", options)
    return job if job and (job.active or (job.state != "done" and job.revision == store.revision())) else None


def queue_export(store: Store, options: Mapping[str, Any]) -> None:
    if store.read_only:  # It cannot record a job.
        _export(store, options, ignore_progress)
    else:
        submit(store, "export", options, lane=FILES)


def export_job(store: Store, job: Job, on_progress: OnProgress) -> None:
    _export(store, job.params, on_progress)


def _read(paths: list[Path], options: Mapping[str, Any], on_progress: OnProgress) -> ImportedRows:
    if "slot" in options:
        return read_values(paths[0], **options, on_progress=on_progress)
    return read_paths(paths, **options, on_progress=on_progress)


def _preview(store: Store, rows: ImportedRows, on_progress: OnProgress) -> Preview:
    rows = with_tools_and_calls(store, rows, on_progress)
    report, contents = preview_import(store, rows, on_progress), rows.contents
    return Preview(
        rows.tables,
        report=replace(report, rejected=report.rejected[:KEPT_ROWS], notes=report.notes[:KEPT_ROWS]),
        rows=contents.examples[:KEPT_ROWS],
        splits=dict(Counter(example.split for example in contents.examples)),
        texts=len({example.text for example in contents.examples}),
        rejected=len(report.rejected),
        is_annotated=any(example.frame for example in contents.examples),
        has_more_than_examples=replace(contents, examples=[]) != Contents(),
        phrases=list(islice(catalog_rows(contents), KEPT_ROWS)),
    )


def _preview_path(store: Store, params: Mapping[str, Any], revision: int) -> Path:
    return upload_folder(store, params["upload"]) / f"preview-{digest(params['options'], revision)}.npz"


def _export(store: Store, options: Mapping[str, Any], on_progress: OnProgress) -> None:
    on_progress(Progress("Reading the workspace"))
    folder = _export_folder(store, options, store.revision())
    for earlier in sorted(folder.parent.glob("*"), key=lambda path: -path.stat().st_mtime)[_KEPT_EXPORTS - 1 :]:
        shutil.rmtree(earlier, ignore_errors=True)
    written = export(store, folder / _export_name(options), **options, on_progress=on_progress)
    write_derived(folder / "written.npz", asdict(written))


def _export_folder(store: Store, options: Mapping[str, Any], revision: int) -> Path:
    return store.derived / "exports" / digest(dict(options), revision)


def _export_name(options: Mapping[str, Any]) -> str:
    format, split = options["format"], options.get("split")
    if format == "descriptions":
        return "descriptions.csv"
    # The split is a whole word of the name, so that importing the file restores it in any format.
    return ("domain" if format == "domain" else "examples") + (f"-{split}" if split else "") + WRITE_SUFFIXES[format]
