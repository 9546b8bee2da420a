"""The same six utterances in every format, clean and saved the ways people save them."""

import json
import shutil

import pytest

from raf_core.data.examples import identity
from raf_core.errors import Cancelled, FormatError
from raf_core.formats.reading import read_paths
from tests.core.formats.files import SAMPLES, notes_of, rows_of, zipped

FORMATS = {
    "native.jsonl": "jsonl",
    "frames.csv": "csv",
    "table.json": "json",
    "top.tsv": "top",
    "topv2.tsv": "topv2",
    "mtop.txt": "mtop",
    "massive.jsonl": "massive",
    "snips.json": "snips",
    "tokens.conll": "conll",
    "nlu.yml": "rasa",
    "nlu.md": "rasa",
    "rasa.json": "rasa",
    "luis.json": "luis",
    "clu.json": "clu",
    "agent": "dialogflow",
}
FILES = [*(name for name in FORMATS if "." in name), "intents.csv", "list.txt", "descriptions.csv"]
SAVED = {
    "Windows line ends": lambda text: text.replace("\n", "\r\n").encode(),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n  \n".encode(),
    "Ctrl-Z at the end": lambda text: f"{text}\x1a".encode(),
    "a code fence": lambda text: f"```data\n{text}```\n".encode(),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
}


def identities(reading):
    assert reading.rejected == []
    return sorted(map(identity, reading.contents.examples))


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_detected_and_gives_the_same_examples(name):
    reading = read_paths([SAMPLES / name])
    assert set(reading.formats.values()) == {FORMATS[name]}
    assert identities(reading) == identities(read_paths([SAMPLES / "native.jsonl"]))
    assert read_paths([SAMPLES / name], format=FORMATS[name]) == reading


@pytest.mark.parametrize("name", [name for name in FORMATS if "." in name])
def test_detection_does_not_need_the_suffix(read, name):
    assert identities(read("export.txt", (SAMPLES / name).read_bytes())) == identities(read_paths([SAMPLES / name]))


@pytest.mark.parametrize("way", SAVED)
def test_how_a_file_was_saved_makes_no_difference(read, way):
    for name in FILES:
        saved = read(name, SAVED[way]((SAMPLES / name).read_text(encoding="utf-8")))
        assert (saved.contents, saved.rejected) == (read_paths([SAMPLES / name]).contents, []), name


@pytest.mark.parametrize(
    ("encoding", "lines"),
    [
        ("cp1252", ["it’s 20° in São Paulo", "“là-bas” costs 5 €"]),
        ("mac_roman", ["réserve une table à côté de la fenêtre", "quelle est la météo à Genève"]),
        ("cp1250", ["włącz światło", "zgaś lampę w łazience"]),
        ("cp1251", ["какая сегодня погода в Москве", "поставь будильник на семь утра"]),
        ("cp932", ["明日の大阪の天気を教えてください", "アラームを七時にセットして"]),
        ("gb18030", ["明天北京的天气怎么样", "请帮我设置一个早上七点的闹钟", "我想听一首中文歌曲"]),
        ("cp949", ["내일 서울 날씨가 어떤지 알려 주세요", "아침 일곱 시에 알람을 맞춰 줘"]),
    ],
)
def test_legacy_encodings_are_guessed_and_the_guess_is_shown(read, encoding, lines):
    reading = read("a.txt", "\n".join(lines).encode(encoding))
    assert [text for text, *_ in rows_of(reading)] == lines
    assert "not UTF-8 and was read as" in notes_of(reading)


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
def test_one_accent_leaves_the_encoding_open_so_the_note_names_the_flag(read, encoding):
    content = "text,intent\nrain in Malmö,weather\n".encode(encoding)
    assert "(--encoding)" in notes_of(read("a.csv", content))
    assert rows_of(read("a.csv", content, encoding=encoding))[0][0] == "rain in Malmö"


def test_an_encoding_can_be_given(read):
    assert rows_of(read("a.txt", "ışığı aç".encode("cp1254"), encoding="cp1254"))[0][0] == "ışığı aç"
    with pytest.raises(FormatError, match="encoding 'klingon' is unknown"):
        read("a.txt", "hi", encoding="klingon")


def test_mixed_encodings_are_refused_with_the_line(read):
    with pytest.raises(FormatError, match=r"a\.txt: Line 2 holds bytes that are not UTF-8"):
        read("a.txt", "café in Malmö\n".encode() + "café now\n".encode("cp1252") + "Tromsø".encode())


