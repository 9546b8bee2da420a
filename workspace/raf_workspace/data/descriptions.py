"""Descriptions in and out as CSV, for editing in a spreadsheet."""

from pathlib import Path
from tempfile import TemporaryDirectory

from raf_core.formats.contents import Contents
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import write_path
from raf_workspace.data.labels import list_labels
from raf_workspace.data.transfer import import_reading
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store


def export_descriptions(store: Store) -> str:
    """The text of a CSV file with a row for every label, described or not."""
    labels = list_labels(store)
    contents = Contents(
        descriptions={info.label: info.description for info in labels},
        values={info.label: info.values for info in labels if info.values},
    )
    with TemporaryDirectory() as folder:
        write_path(Path(folder, "descriptions.csv"), contents, format="descriptions")
        return Path(folder, "descriptions.csv").read_bytes().decode()


def import_descriptions(store: Store, data: bytes, name: str = "descriptions.csv") -> Change | None:
    """Set the descriptions and add the example values in a CSV file, as one step. An empty cell changes nothing."""
    with TemporaryDirectory() as folder:
        path = Path(folder, Path(name).name or "descriptions.csv")
        path.write_bytes(data)
        reading = read_paths([path])
    if reading.contents.examples:
        raise WorkspaceError(f"{name} holds examples. A file of descriptions has the columns label and description.")
    return import_reading(store, reading).change
