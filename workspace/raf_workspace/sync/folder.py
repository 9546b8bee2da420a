"""The files of a synced folder. Which file a line is in means nothing; it is put back where it belongs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from raf_core.errors import RafError
from raf_core.formats.text.json_documents import parse_json
from raf_core.progress import OnProgress, Progress
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.storage.store import Store
from raf_workspace.storage.temporary_files import scratch
from raf_workspace.sync.records import LABEL_FOLDERS, LOOSE_FILES, checked, file_of, line_of

MARKER = "raf-sync.json"
FORMAT = 1
_GIT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_HEADINGS = ('{"label"', '{"slot"')


@dataclass(frozen=True)
class Folder:
    """A folder as it was read: its files' ``contents`` by name, and the file that each record's line belongs in.

    ``misplaced`` lines are only in some other file. A folder that ``is_new`` has never been synced with anything.
    """

    path: Path
    is_new: bool
    contents: dict[str, bytes]
    lines: dict[str, str]
    misplaced: set[str]


def read_folder(path: Path, known: Mapping[str, str], on_progress: OnProgress) -> Folder:
    """Only the lines that are not ``known``, with their files, have to be checked."""
    is_new = _check(path)
    contents, lines, at_home = _contents(path), {}, set()
    for done, (name, content) in enumerate(contents.items()):
        for number, line in enumerate(_text(path / name, content).split("\n"), 1):
            if not (line := line.strip()):
                continue
            if (home := known.get(line)) is None:
                if not number % 500:
                    on_progress(Progress("Reading the folder", done, len(contents)))
                line, home = _read_line(line, f"{path / name}, line {number}")
            lines[line] = home
            if home == name:
                at_home.add(line)
    return Folder(path, is_new, contents, lines, lines.keys() - at_home)


def write_folder(store: Store, folder: Folder, lines: Mapping[str, str]) -> list[str]:
    """Make the folder hold these lines, each in its file, and return the names of the files that changed."""
    by_file = defaultdict(list)
    for line, name in lines.items():
        by_file[name].append(line)
    wanted = {name: _content(held) for name, held in by_file.items()}
    stale = sorted(folder.contents.keys() - wanted.keys())
    # Git may have been told to check files out with Windows' line ends.
    changed = [
        name for name in sorted(wanted) if wanted[name] != folder.contents.get(name, b"").replace(b"\r\n", b"\n")
    ]
    if folder.is_new:
        wanted[MARKER] = f'{{"format": {FORMAT}}}\n'.encode()
        changed.append(MARKER)
    if not (stale or changed):
        return []
    with scratch(store, "sync", beside=folder.path) as drafts:
        for index, name in enumerate(changed):
            with (drafts / str(index)).open("wb") as draft:
                draft.write(wanted[name])
                draft.flush()
                os.fsync(draft.fileno())
        if _contents(folder.path) != folder.contents:
            raise Conflict(f"{folder.path} changed during the sync, so nothing was written to it. Sync again.")
        for name in stale:
            (folder.path / name).unlink()
        for index, name in enumerate(changed):
            (folder.path / name).parent.mkdir(exist_ok=True)
            (drafts / str(index)).replace(folder.path / name)
    return [*stale, *changed]


def _content(lines: list[str]) -> bytes:
    # Git takes edits to two lines that touch for a conflict, so a blank line keeps each from the next.
    ordered = sorted(lines, key=lambda line: (not line.startswith(_HEADINGS), line))
    return ("\n\n".join(ordered) + "\n").encode()


def _contents(path: Path) -> dict[str, bytes]:
    files = [path / name for name in LOOSE_FILES.values()]
    files += (file for name in LABEL_FOLDERS.values() for file in sorted((path / name).glob("[!.]*.jsonl")))
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files if file.is_file()}


def _check(path: Path) -> bool:
    """Whether the folder is new. Raises if it cannot be synced with."""
    if path.exists() and not path.is_dir():
        raise WorkspaceError(f"{path} is a file. Name a folder to sync with.")
    if not (path / MARKER).exists():
        if (path / "examples.jsonl").exists():
            raise WorkspaceError(
                f"{path} is an export, which a sync does not read. Import it, and sync with a new folder."
            )
        return True
    try:
        said = parse_json(_text(path / MARKER, (path / MARKER).read_bytes()))
    except RafError as error:
        raise WorkspaceError(f"{path / MARKER} is damaged, so nothing was synced. {error}") from None
    if not isinstance(said, dict) or said.get("format") != FORMAT:
        raise WorkspaceError(f"{path} was written by a newer RAF Workbench. Upgrade this one. Nothing was synced.")
    return False


def _text(file: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WorkspaceError(f"{file}, line {line}, is not UTF-8, so nothing was synced. Save it as UTF-8.") from None


def _read_line(line: str, place: str) -> tuple[str, str]:
    if line.startswith(_GIT_MARKERS):
        raise Conflict(
            f"{place}, has a conflict marker from git, so nothing was synced. Keep the lines that you want, "
            "which may be those of both sides, delete the markers, and sync again."
        )
    try:
        record = checked(parse_json(line))
    except RafError as error:
        raise WorkspaceError(f"Nothing was synced, because of {place}: {error}") from None
    return line_of(record), file_of(record)
