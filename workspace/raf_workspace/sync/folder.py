"""The files of a synced folder. Which file a line is in means nothing; it is put back where it belongs."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from raf_core.errors import RafError
from raf_core.formats.text.json_documents import parse_json
from raf_core.progress import OnProgress, Progress
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.storage.store import Store
from raf_workspace.storage.temporary_files import scratch
from raf_workspace.sync.old_lines import Originals
from raf_workspace.sync.records import LABEL_FOLDERS, LOOSE_FILES, Keys, checked, file_of, line_of

MARKER = "raf-sync.json"
FORMAT = 2
_GIT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_HEADINGS = ('{"label"', '{"slot"', '{"intent"')
_ID = ', "id": "'
_KEY = re.compile(r"[0-9a-f]{8}")


class Written(NamedTuple):
    """A line as it stands in a file, but for its id, which is ``key``."""

    line: str
    key: str | None
    file: str
    number: int


@dataclass(frozen=True)
class Folder:
    """A folder as it was read: its files' ``contents`` by name. It has no ``format`` if it has never been synced."""

    path: Path
    format: int | None
    contents: dict[str, bytes]
    written: list[Written]


def read_folder(path: Path) -> Folder:
    format, contents, written = _format(path), _contents(path), []
    for name, content in contents.items():
        for number, line in enumerate(_text(path / name, content).split("\n"), 1):
            if line := line.strip():
                record, _, key = line.rpartition(_ID)
                has_key = record.startswith('{"text"') and key.endswith('"}') and _KEY.fullmatch(key[:-2])
                written.append(Written(record + "}" if has_key else line, key[:-2] if has_key else None, name, number))
    return Folder(path, format, contents, written)


def read_lines(folder: Folder, known: Mapping[str, str], mine: Keys, on_progress: OnProgress) -> tuple[Keys, set[str]]:
    """The folder's lines in their canonical spelling, and those of them that are in the file where they belong.

    The ``known`` lines, given with their files, need no check. ``mine`` are the workspace's.
    """
    lines = {one.line: one.key for one in folder.written if one.line in known}
    at_home = {one.line for one in folder.written if known.get(one.line) == one.file}
    unknown = [(one, _parsed(folder, one)) for one in folder.written if one.line not in known]
    originals = Originals({line: mine[line] for line in mine.keys() - lines.keys()}, (data for _, data in unknown))
    for done, (one, data) in enumerate(unknown):
        if not done % 500:
            on_progress(Progress("Reading the folder", done, len(unknown)))
        with _blaming(folder, one):
            is_example = isinstance(data, dict) and "text" in data
            key = str(data.pop("id", one.key)) if is_example else ""
            has_offsets = is_example and isinstance(data.get("frame"), dict)
            record = originals.without_offsets(data) if has_offsets else checked(data)
        line = line_of(record)
        lines[line] = key if _KEY.fullmatch(key) else originals.key(record) if folder.format == 1 else None
        if file_of(record) == one.file:
            at_home.add(line)
    return lines, at_home


def plan_files(folder: Folder, files: Mapping[str, str], keys: Keys) -> dict[str, bytes | None]:
    """The files that must change for the folder to hold each line in its file, in a safe order. None removes one.

    Files that lose no line come first, so that a line is in its new file before it leaves its old one.
    """
    by_file = defaultdict(list)
    for line, name in files.items():
        by_file[name].append(f'{line[:-1]}{_ID}{key}"}}' if (key := keys.get(line)) else line)
    losing = {one.file for one in folder.written if files.get(one.line) != one.file}
    plan: dict[str, bytes | None] = {}
    for name in sorted(by_file, key=lambda name: (name in losing, name)):
        # Git may have been told to check files out with Windows' line ends.
        if (content := _content(by_file[name])) != folder.contents.get(name, b"").replace(b"\r\n", b"\n"):
            plan[name] = content
    plan |= dict.fromkeys(sorted(folder.contents.keys() - by_file.keys()))
    return plan if folder.format == FORMAT else plan | {MARKER: f'{{"format": {FORMAT}}}\n'.encode()}


def write_folder(store: Store, folder: Folder, plan: Mapping[str, bytes | None]) -> None:
    if not plan:
        return
    with scratch(store, "sync", beside=folder.path) as drafts:
        for index, content in enumerate(plan.values()):
            with (drafts / str(index)).open("wb") as draft:
                draft.write(content or b"")
                draft.flush()
                os.fsync(draft.fileno())
        if _contents(folder.path) != folder.contents:
            raise Conflict(f"{folder.path} changed during the sync, so nothing was written to it. Sync again.")
        for index, (name, content) in enumerate(plan.items()):
            if content is None:
                (folder.path / name).unlink()
            else:
                (folder.path / name).parent.mkdir(exist_ok=True)
                (drafts / str(index)).replace(folder.path / name)


def _content(lines: list[str]) -> bytes:
    # Git takes edits to two lines that touch for a conflict, so a blank line keeps each from the next.
    ordered = sorted(lines, key=lambda line: (not line.startswith(_HEADINGS), line))
    return ("\n\n".join(ordered) + "\n").encode()


def _contents(path: Path) -> dict[str, bytes]:
    files = [path / name for name in LOOSE_FILES.values()]
    files += (file for name in LABEL_FOLDERS.values() for file in sorted((path / name).glob("[!.]*.jsonl")))
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files if file.is_file()}


def _format(path: Path) -> int | None:
    """Raises if the folder cannot be synced with."""
    if path.exists() and not path.is_dir():
        raise WorkspaceError(f"{path} is a file. Name a folder to sync with.")
    if not (path / MARKER).exists():
        if (path / "examples.jsonl").exists():
            raise WorkspaceError(
                f"{path} is an export, which a sync does not read. Import it, and sync with a new folder."
            )
        return None
    try:
        said = parse_json(_text(path / MARKER, (path / MARKER).read_bytes()))
    except RafError as error:
        raise WorkspaceError(f"{path / MARKER} is damaged, so nothing was synced. {error}") from None
    if not isinstance(said, dict) or said.get("format") not in range(1, FORMAT + 1):
        raise WorkspaceError(f"{path} was written by a newer RAF Workbench. Upgrade this one. Nothing was synced.")
    return int(said["format"])


def _text(file: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WorkspaceError(f"{file}, line {line}, is not UTF-8, so nothing was synced. Save it as UTF-8.") from None


def _parsed(folder: Folder, one: Written) -> Any:
    if one.line.startswith(_GIT_MARKERS):
        raise Conflict(
            f"{folder.path / one.file}, line {one.number}, has a conflict marker from git, so nothing was synced. Keep "
            "the lines that you want, which may be those of both sides, delete the markers, and sync again."
        )
    with _blaming(folder, one):
        return parse_json(one.line)


@contextmanager
def _blaming(folder: Folder, one: Written) -> Iterator[None]:
    try:
        yield
    except RafError as error:
        place = f"{folder.path / one.file}, line {one.number}"
        raise WorkspaceError(f"Nothing was synced, because of {place}: {error}") from None
