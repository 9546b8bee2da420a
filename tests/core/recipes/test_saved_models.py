"""A model folder holds all that decides its parses, says when it is damaged, and outlives its format."""

import json
import shutil
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from raf_core import Parser, RafError
from raf_core.config import Config, Language
from raf_core.pipeline.model_folder import FORMAT_VERSION, read_manifest
from tests.core.parsers import SETTINGS, as_bytes, fit

RELEASES = Path(__file__).parents[2] / "releases"
TEXTS = ["hey will it rian in Oslo, thanks", "ring mum and dad and then drive to Lima", "is it not cold", "Perth"]


@pytest.fixture
def copy(run_of, tmp_path):
    return shutil.copytree(run_of("blend"), tmp_path / "copy")


def change_json(path, change):
    change(data := json.loads(path.read_bytes()))
    path.write_text(json.dumps(data))


def retune(monkeypatch):
    """As if a later release had other defaults for every fraction, and other word lists."""
    for section in filter(is_dataclass, vars(Config()).values()):
        defaults = type(section).__init__.__defaults__ or ()
        changed = tuple(each * 0.8 if isinstance(each, float) else each for each in defaults)
        monkeypatch.setattr(type(section).__init__, "__defaults__", changed)
    lists = {name: ["ciao"] for name in ("continuations", "links")}
    monkeypatch.setattr("raf_core.config.tomllib.loads", lambda _: lists)
    monkeypatch.setattr("raf_core.prior.stored.shipped_weigher", lambda: None)


def test_changed_defaults_change_new_models_and_no_saved_one(run_of, train_rows, tiny_encoder, tmp_path, monkeypatch):
    def parsers():
        saved = [*map(Parser.load, (run_of("live"), run_of("blend"), tmp_path)), fit(train_rows, run=run_of("blend"))]
        return [as_bytes(parser, TEXTS) for parser in (fit(train_rows, encoder=tiny_encoder), *saved)]

    Parser.load(run_of("quick")).package(tmp_path)
    before = parsers()
    retune(monkeypatch)
    assert [old == new for old, new in zip(before, parsers(), strict=True)] == [False, True, True, True, True]


def test_the_config_survives_its_files(tmp_path):
    Config().write(tmp_path)
    assert Config.read(tmp_path) == Config()
    assert not any(getattr(Language(), item.name) for item in fields(Language))


def test_the_saved_numbers_and_word_lists_are_the_ones_used(copy):
    text, before = TEXTS[1], as_bytes(Parser.load(copy), TEXTS)
    assert len(Parser.load(copy).parse(text).frames) == 2
    change_json(copy / "language-en.json", lambda lists: lists.pop("conjunctions"))
    assert len(Parser.load(copy).parse(text, abstain=False).frames) == 1
    change_json(copy / "config.json", lambda numbers: numbers["fitted"].update(intent=1))
    assert as_bytes(Parser.load(copy), TEXTS)[0] != before[0]


@pytest.mark.parametrize(
    "place", [["fitted", "intent"], ["head"], ["fitted", "word_views", "shape"], ["split", "weights", "bias"]], ids=str
)
def test_a_missing_number_is_damage(copy, place):
    def remove(data):
        for key in place[:-1]:
            data = data[key]
        del data[place[-1]]

    change_json(copy / "config.json", remove)
    with pytest.raises(RafError, match=f"is damaged.*{place[-1]}"):
        Parser.load(copy)


@pytest.mark.parametrize("fault", ["cut short", "lost"])
def test_damage_to_any_file_is_a_clear_error(run_of, tmp_path, fault):
    Parser.load(run_of("blend")).package(tmp_path)
    paths = sorted(tmp_path.iterdir())
    assert len(paths) > 10
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(whole[:10]) if fault == "cut short" else path.unlink()
        with pytest.raises(RafError, match=r"is damaged|has no parser\.json"):
            Parser.load(tmp_path)
        path.write_bytes(whole)


def test_a_newer_format_is_refused(copy):
    change_json(copy / "parser.json", lambda manifest: manifest.update(format_version=99))
    with pytest.raises(RafError, match=r"format 99.*Upgrade"):
        Parser.load(copy)


def test_a_run_refuses_an_encoder_that_has_changed(copy):
    change_json(copy / "parser.json", lambda manifest: manifest["config"].update(encoder_fingerprint="another"))
    with pytest.raises(RafError, match="has changed since"):
        Parser.load(copy)


@pytest.mark.parametrize(("release", "version", "count"), [("0.1.0", 1, 2), ("0.2.0", 2, 8)])
def test_old_folders_are_converted_and_ship_in_todays_format(release, version, count, tmp_path, monkeypatch):
    zipfile.ZipFile(RELEASES / f"{release}.zip").extractall(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))  # For the process that prepares the encoder.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    parses = json.loads((tmp_path / "expected.json").read_text())["parses"]
    models = {tmp_path / name: frames for name, frames in parses.items()}
    models = {folder: frames for folder, frames in models.items() if read_manifest(folder).recipe in SETTINGS}
    assert [read_manifest(folder).version for folder in models] == [version] * count

    before = {folder: as_bytes(Parser.load(folder), list(frames)) for folder, frames in models.items()}
    retune(monkeypatch)
    for folder, frames in models.items():
        parser, texts = Parser.load(folder), list(frames)
        assert {parse.text: parse.frame.to_dict() for parse in parser.parse_many(texts, abstain=False)} == frames
        assert as_bytes(parser, texts) == before[folder]
        if folder.parent.name == "runs":
            parser.package(package := tmp_path / folder.name)
            assert read_manifest(package).version == FORMAT_VERSION
            assert as_bytes(Parser.load(package), texts) == before[folder]
            live = fit([], parser.bank, run=folder)
            assert live.recipe == parser.recipe
            if parser.recipe in ("quick", "tuned"):  # The others need their rows.
                assert [parse.frame.to_dict() for parse in live.parse_many(texts, abstain=False)] == [*frames.values()]
