"""The encoder follows the workspace's language and the size that was chosen."""

import shutil
from dataclasses import replace

import pytest
import yaml

from raf_core import Parser, RafError
from raf_core.encoder import choice
from raf_workspace import Workspace
from raf_workspace.data.encoders import set_encoder_size
from raf_workspace.data.locales import set_locale
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.values import Value, add_values
from raf_workspace.evaluation.encoders import compare_encoders
from raf_workspace.live.parser import live_parser, live_stamp
from raf_workspace.maps.drawing import draw_map, open_map
from raf_workspace.maps.scopes import EVERYTHING
from raf_workspace.runs.options import other_encoder_note, starting_options, update_options
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train

CITIES = "北京", "上海", "广州", "深圳", "成都", "杭州"


@pytest.fixture
def offered(monkeypatch, tiny_encoder, tmp_path):
    """Copies of the small encoder stand in for the four, by language and size."""
    names = {}
    for language, sizes in (("en", choice.ENGLISH), ("other", choice.MULTILINGUAL)):
        for size in choice.SIZES:
            names[language, size] = str(shutil.copytree(tiny_encoder, tmp_path / f"{language}-{size}"))
            monkeypatch.setitem(sizes, size, names[language, size])
    return names


def test_a_first_import_in_chinese_gets_the_multilingual_encoder_and_works_without_spaces(store, offered, tmp_path):
    said = {"WEATHER": "[{}](CITY)明天会下雨吗", "TICKET": "帮我买一张去[{}](CITY)的火车票"}
    nlu = [
        {"intent": name, "examples": "".join(f"- {text.format(it)}\n" for it in CITIES)} for name, text in said.items()
    ]
    (tmp_path / "nlu.yml").write_text(yaml.safe_dump({"nlu": nlu}, allow_unicode=True), encoding="utf-8")
    workspace = Workspace(store)
    workspace.import_files(tmp_path / "nlu.yml")
    assert (workspace.locale(), live_parser(store).encoder) == ("zh", offered["other", "fast"])

    add_values(store, "SL:CITY", [Value("武汉", "Wuhan")])
    add_phrasings(store, "IN:TICKET", ["帮我买一张去{CITY}的火车票"])
    (leaf,) = workspace.parse("帮我买一张去武汉的火车票", abstain=False).frame.leaves()
    assert (leaf.start, leaf.end, leaf.value) == (6, 8, "Wuhan")
    draw_map(store, None)
    assert len(open_map(store, None, EVERYTHING).points) == 12
    assert Parser.load(train(store).folder).encoder == offered["other", "fast"]


def test_an_active_run_keeps_its_encoder_until_the_next_training(filled, offered):
    options = TrainOptions("quick", settings={"epochs": 1, "size": 16})
    first = train(filled, options)
    assert (first.encoder, other_encoder_note(filled)) == (offered["en", "fast"], "")
    set_encoder_size(filled, "accurate")
    set_locale(filled, "de-DE")
    assert (live_stamp(filled).encoder, other_encoder_note(filled)[-12:]) == (first.encoder, "train again.")
    assert update_options(filled, first, starting_options(first)) is None

    second = train(filled, TrainOptions("live"))
    assert second.encoder == live_stamp(filled).encoder == offered["other", "accurate"]
    assert starting_options(second).encoder is None
    named = train(filled, replace(options, encoder=offered["other", "fast"]))
    assert starting_options(named).encoder == train(filled, TrainOptions("live")).encoder == named.encoder
    assert train(filled).encoder == offered["other", "accurate"]


def test_the_comparison_scores_both_sizes_on_held_out_rows(store, filled, offered, raf):
    compared = compare_encoders(filled)
    assert (compared.fast.encoder, compared.accurate.encoder) == (offered["en", "fast"], offered["en", "accurate"])
    assert (compared.n, compared.mended, compared.broke) == (90, 0, 0)
    assert 0.5 < compared.fast.exact_match == compared.accurate.exact_match
    assert "gains 0.0 points, which may be chance" in raf("encoders", "--workspace", store.folder).out
    assert "gains 10.0 points: it mends 10 and breaks 1" in replace(compared, mended=10, broke=1).sentence

    said = raf("settings", "--encoder", "accurate", "--workspace", store.folder, "--json").json
    assert (said["encoder"], said["encoder_name"]) == ("accurate", live_stamp(store).encoder)
    assert "raf train --encoder" in raf("settings", "--encoder", "bert", "--workspace", store.folder, code=1).err


def test_a_comparison_needs_examples(store, offered):
    with pytest.raises(RafError, match="at least 10 annotated examples"):
        compare_encoders(store)
