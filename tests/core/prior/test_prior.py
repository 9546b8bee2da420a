"""The shipped prior, with the real default encoder. The rows are model-written, and of domains that it never saw."""

import shutil
from importlib.resources import files

import numpy as np
import pytest
from safetensors.numpy import load

from raf_core import Parser
from raf_core.data.bank import build_bank
from raf_core.data.slots import SlotSpec
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.hub import DEFAULT_ENCODER, encoder_folder
from raf_core.encoder.spec import encoder_spec
from raf_core.prior import stored
from raf_core.prior.reader import shipped_reader
from raf_core.prior.weigher import Weigher, shipped_weigher
from raf_core.recipes import train
from raf_core.training.request import TrainingRequest
from tests.core.parsers import annotated, as_bytes, fit, said

GARDEN = annotated(
    "[IN:SPRINKLE turn on the sprinkler in the [SL:bed rose bed ] ]",
    "[IN:SPRINKLE start the sprinkler ]",
    "[IN:SPRINKLE water the [SL:bed lawn ] ]",
    "[IN:SPRINKLE water all the beds ]",
    "[IN:VENT open the greenhouse vent ]",
    "[IN:VENT please open the vent ]",
    "[IN:WARM raise the greenhouse heat to [SL:degrees 20 ] ]",
    "[IN:WARM set the heat to [SL:degrees 18 ] ]",
    "[IN:SOW plant [SL:crop leeks ] in the [SL:bed north bed ] ]",
    "[IN:SOW sow some [SL:crop carrots ] ]",
)
TEXTS = ["sow beans in the east bed", "um, water the orchard, cheers"]


@pytest.fixture(scope="module")
def garden():
    return fit(GARDEN)


def test_it_is_small_and_holds_only_numbers():
    paths = [path for path in files("raf_core.prior").iterdir() if path.name.endswith(".safetensors")]
    assert 0 < sum(len(path.read_bytes()) for path in paths) < 5e6
    assert {array.dtype.kind for path in paths for array in load(path.read_bytes()).values()} == {"f"}


def test_descriptions_alone_find_slots():
    described = {"IN:SHIP": "ship a parcel", "SL:town": "the town that it goes to", "SL:day": "the day that it leaves"}
    parser = fit([], build_bank([], ["[IN:SHIP [SL:town ] [SL:day ] ]", "[IN:SHIP ]"], described))
    assert said(parser, "ship this parcel to Leeds tomorrow") == "[IN:SHIP [SL:town Leeds ] [SL:day tomorrow ] ]"
    assert said(parser, "I'd like to ship a parcel") == "[IN:SHIP ]"


def test_a_listed_value_wins_over_what_the_sources_would_mark():
    slots = {"SL:device": SlotSpec(phrases={"lights": "lights", "fan": "fan"}, closed=True)}
    parser = fit([], build_bank([], ["[IN:SWITCH_OFF [SL:device ] ]", "[IN:SWITCH_OFF ]"], slots=slots))
    assert said(parser, "switch off the lights tomorrow", abstain=False) == "[IN:SWITCH_OFF [SL:device lights ] ]"


@pytest.mark.parametrize(
    ("plain", "changed"),
    [
        ("turn on the sprinkler", "is the sprinkler on"),
        ("turn on the sprinkler", "turn off the sprinkler"),
        ("open the vent", "don't open the vent"),
        ("open the vent", "who opened the vent"),
        ("open the vent", "shut the vent"),
        ("water all of the beds", "water all the beds apart from the lawn"),
        ("raise the heat to 22", "raise the heat by 2"),
    ],
)
def test_a_change_of_meaning_is_doubtful(garden, plain, changed):
    assert garden.parse(changed).confidence < 0.6 < garden.parse(plain).confidence


def test_a_mark_that_an_intent_is_said_with_raises_no_doubt():
    parser = fit([*GARDEN, *annotated("[IN:CHECK is the vent open ]", "[IN:CHECK is the heat on ]")])
    assert said(parser, "is the heat on now") == "[IN:CHECK ]"
    assert parser.parse("is the heat on now").confidence > 0.6


def test_a_reader_belongs_to_an_encoder_under_any_name(tiny_encoder, tmp_path):
    shutil.copytree(encoder_folder(DEFAULT_ENCODER), tmp_path / "copy")
    default, copy, other = (
        shipped_reader(open_encoder(encoder_spec(str(name)), None))
        for name in (DEFAULT_ENCODER, tmp_path / "copy", tiny_encoder)
    )
    assert default is copy is not None
    assert other is None


def test_a_saved_model_keeps_its_parses_when_the_shipped_prior_changes(garden, tmp_path, monkeypatch):
    garden.package(tmp_path / "package")
    (tmp_path / "run").mkdir()
    train(
        TrainingRequest(GARDEN, [], build_bank(GARDEN), "blend", settings={"epochs": 2, "size": 16}), tmp_path / "run"
    )
    packaged, trained = as_bytes(garden, TEXTS), as_bytes(fit(GARDEN, run=tmp_path / "run"), TEXTS)
    other = Weigher({name: np.zeros_like(array) for name, array in shipped_weigher().weights.items()})
    monkeypatch.setattr(stored, "shipped_weigher", lambda: other)
    assert as_bytes(fit(GARDEN), TEXTS) != packaged
    assert as_bytes(Parser.load(tmp_path / "package"), TEXTS) == packaged
    assert as_bytes(fit(GARDEN, run=tmp_path / "run"), TEXTS) == trained


def test_rows_that_put_two_spans_of_a_slot_side_by_side_are_followed():
    row = "[IN:ORDER {} [SL:trait {} ] [SL:trait {} ] {} ]"
    words = [
        ("get me a", "large", "red", "shirt"),
        ("I want a", "small", "blue", "coat"),
        ("order a", "long", "green", "scarf"),
        ("find me a", "short", "black", "skirt"),
        ("send a", "big", "white", "hat"),
    ]
    parser = fit([*GARDEN, *annotated(*(row.format(*each) for each in words))])
    assert said(parser, "get me a small yellow hat") == "[IN:ORDER [SL:trait small ] [SL:trait yellow ] ]"


def test_a_value_that_a_description_names_is_found_though_other_values_hold_the_word(tmp_path):
    described = {
        "IN:LEND": "lend a book",
        "IN:RETURN": "return a book that was borrowed",
        "IN:RENEW": "renew the loan of a book",
        "SL:borrower": "whose loan it is, such as me, my or our",
        "SL:day": "the day of the loan",
        "SL:title": "the title, such as stand by me, my fair lady, call me later or all my sons",
    }
    slots = "[SL:borrower ] [SL:day ]", "[SL:day ]", "[SL:borrower ]", "[SL:title ]", ""
    scenarios = [f"[IN:{intent} {own} ]" for intent in ("LEND", "RETURN", "RENEW") for own in slots]
    fit([], build_bank([], scenarios, described)).package(tmp_path / "package")
    parser = Parser.load(tmp_path / "package")
    assert said(parser, "renew my loan", abstain=False) == "[IN:RENEW [SL:borrower my ] ]"
