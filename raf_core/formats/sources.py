"""The files behind some paths. Archives are read in memory and never unpacked, so they cannot write anywhere."""

from __future__ import annotations

import io
import os
import posixpath
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from raf_core.errors import FormatError
from raf_core.formats import limits
from raf_core.formats.limits import megabytes
from raf_core.formats.text.decoding import decode
from raf_core.formats.text.json_documents import JsonDocument

_TOOL_FOLDERS = ("__MACOSX", "__pycache__", "node_modules", "venv")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError, RuntimeError)


@dataclass(eq=False)
class Source:
    """One file. ``name`` is how messages call it; ``named`` says that it was asked for, not found in a folder.

    ``path`` tells files apart, and ``archive`` is the name of the zip that holds this one, if any.
    ``imported`` has every file of the import, by path.
    """

    name: str
    path: str
    load: Callable[[], bytes]
    named: bool = False
    archive: str = ""
    encoding: str | None = None
    neighbour: Callable[[str], Source | None] = field(default=lambda name: None, repr=False)
    encoding_note: str | None = None
    imported: Mapping[str, Source] = field(default_factory=dict, repr=False)

    @property
    def filename(self) -> str:
        return posixpath.basename(self.name)

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @cached_property
    def data(self) -> bytes:
        return self.load()

    @cached_property
    def text(self) -> str:
        text, self.encoding_note = decode(self.data, self.encoding)
        return text

    @cached_property
    def json(self) -> JsonDocument:
        return JsonDocument(self.text)

    def release(self) -> None:
        """Forget the contents, so that an import holds one file at a time."""
        for cached in ("data", "text", "json"):
            self.__dict__.pop(cached, None)


def find_sources(paths: Sequence[Path], encoding: str | None = None) -> list[Source]:
    """Every file in these files, folders and zips, once each, in a fixed order."""
    finder = _Finder(encoding)
    names = Counter(path.name for path in paths)
    sources: dict[str, Source] = {}
    for path in paths:
        name = path.as_posix() if names[path.name] > 1 else path.name or path.resolve().name
        for source in finder.under(path, name):
            sources.setdefault(source.path, source).imported = sources
            if len(sources) > limits.MAX_FILES:
                raise FormatError(f"{name} holds more than {limits.MAX_FILES:,} files. Name only the data's folder.")
    return list(sources.values())


def open_archive(data: bytes, room: int) -> zipfile.ZipFile:
    """A zip whose contents are known to take at most ``room`` bytes. ``zipfile`` holds members to their stated size."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except _ZIP_FAULTS:
        raise FormatError("It is damaged or cut short, and cannot be opened. Save or download it again.") from None
    members = archive.infolist()
    if len(members) > limits.MAX_FILES:
        raise FormatError(f"It holds {len(members):,} files; the limit is {limits.MAX_FILES:,}. Pack only the data.")
    if (size := sum(member.file_size for member in members)) > room:
        raise FormatError(
            f"It unpacks to {megabytes(size)}; the limit for one import is {megabytes(limits.MAX_UNPACKED_BYTES)}. "
            "Import it in parts."
        )
    if any(member.flag_bits & 1 for member in members):
        raise FormatError("It is protected by a password. Unpack it, and import the folder.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise FormatError("It is compressed by an unusual method. Unpack it, and import the folder.")
    return archive


class _Finder:
    def __init__(self, encoding: str | None) -> None:
        self.encoding = encoding
        self.room = limits.MAX_UNPACKED_BYTES

    def under(self, path: Path, name: str) -> Iterator[Source]:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise FormatError(f"There is no file or folder {path}. Check the path.")
        if not path.is_dir():
            yield from self._opened(self._on_disk(path, name, named=True), 0)
            return
        for folder, folders, files in os.walk(path, onerror=_refuse_folder):
            folders[:] = sorted(child for child in folders if not _is_clutter(child))
            for file in sorted(Path(folder, file) for file in files if not _is_clutter(file)):
                if file.is_file():
                    yield from self._opened(self._on_disk(file, f"{name}/{file.relative_to(path).as_posix()}"), 0)

    def _on_disk(self, path: Path, name: str, *, named: bool = False) -> Source:
        def neighbour(filename: str) -> Source | None:
            other = path.parent / filename
            its_name = posixpath.normpath(posixpath.join(posixpath.dirname(name), filename))
            return self._on_disk(other, its_name) if other.is_file() else None

        name = name.encode(errors="replace").decode()
        place = (path.parent.resolve() / path.name).as_posix()
        return Source(name, place, partial(_read_file, path), named, "", self.encoding, neighbour)

    def _opened(self, source: Source, depth: int) -> Iterator[Source]:
        if source.suffix != ".zip":
            yield source
            return
        try:
            if depth >= limits.MAX_ARCHIVE_DEPTH:
                raise FormatError(f"Zips are read only {limits.MAX_ARCHIVE_DEPTH} deep. Unpack the outer one first.")
            archive = open_archive(source.load(), self.room)
        except FormatError as error:
            raise FormatError(f"{source.name}: {error}") from None
        self.room -= sum(member.file_size for member in archive.infolist())
        inside: dict[str, Source] = {}
        for member in archive.infolist():
            parts = [part for part in _member_name(member).replace("\\", "/").split("/") if part not in ("", ".", "..")]
            if parts and not member.is_dir() and not any(map(_is_clutter, parts)):
                name = "/".join(parts)
                inside[name] = Source(
                    f"{source.name}/{name}",
                    f"{source.path}/{name}",
                    partial(_read_member, archive, member),
                    archive=source.filename,
                    encoding=self.encoding,
                    neighbour=partial(_beside, inside, posixpath.dirname(name)),
                )
        for name in sorted(inside):
            yield from self._opened(inside[name], depth + 1)


def _beside(inside: dict[str, Source], folder: str, filename: str) -> Source | None:
    return inside.get(posixpath.normpath(posixpath.join(folder, filename)))


def _member_name(member: zipfile.ZipInfo) -> str:
    # Many packers write UTF-8 names without setting the flag that says so.
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _TOOL_FOLDERS


def _refuse_folder(error: OSError) -> None:
    raise FormatError(f"The folder {error.filename} cannot be read ({error.strerror}). Check its permissions.")


def _check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise FormatError(f"It is larger than {megabytes(limits.MAX_FILE_BYTES)}, the limit for one file. Split it.")


def _read_file(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            data = file.read() if path.is_file() else file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FormatError(f"It cannot be read ({error.strerror}). Check the path and its permissions.") from None
    _check_size(len(data))
    return data


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    _check_size(member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _ZIP_FAULTS:
        raise FormatError("It is damaged inside its archive. Pack or download the archive again.") from None
