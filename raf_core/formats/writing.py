"""Writing a file, folder or zip. A write that fails leaves what was there before."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from raf_core.errors import FormatError
from raf_core.formats import bio, domain_folder, native
from raf_core.formats.contents import Contents, Written
from raf_core.formats.losses import Losses
from raf_core.formats.platforms import rasa_writer
from raf_core.formats.reading import ALIASES
from raf_core.formats.tables import descriptions, spreadsheets, top
from raf_core.formats.text.delimited import guarded_tabs
from raf_core.formats.tools.definitions import write_tools

Chunks = Iterable[str] | Iterable[bytes]
Writer = Callable[[Contents, Losses], Chunks | Mapping[str, Chunks]]
"""Gives the contents of one file, or of several by name."""
Scratch = Callable[[Path], AbstractContextManager[str | Path]]
"""Gives a temporary folder inside the one that it is given, for a file that is not yet whole."""

_FORMATS: dict[str, tuple[str, str, Writer]] = {
    "jsonl": ("JSON Lines (native)", ".jsonl", native.write_native),
    "csv": ("CSV", ".csv", spreadsheets.write_csv),
    "xlsx": ("Excel workbook", ".xlsx", spreadsheets.write_xlsx),
    "rasa": ("Rasa YAML", ".yml", rasa_writer.write_rasa),
    "topv2": ("TOPv2", ".tsv", top.write_topv2),
    "bio": ("BIO, three files", ".zip", bio.write_bio),
    "conll": ("BIO, CoNLL columns", ".conll", bio.write_conll),
    "domain": ("Whole domain, as text files", ".zip", domain_folder.write_domain),
    "descriptions": ("Descriptions (CSV)", ".csv", descriptions.write_descriptions),
    "tools": ("Tool list (MCP)", ".json", write_tools),
}
WRITE_FORMATS = {name: title for name, (title, _, _) in _FORMATS.items()}
WRITE_SUFFIXES = {name: suffix for name, (_, suffix, _) in _FORMATS.items()}
WITHOUT_EXAMPLES = ("descriptions", "tools")
_BY_SUFFIX = {suffix: name for name, suffix in WRITE_SUFFIXES.items() if name not in ("bio", *WITHOUT_EXAMPLES)}
_BY_SUFFIX |= {".yaml": "rasa", ".bio": "conll", "": "domain"}


def _hidden_folder(parent: Path) -> AbstractContextManager[str]:
    return TemporaryDirectory(prefix=".", dir=parent)


def write_path(
    path: str | PathLike[str], contents: Contents, *, format: str | None = None, scratch: Scratch = _hidden_folder
) -> Written:
    """Write ``contents`` in the given format, else in the one that the path's suffix implies.

    A format of several files fills a folder, or a zip if the path ends in ``.zip``.
    """
    path, losses = Path(path), Losses()
    format = _format_for(path, format)
    output = _FORMATS[format][2](contents, losses)
    if format == "topv2" or (format == "conll" and path.suffix.lower() == ".tsv"):
        output = (guarded_tabs(str(lines)) for lines in output)
    try:
        if not isinstance(output, Mapping):
            _write_files({path: output}, scratch)
        elif path.suffix.lower() == ".zip":
            _write_zip(path, output, scratch)
        elif path.is_file():
            raise FormatError(f"{path} is a file, and this format needs a folder. Name a folder, or a .zip.")
        else:
            _write_files({path / name: chunks for name, chunks in output.items()}, scratch)
    except OSError as error:
        raise FormatError(f"{path} cannot be written ({error.strerror}). Choose another place.") from None
    return Written(len(contents.examples) - losses.left_out, losses.sentences())


def _format_for(path: Path, format: str | None) -> str:
    name = ALIASES.get(format.lower(), format.lower()) if format else _BY_SUFFIX.get(path.suffix.lower())
    if name == "bio" and path.suffix.lower() in (".conll", ".bio", ".iob", ".txt", ".tsv"):
        return "conll"
    if name in _FORMATS:
        return name
    if format:
        raise FormatError(f"The format {format!r} cannot be written. Use one of: {', '.join(_FORMATS)}.")
    raise FormatError(
        f"The name {path.name} does not tell the format. End it in {', '.join(filter(None, _BY_SUFFIX))}, "
        "or choose one (--format)."
    )


@contextmanager
def _replacing(path: Path, scratch: Scratch) -> Iterator[BinaryIO]:
    if path.is_dir():
        raise FormatError(f"{path} is a folder. Name a file in it.")
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch(path.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            yield file
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _encoded(chunks: Chunks) -> Iterator[bytes]:
    return (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)


def _write_files(files: Mapping[Path, Chunks], scratch: Scratch) -> None:
    with ExitStack() as drafts:
        for path, chunks in files.items():
            file = drafts.enter_context(_replacing(path, scratch))
            file.writelines(_encoded(chunks))
            file.flush()


def _write_zip(path: Path, files: Mapping[str, Chunks], scratch: Scratch) -> None:
    with _replacing(path, scratch) as file, zipfile.ZipFile(file, "w") as archive:
        for name, chunks in files.items():
            # A member made this way has a fixed date, so equal contents give an equal file.
            archive.writestr(zipfile.ZipInfo(name), b"".join(_encoded(chunks)), zipfile.ZIP_DEFLATED)