def test_an_emoji_stored_as_surrogates_is_mended(read):
    assert rows_of(read("a.txt", "café \ud83c\udf55".encode("utf-8", "surrogatepass")))[0][0] == "café 🍕"


def test_json_may_have_comments_and_trailing_commas(read):
    reading = read("a.json", '// mine\n[\n{"text": "a // b, ]", "intent": "x",},\n/* none */ {"text": ""},\n]')
    assert rows_of(reading) == [("a // b, ]", "x", [])]
    assert reading.rejected[0].line == 4
    rasa = read("b.json", '// mine\n{"rasa_nlu_data": {"common_examples": [{"text": "a", "intent": "x"}]}}')
    assert rows_of(rasa) == [("a", "x", [])]


def test_a_folder_and_its_zip_are_read_alike_and_say_what_they_pass_over(save, tmp_path):
    files = {
        "data/LICENSE": "Do as you like with these files.",
        "data/README.txt": "These are the utterances of our bot.",
        "data/intent_label.txt": "greet\ncancel\n",
        "data/package.json": '{"version": "1.0.0"}',
        "data/train.py": "print('hello there my friend')",
        "data/.git/config.txt": "not data at all",
        "data/__MACOSX/._a.csv": b"\0\5\x16\7",
        "data/logs.txt": "is anybody out there\n",
        "data/more/a.csv": "text,intent\nhi,greet\n",
    }
    save(files)
    for path in (tmp_path / "data", save({"data.zip": zipped(files)})):
        reading = read_paths([path])
        assert rows_of(reading) == [("is anybody out there", None, []), ("hi", "greet", [])]
        passed = {note.file.rpartition("/")[2] for note in reading.notes if note.reason.startswith("Passed over")}
        assert passed == {"LICENSE", "README.txt", "intent_label.txt", "package.json", "train.py"}


def test_a_damaged_file_in_a_folder_is_refused_whole(save, tmp_path):
    damaged = json.dumps({"greet": [{"data": [{"text": "hello"}]}], "bye": 7})
    save({"data/a.csv": "text,intent\nhi,greet\n", "data/b.json": damaged})
    reading = read_paths([tmp_path / "data"])
    assert rows_of(reading) == [("hi", "greet", [])]
    assert [(it.file, it.line) for it in reading.rejected] == [("data/b.json", None)]


def test_three_files_of_bio_are_read_once_however_they_are_named():
    bio = SAMPLES / "bio"
    for paths in ([bio], [bio / "seq.out"], sorted(bio.iterdir()), [bio, bio / "label"]):
        reading = read_paths(paths)
        assert (reading.rows, set(reading.formats.values())) == (6, {"bio"})


def test_bio_that_is_incomplete_or_out_of_step_is_refused(tmp_path):
    shutil.copytree(SAMPLES / "bio", tmp_path / "bio")
    (tmp_path / "bio/label").write_text("deny\n")
    with pytest.raises(FormatError, match=r"seq\.in 6, seq\.out 6, label 1"):
        read_paths([tmp_path / "bio"])
    (tmp_path / "bio/label").unlink()
    with pytest.raises(FormatError, match="no label beside it"):
        read_paths([tmp_path / "bio"])


@pytest.mark.parametrize(
    ("content", "intent"),
    [
        ("rain O\nin O\nNew B-city\nYork I-city\nweather\n", "weather"),
        (
            "# intent: weather\n1\train\tweather\tO\n2\tin\tweather\tO\n"
            "3\tNew\tweather\tB-city\n4\tYork\tweather\tE-city",
            "weather",
        ),
        (
            "-DOCSTART- -X- -X- O\n\nrain NN B-NP O\nin IN B-PP O\nNew NNP B-NP I-city\nYork NNP I-NP I-city\n",
            "UNKNOWN",
        ),
    ],
)
def test_the_usual_layouts_of_conll(read, content, intent):
    assert rows_of(read("a.txt", content)) == [("rain in New York", intent, [("city", 8, 16)])]


def test_luis_children_nest(read):
    child = {"entity": "city", "startPos": 7, "endPos": 10}
    entities = [{"entity": "to", "startPos": 7, "endPos": 10, "children": [child]}]
    reading = read("a.json", json.dumps([{"text": "fly to Oslo", "intent": "fly", "entities": entities}]))
    assert reading.contents.examples[0].frame.scenario == "[IN:fly [SL:to [SL:city ] ] ]"


