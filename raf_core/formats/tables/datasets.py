"""Hugging Face datasets, as Parquet or Arrow files. Their labels are numbers, whose names come with the schema."""

import json

from raf_core.errors import FormatError
from raf_core.formats import limits
from raf_core.formats.collector import Collector, split_named
from raf_core.formats.tables.labelling import with_names
from raf_core.formats.tables.records import read_records

SUFFIXES = (".parquet", ".arrow")


def read_dataset(out: Collector) -> None:
    import pyarrow
    from pyarrow import ipc, parquet

    data = pyarrow.BufferReader(out.source.data)
    try:
        if out.source.data.startswith(b"PAR1"):
            file = parquet.ParquetFile(data)
            limits.check_rows(file.metadata.num_rows)
            size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
            if size > limits.MAX_UNPACKED_BYTES:
                raise FormatError(
                    f"It unpacks to {limits.megabytes(size)}, which is past the limit. Import it in parts."
                )
            table = file.read()
        else:
            table = (ipc.open_file if out.source.data.startswith(b"ARROW1") else ipc.open_stream)(data).read_all()
        info = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        limits.check_rows(table.num_rows)
        rows = enumerate((row for batch in table.to_batches(1000) for row in batch.to_pylist()), 1)
        # save_to_disk names the folder after the split, and not the file.
        split = split_named(out.source.path.split("/")[-2])
        read_records(out, with_names(rows, info.get("info", {}).get("features")), split=split)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise FormatError("It is not a Parquet or Arrow file, or it is damaged. Export it again.") from None
