"""Limits on files, set well above real use. Those on one example are in ``raf_core.data.limits``."""

from raf_core.errors import FormatError

MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2**30  # all the archives of one import together
MAX_FILES = 50_000
MAX_ARCHIVE_DEPTH = 2  # a zip inside a zip, and no deeper
MAX_ROWS = 2_000_000
MAX_DOCUMENT_DEPTH = 100  # lists and mappings inside each other, in YAML
MAX_ALIAS_EXPANSION = 10_000_000  # characters and nodes that YAML aliases may add to a file
MAX_WRITTEN_REPEATS = 10_000  # rows written for one example, in formats that have no count


class LimitError(FormatError):
    """The import as a whole is past a limit, so there is no point in reading on."""


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise LimitError(f"There are more than {MAX_ROWS:,} rows, the limit for one import. Split them.")


def megabytes(size: int) -> str:
    return f"{-(-size // 2**20):,} MB"
