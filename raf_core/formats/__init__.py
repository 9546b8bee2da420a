"""Reading and writing data files, a module per format."""

from raf_core.formats.contents import ColumnsError, Contents, ImportedRows, Remark, Table, Written, catalog_rows
from raf_core.formats.platforms.definitions import convert_extras
from raf_core.formats.reading import READ_FORMATS, read_paths, read_values
from raf_core.formats.tables.columns import COLUMN_ROLES
from raf_core.formats.writing import WRITE_FORMATS, WRITE_SUFFIXES, write_path

__all__ = [
    "COLUMN_ROLES",
    "READ_FORMATS",
    "WRITE_FORMATS",
    "WRITE_SUFFIXES",
    "ColumnsError",
    "Contents",
    "ImportedRows",
    "Remark",
    "Table",
    "Written",
    "catalog_rows",
    "convert_extras",
    "read_paths",
    "read_values",
    "write_path",
]
