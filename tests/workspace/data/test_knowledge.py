"""Values, slots' settings, phrasings and off-topic intents are content like any other."""

import pytest

from raf_core.data.slots import SlotSpec
from raf_core.errors import KnowledgeError, PatternError, TemplateError
from raf_core.formats.reading import read_values
from raf_workspace.data.bank import read_bank
from raf_workspace.data.contents import read_contents
from raf_workspace.data.edits import add_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import get_label, list_labels, remove_label, rename_label, set_label
from raf_workspace.data.phrasings import add_phrasings, list_phrasings, replace_phrasing
from raf_workspace.data.transfer import export, import_reading
from raf_workspace.data.value_upkeep import outside_closed_lists, shared_phrases, suggest_values
from raf_workspace.data.values import Value, add_values, find_values, remove_values, set_slot
from raf_workspace.errors import Conflict, StaleEdit, WorkspaceError
from raf_workspace.storage.history import change_edits, undo
from raf_workspace.workspace import Workspace
from tests.workspace.contents import annotated, content

TOPPINGS = [Value("peppers", "PEP"), Value("capsicum", "PEP"), Value("olives")]


@pytest.fixture
def shop(store):
    add_examples(store, [annotated("[IN:order a pizza with [SL:topping olives ] ]", domain="pizza")])
    add_values(store, "SL:topping", TOPPINGS)
    set_slot(store, "SL:topping", closed=True)
    set_slot(store, "SL:count", type="number")
    add_phrasings(store, "IN:order", ["{count} (pizzas|pies) [with {Topping}]"])
    set_intent(store, "IN:chat", off_topic=True)
    return store


def phrases(store, slot="SL:topping", **options):
    return [value.phrase for value in find_values(store, slot, **options).items]


def test_the_bank_has_it_all_today_and_at_any_revision(shop):
    revision, bank = shop.revision(), read_bank(shop)
    assert bank.slots == {
        "SL:topping": SlotSpec(closed=True, phrases={"peppers": "PEP", "capsicum": "PEP", "olives": "olives"}),
        "SL:count": SlotSpec("number"),
    }
    assert (bank.phrasings, bank.off_topic) == ((("IN:order", "{count} (pizzas|pies) [with {topping}]"),), ("IN:chat",))
    rename_label(shop, "SL:topping", "SL:extra")
    assert "SL:topping" not in read_bank(shop).slots
    then = read_bank(shop, snapshot=(revision, ()))
    assert (then.slots, then.phrasings, then.off_topic) == (bank.slots, bank.phrasings, bank.off_topic)
    assert (read_bank(shop, ["other"]).phrasings, len(read_bank(shop, ["pizza"]).phrasings)) == ((), 1)


def test_a_catalog_is_read_again_only_when_it_changes(shop):
    spec = read_bank(shop).slots["SL:topping"]
    add_values(shop, "SL:size", [Value("large")])
    assert read_bank(shop).slots["SL:topping"] is spec
    remove_values(shop, "SL:topping", ["olives"])
    add_values(shop, "SL:topping", [Value("olives", "OLI")])
    assert read_bank(shop).slots["SL:topping"].phrases["olives"] == "OLI"


def test_a_description_s_example_values_are_values_and_replace_only_each_other(shop):
    set_label(shop, "SL:topping", values=["bacon"])
    set_label(shop, "SL:topping", values=["ham", "olives"])
    assert phrases(shop) == ["ham", "capsicum", "peppers", "olives"]
    assert [phrases(shop, offset=at, limit=2) for at in (0, 2)] == [["ham", "capsicum"], ["peppers", "olives"]]
    assert (get_label(shop, "SL:topping").phrases, read_bank(shop).slots["SL:topping"].phrases["ham"]) == (4, "ham")
    remove_values(shop, "SL:topping", ["Ham", Value("olives")])
    assert (phrases(shop), get_label(shop, "SL:topping").values) == (["capsicum", "peppers"], ())


def test_values_are_searched_and_removed_by_phrase_or_canonical_value(shop):
    assert (phrases(shop, search="pep"), phrases(shop, search="%")) == (["capsicum", "peppers"], [])
    change = remove_values(shop, "SL:topping", ["PEP"])
    assert (change.summary, phrases(shop)) == ("Remove 2 phrases from SL:topping", ["olives"])
    assert change_edits(shop, change.id).items[0].before["canonical"] == "PEP"
    remove_values(shop, "SL:topping", None)
    assert phrases(shop) == []


def test_a_rename_carries_everything_and_its_undo_brings_it_back(shop):
    before = content(shop)
    names = {"SL:topping": "SL:on top", "IN:order": "IN:buy", "IN:chat": "IN:other"}
    changes = [rename_label(shop, old, new) for old, new in names.items()]
    assert not any(name[3:] in repr(content(shop)) for name in names)
    top = get_label(shop, "SL:on top")
    assert (top.closed, top.phrases, top.phrasings, get_label(shop, "IN:other").off_topic) == (True, 3, 1, True)
    for change in reversed(changes):
        undo(shop, change.id)
    assert content(shop) == before