def test_a_snips_data_set_names_slots_apart_from_entities(read):
    chunks = [{"text": "to "}, {"text": "Oslo", "entity": "city", "slot_name": "destination"}]
    data = {"language": "en", "intents": {"fly": {"utterances": [{"data": chunks}]}}, "entities": {"city": {}}}
    reading = read("a.json", json.dumps(data))
    assert rows_of(reading) == [("to Oslo", "fly", [("destination", 3, 7)])]
    assert reading.contents.extras == [("default", "snips", {"entities": {"city": {}}})]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("weather_test.csv", "test"),
        ("Dev.csv", "eval"),
        ("a.valid.csv", "eval"),
        ("validate-2.csv", "eval"),
        ("eval.csv", "eval"),
        ("train_tickets_test.csv", "test"),
        ("latest_devices.csv", "train"),
        ("test/a.csv", "train"),
    ],
)
def test_the_split_comes_from_the_option_else_the_row_else_the_name(read, name, split):
    def splits(**options):
        reading = read(name, "text,intent,split\nhi,greet,\nho,greet,Validation\n", **options)
        return [example.split for example in reading.contents.examples]

    assert splits() == [split, "eval"]
    assert splits(split="test") == ["test", "test"]


def test_bio_takes_its_split_from_its_folder_and_dialogflow_not_from_an_intents_name(read, tmp_path):
    shutil.copytree(SAMPLES / "bio", tmp_path / "dev")
    assert read_paths([tmp_path / "dev"]).contents.examples[0].split == "eval"
    assert (
        read("speed test_usersays_en.json", '[{"data": [{"text": "how fast"}]}]').contents.examples[0].split == "train"
    )


def test_the_domain_comes_from_the_option_else_the_row_else_is_the_default(read):
    content = "text,intent,domain\nhi,greet,\nho,greet,chat\n"
    assert [example.domain for example in read("a.csv", content).contents.examples] == ["default", "chat"]
    assert [example.domain for example in read("a.csv", content, domain="bank").contents.examples] == ["bank", "bank"]


@pytest.mark.parametrize(
    ("name", "good", "bad", "reason"),
    [
        ("native.jsonl", '"end": 29', '"end": 99', "does not fit"),
        ("frames.csv", "[SL:time 7 ]", "[SL:time 8 ]", "does not contain '8'"),
        ("topv2.tsv", "sharp ]", "sharp", "never closed"),
        ("mtop.txt", "\tdefault\ten_XX\t[IN:deny", "\t[IN:deny", "6 of MTOP's 8 cells"),
        ("massive.jsonl", "[time : 7]", "[time : 8]", "not the utterance"),
        ("nlu.yml", "[7](time)", '[7]{"entity": time}', "not valid JSON"),
        ("nlu.yml", "- no thanks", "no thanks", "does not start with a dash"),
        ("nlu.md", "[7](time) sharp", "[7](time", "never closed"),
        ("tokens.conll", "# text = no thanks\n# intent = deny", "# text = no thanks", "no intent"),
        ("snips.json", '{\n   "data": [\n    {\n     "text": "no thanks"', '{\n"data": [{"text": 7', "must be text"),
    ],
)
def test_an_invalid_row_is_listed_with_its_file_line_and_reason(read, name, good, bad, reason):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    reading = read(name, text.replace(good, bad))
    (refusal,) = reading.rejected
    assert (refusal.file, refusal.line, reading.rows) == (name, text[: text.index(good)].count("\n") + 1, 5)
    assert reason in refusal.reason


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0", {}, r"Save it as \.xlsx"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a text file"),
        ("a.zip", b"PK\3\4 and no more", {}, r"a\.zip: It is damaged"),
        ("a.json", '[{"text": "hi"}, {"te', {}, "cut short"),
        ("domain.yml", "intents:\n- greet\n", {}, "no list under the key nlu"),
        ("a.csv", "", {}, "it is empty"),
        ("a.csv", "text\nhi", {"format": "word"}, "format 'word' is unknown"),
        ("a.csv", "text\nhi", {"split": "dev"}, "split 'dev' is unknown"),
        ("a.csv", "text\nhi", {"format": "luis"}, "not valid JSON"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, name, content, options, message):
    with pytest.raises(FormatError, match=message):
        read(name, content, **options)


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(FormatError, match=r"no file or folder .*nowhere"):
        read_paths([tmp_path / "nowhere"])


def test_a_long_read_reports_progress_and_can_be_cancelled(read):
    def stop(progress):
        if "rows so far" in progress.stage:
            raise Cancelled

    with pytest.raises(Cancelled):
        read("a.txt", "hello there\n" * 1000, on_progress=stop)
