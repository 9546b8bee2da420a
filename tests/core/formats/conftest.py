import pytest

from raf_core.formats.reading import read_paths


@pytest.fixture
def save(tmp_path):
    """Write files, given as text or bytes by name, and return the path of the first."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / next(iter(files), "")

    return write


@pytest.fixture
def read(save):
    """Write one file and read it."""
    return lambda name, content, **options: read_paths([save({name: content})], **options)
