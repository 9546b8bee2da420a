"""Files that are too large, too deep, hostile or damaged get a clear refusal."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core.data.examples import make_example
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.errors import FormatError
from raf_core.formats import limits
from raf_core.formats.collector import Collector
from raf_core.formats.reading import READ_FORMATS, read_paths
from tests.core.formats.files import SAMPLES, SPELLINGS, rows_of, workbook, zipped

TABLE = "text,intent\nhi,greet\n"


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(FormatError, match=r"a\.csv: It is larger than 256 MB"):
        read_paths([tmp_path / "a.csv"])


def stating(size, archive):
    """The archive with another unpacked size for its last member."""
    at = archive.rindex(b"PK\1\2") + 24
    return archive[:at] + size.to_bytes(4, "little") + archive[at + 4 :]


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
def test_an_archive_past_the_limit_is_refused_without_unpacking(read, name):
    archive = zipped({"a.csv": TABLE}) if name == "a.zip" else workbook({"Sheet": [["text"], ["hi"]]})
    with pytest.raises(FormatError, match=r"unpacks to 2,04\d MB; the limit for one import is 1,024 MB"):
        read(name, stating(2**31, archive))


def test_an_archive_cannot_unpack_to_more_than_it_states(read):
    with pytest.raises(FormatError, match="damaged inside its archive"):
        read("a.zip", stating(len(TABLE), zipped({"a.csv": TABLE * 1000})))


def test_zips_are_read_two_deep(read):
    twice = zipped({"inner.zip": zipped({"a.csv": TABLE})})
    assert read("a.zip", twice).formats == {"a.zip/inner.zip/a.csv": "csv"}
    with pytest.raises(FormatError, match="only 2 deep"):
        read("a.zip", zipped({"outer.zip": twice}))


def test_an_archive_writes_nothing(read, tmp_path):
    reading = read("in/a.zip", zipped({"../escaped.csv": TABLE, f"{tmp_path}/absolute.csv": TABLE}))
    assert reading.rows == 2
    assert [path.name for path in tmp_path.rglob("*.*")] == ["a.zip"]


def test_yaml_cannot_run_code(read, tmp_path):
    with pytest.raises(FormatError, match="Line 2 has the YAML tag"):
        read("a.yml", f"nlu:\n- !!python/object/apply:os.mkdir ['{tmp_path}/made']\n")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.yml",
            "nlu: []\na0: &a0 ha\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
            "aliases add",
        ),
        ("a.yml", "nlu: &a [*a]", "names nothing above it"),
        ("a.yml", "nlu: " + "[" * 100_000, "levels deep|nesting depth"),
        (
            "a.yml",
            "nlu: []\na0: &a0 ha\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000)),
            "levels deep",
        ),
        ("a.json", "[" * 100_000, "nests too deeply"),
        ("a.json", '[{"text": ' + "9" * 100_000 + "}]", "not valid JSON"),
    ],
    ids=["laughs", "cycle", "deep yaml", "deep aliases", "deep json", "long number"],
)
def test_documents_cannot_grow_without_bound(read, name, content, message):
    with pytest.raises(FormatError, match=message):
        read(name, content)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_utterance_past_the_limit_is_refused(save, tmp_path, spelling):
    rows = [("a" * MAX_UTTERANCE_LENGTH, "say", []), ("b" * (MAX_UTTERANCE_LENGTH + 1), "say", [])]
    save(SPELLINGS[spelling](rows))
    reading = read_paths([tmp_path])
    assert rows_of(reading) == rows[:1]
    assert "the limit is 2,000" in reading.rejected[0].reason


def test_a_frame_past_the_limit_is_refused(read):
    spans = [[0, end, "a"] for end in range(1, 60)]
    rows = [{"text": "a" * 60, "intent": "x", "slots": spans}, {"text": "a", "frame": "[IN:a " + "[SL:a " * 60}]
    assert ["40 levels deep" in it.reason for it in read("a.json", json.dumps(rows)).rejected] == [True, True]


def test_there_is_a_limit_on_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 600)
    with pytest.raises(FormatError, match="more than 600 rows"):
        read("a.zip", zipped({"a.txt": "hello there\n" * 5000}))


@pytest.mark.parametrize("spelling", [name for name in SPELLINGS if name != "xlsx"])
def test_a_file_past_the_row_limit_is_refused_before_any_row_is_read(save, tmp_path, monkeypatch, spelling):
    monkeypatch.setattr(limits, "MAX_ROWS", 40)
    rows = [(f"say it, {number}", "say", [("it", 4, 6)]) for number in range(42)]
    save(SPELLINGS[spelling](rows[:39]))
    assert read_paths([tmp_path]).rows == 39
    save(SPELLINGS[spelling](rows))
    monkeypatch.setattr(Collector, "add", lambda *row, **more: pytest.fail("A row was read."))
    with pytest.raises(FormatError, match="more than 40 rows"):
        read_paths([tmp_path])


def test_blank_lines_and_line_breaks_in_cells_are_no_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 40)
    assert read("a.csv", "text,intent\n" + '"two\nlines",say\n,\n\n' * 40).rows == 40


INTACT = {path.name: path.read_bytes() for path in sorted(SAMPLES.glob("*.*")) if path.name != "README.md"} | {
    "project.yml": (SAMPLES / "rasa_project/data/nlu.yml").read_bytes(),
    "a_usersays_en.json": (SAMPLES / "agent/intents/get_weather_usersays_en.json").read_bytes(),
    "a.xlsx": workbook({"Sheet": [["text", "intent"], ["hi", "greet"]]}),
    "a.zip": zipped({path.name: path.read_bytes() for path in sorted((SAMPLES / "bio").iterdir())}),
}
JUNK = st.binary(max_size=3) | st.sampled_from(
    [b'"', b"[", b"]", b"{", b"}", b"\n", b"\t", b",", b":", b"-", b"\\ud83c"]
)


@pytest.fixture(scope="module")
def survive(tmp_path_factory):
    """Read a file, which must end in a ``FormatError`` or in sound examples and readable remarks."""
    folder = tmp_path_factory.mktemp("damaged")

    def read(name, content, **options):
        (folder / name).write_bytes(content)
        try:
            reading = read_paths([folder / name], **options)
        except FormatError as error:
            assert name.encode() in str(error).encode()
            return
        for row in reading.contents.examples:
            assert (
                make_example(row.text, row.frame, split=row.split, domain=row.domain, count=row.count, meta=row.meta)
                == row
            )
        assert all(str(remark).encode() for remark in reading.rejected + reading.notes)

    return read


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(INTACT)),
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 30), JUNK), min_size=1, max_size=3),
)
def test_damaged_bytes_never_give_a_traceback(survive, name, edits):
    content = INTACT[name]
    for place, length, junk in edits:
        at = place % len(content)
        content = content[:at] + junk + content[at + length :]
    survive(name, content)


def with_each_part_replaced(value, other):
    yield other
    keys = list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        for changed in with_each_part_replaced(value[key], other):
            yield value | {key: changed} if isinstance(value, dict) else [changed, *value[1:2]]


@pytest.mark.parametrize("name", [name for name in INTACT if name.endswith((".json", ".jsonl"))])
def test_json_of_the_wrong_shape_never_gives_a_traceback(survive, name):
    content = INTACT[name].splitlines()[0] if name.endswith("l") else INTACT[name]
    for other in (None, -1, True, "\ud83c", [], [[]], {}, {"a": 1}):
        for document in with_each_part_replaced(json.loads(content), other):
            survive(name, json.dumps(document).encode())


@pytest.mark.parametrize("format", READ_FORMATS)
def test_the_wrong_format_never_gives_a_traceback(survive, format):
    for name, content in INTACT.items():
        survive(name, content, format=format)


@pytest.mark.parametrize("name", [name for name in INTACT if name.endswith((".json", ".xlsx", ".zip"))])
def test_a_document_that_is_cut_short_is_never_half_read(read, name):
    for end in range(1, len(INTACT[name]) - 1, 53):
        with pytest.raises(FormatError):
            read(name, INTACT[name][:end])