def test_a_merge_joins_the_lists_and_the_label_that_stays_stays_open(shop):
    add_values(shop, "SL:extra", [Value("olives"), Value("ham")])
    rename_label(shop, "SL:topping", "SL:extra", merge=True)
    rename_label(shop, "IN:chat", "IN:order", merge=True)
    assert (get_label(shop, "SL:extra").phrases, get_label(shop, "SL:extra").closed) == (4, False)
    assert read_bank(shop).off_topic == ()


def test_the_slot_that_stays_keeps_its_type_and_pattern(shop):
    set_slot(shop, "SL:count", pattern=r"\d+")
    rename_label(shop, "SL:count", "SL:topping", merge=True)
    stays = get_label(shop, "SL:topping")
    assert (stays.type, stays.pattern, stays.closed) == ("text", "", True)


def test_a_label_goes_with_its_values_but_not_while_a_phrasing_uses_it(shop):
    with pytest.raises(Conflict, match="used by 1 phrasing"):
        remove_label(shop, "SL:count")
    (phrasing,) = list_phrasings(shop)
    replace_phrasing(shop, phrasing.id, "a pizza")
    with pytest.raises(StaleEdit):
        replace_phrasing(shop, phrasing.id, "a pie")
    add_values(shop, "SL:count", [Value("a dozen", "12")])
    remove_label(shop, "SL:count")
    assert [info.label for info in list_labels(shop)] == ["IN:chat", "IN:order", "SL:topping"]


def test_bad_input_stores_nothing(shop):
    before = content(shop)
    with pytest.raises(TemplateError, match="never closed"):
        add_phrasings(shop, "IN:order", ["fine", "(one|two"])
    with pytest.raises(PatternError):
        set_slot(shop, "SL:code", type="number", pattern="[a-")
    with pytest.raises(KnowledgeError, match="empty"):
        add_values(shop, "SL:topping", [Value("ham"), Value(" ")])
    with pytest.raises(WorkspaceError, match="is an intent"):
        add_values(shop, "IN:order", [Value("ham")])
    assert content(shop) == before


def test_it_all_travels_in_an_export(shop, tmp_path):
    add_values(shop, "SL:topping", [Value("peppers", "CHILLI")])
    set_slot(shop, "SL:code", pattern=r"[A-Z]{2}\d+")
    export(shop, tmp_path / "domain", format="domain")
    copy = Workspace.open(tmp_path / "copy")
    report = copy.import_files(tmp_path / "domain")
    assert (report.values, report.phrasings) == (4, 1)
    assert read_contents(copy._store) == read_contents(shop)
    assert copy.import_files(tmp_path / "domain").change is None


def test_a_renamed_slot_s_lookup_is_exported_under_its_new_name(store, tmp_path):
    (tmp_path / "in.yml").write_text(
        "nlu:\n- intent: go\n  examples: |\n    - to [Oslo](city)\n- lookup: city\n  examples: |\n    - Rome\n"
    )
    Workspace(store).import_files(tmp_path / "in.yml")
    rename_label(store, "SL:city", "SL:town")
    export(store, tmp_path / "out.yml")
    written = (tmp_path / "out.yml").read_text()
    assert ("lookup: town" in written, "Rome" in written, "city" in written) == (True, True, False)


def test_a_file_of_phrases_is_one_step(shop, tmp_path):
    (tmp_path / "more.txt").write_text("ham\tHAM\nolives\nbacon\n")
    report = import_reading(shop, read_values(tmp_path / "more.txt", "SL:topping"))
    assert (report.values, report.duplicates) == (2, 1)
    undo(shop, report.change.id)
    assert len(phrases(shop)) == 3


def test_upkeep_finds_what_lists_lack_and_say_twice(shop):
    said = {"ham": "train", "Ham": "train", "pepers": "train", "Olives": "train", "tuna": "test"}
    rows = [
        annotated(f"[IN:order [SL:count 2 ] {at} [SL:topping {one} ] ]", split=said[one]) for at, one in enumerate(said)
    ]
    add_examples(shop, rows)
    assert [(one.phrase, one.examples, one.near) for one in suggest_values(shop)] == [
        ("ham", 2, None),
        ("pepers", 1, "PEP"),
    ]
    assert [one.phrase for one in outside_closed_lists(shop)] == ["ham", "tuna"]
    add_values(shop, "SL:topping", [Value("peppers", "CHILLI"), Value("Capsicum", "PEP")])
    assert [[value.canonical for value in one.values] for one in shared_phrases(shop)] == [["CHILLI", "PEP"]]
    assert read_bank(shop).slots["SL:topping"].phrases["peppers"] == ""
