"""Scenarios and labels."""

import pytest

from raf_core.data.notation import read_scenario
from raf_core.errors import NotationError
from raf_workspace.data.descriptions import export_descriptions, import_descriptions
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import (
    get_label,
    list_labels,
    match_labels,
    remove_label,
    rename_label,
    set_label,
    typed_label,
)
from raf_workspace.data.scenarios import add_scenarios, find_scenarios, get_scenario, remove_scenario
from raf_workspace.errors import Conflict, NotFound, StaleEdit, WorkspaceError
from raf_workspace.status import status
from raf_workspace.storage.history import undo
from tests.workspace.contents import annotated, assert_counts_are_true, content


def names(page):
    return [info.scenario for info in page.items]


def test_the_bank_is_what_was_authored_or_has_a_train_example(store):
    add_examples(store, [annotated("[IN:A a ]"), annotated("[IN:B b ]", split="test")])
    add_scenarios(store, ["[IN:C[SL:X]]"], "other")
    assert {info.scenario: info.in_bank for info in find_scenarios(store).items} == {
        "[IN:A ]": True,
        "[IN:B ]": False,
        "[IN:C [SL:X ] ]": True,
    }
    counts = status(store)
    assert (counts.scenarios, counts.bank, counts.domains) == (3, 2, {"default": 2, "other": 0})
    assert add_scenarios(store, ["[IN:C [SL:X ] ]"], "other") is None


def test_a_malformed_scenario_stops_the_step(store):
    with pytest.raises(NotationError):
        add_scenarios(store, ["[IN:A ]", "[IN:B [SL:X ]"])
    assert find_scenarios(store).total == 0


def test_a_scenario_is_removed_only_once_no_example_uses_it(store):
    add_scenarios(store, ["[IN:A ]"])
    add_examples(store, [annotated("[IN:A a ]", split="eval")])
    with pytest.raises(Conflict, match="used by 1 example"):
        remove_scenario(store, "[IN:A ]")
    delete_examples(store, list_examples(store))
    remove_scenario(store, "[IN:A ]")
    with pytest.raises(NotFound):
        get_scenario(store, "[IN:A ]")
    assert list_labels(store) == []


def test_scenarios_are_searched_ordered_and_grouped_by_family(store):
    xy, yx, other = "[IN:A [SL:X ] [SL:Y ] ]", "[IN:A [SL:Y ] [SL:X ] ]", "[IN:B_C ]"
    add_examples(store, [annotated(f"[IN:A [SL:X x{i} ] [SL:Y y ] ]") for i in range(3)])
    add_examples(store, [annotated(f"[IN:A [SL:Y y{i} ] [SL:X x ] ]") for i in range(2)])
    add_examples(store, [annotated(f"[IN:B_C b{i} ]", domain="b") for i in range(4)])
    assert names(find_scenarios(store)) == [other, xy, yx]
    assert names(find_scenarios(store, order="fewest", offset=1, limit=1)) == [xy]
    assert names(find_scenarios(store, order="family")) == names(find_scenarios(store, order="name")) == [xy, yx, other]
    assert names(find_scenarios(store, family=get_scenario(store, yx).family)) == [xy, yx]
    assert names(find_scenarios(store, search="_")) == names(find_scenarios(store, domain="b")) == [other]
    assert find_scenarios(store, search="sl:y in:a").total == find_scenarios(store, label="SL:X").total == 2


def test_a_label_can_exist_before_any_use(filled):
    set_label(filled, "SL:MOOD", description=" how they feel ", values=["glad", " glad", "", "sad"])
    info = get_label(filled, "SL:MOOD")
    assert (info.description, info.automatic, info.values, info.examples) == (
        "how they feel",
        "mood",
        ("glad", "sad"),
        0,
    )
    assert [info.label for info in list_labels(filled, domain="weather", search="FEEL")] == ["SL:MOOD"]
    assert "SL:CONTACT" not in [info.label for info in list_labels(filled, domain="weather")]
    remove_label(filled, "SL:MOOD")
    with pytest.raises(Conflict, match="used by"):
        remove_label(filled, "SL:CONTACT")
    with pytest.raises(NotFound, match="Did you mean SL:CONTACT"):
        get_label(filled, "SL:contct")


def test_a_stale_or_unstorable_description_is_refused(filled):
    opened = get_label(filled, "IN:CALL")
    set_label(filled, "IN:CALL", description="phone someone", version=opened.version)
    with pytest.raises(StaleEdit):
        set_label(filled, "IN:CALL", description="ring", version=opened.version)
    with pytest.raises(WorkspaceError, match="description of IN:CALL"):
        set_label(filled, "IN:CALL", description="broken \ud800")
    assert get_label(filled, "IN:CALL").description == "phone someone"


def test_renaming_rewrites_frames_scenarios_and_descriptions_in_one_step(filled):
    add_scenarios(filled, ["[IN:TEXT [SL:CONTACT ] ]"])
    set_label(filled, "SL:CONTACT", description="a person")
    before, uses = content(filled), get_label(filled, "SL:CONTACT").examples
    change = rename_label(filled, "SL:CONTACT", "SL:who is it")
    info = get_label(filled, "SL:who is it")
    assert (info.examples, info.description, info.authored) == (uses, "a person", 1)
    assert "SL:CONTACT" not in repr(content(filled))
    assert_counts_are_true(filled)
    undo(filled, change.id)
    assert content(filled) == before


def test_merging_must_be_asked_for_and_folds_equal_examples(store):
    add_examples(store, [annotated("[IN:A to [SL:CITY Oslo ] ]"), annotated("[IN:A to [SL:TOWN Oslo ] ]")])
    set_label(store, "SL:TOWN", description="a town", values=["Bath"])
    set_label(store, "SL:CITY", values=["Rome"])
    with pytest.raises(Conflict, match="Merge"):
        rename_label(store, "SL:TOWN", "SL:CITY")
    with pytest.raises(WorkspaceError, match="intent and a slot"):
        rename_label(store, "SL:TOWN", "IN:TOWN")
    rename_label(store, "SL:TOWN", "SL:CITY", merge=True)
    assert [row.count for row in list_examples(store)] == [2]
    assert (get_label(store, "SL:CITY").description, get_label(store, "SL:CITY").values) == ("a town", ("Rome", "Bath"))


@pytest.mark.parametrize(
    ("typed", "label"),
    [("Greet", "IN:greet"), (" in:foo", "IN:foo"), ("IN: GREET", "IN:greet"), ("Bye", "IN:Bye"), ("bye", "IN:bye")],
)
def test_a_typed_name_is_the_known_label_that_differs_only_in_case(typed, label):
    assert typed_label(typed, "IN:", ["IN:greet", "IN:bye", "IN:Bye", "SL:foo"]) == label


def test_spaces_underscores_and_hyphens_make_no_new_label(store):
    add_scenarios(store, ["[IN:GET_WEATHER [SL:dateTime ] ]"])
    assert add_scenarios(store, [r"[IN:get\ weather [SL:date-time ] ]"]) is None
    assert typed_label("a b", "IN:", ["IN:A_B", "IN:A b"]) == "IN:A b"


def test_typed_frames_follow_the_same_rule():
    typed = read_scenario("[IN:Greet [SL:in ] [SL:Name ] [SL:name ] ]")
    assert match_labels(typed, ["IN:greet"]).scenario == "[IN:greet [SL:in ] [SL:Name ] [SL:Name ] ]"
    with pytest.raises(WorkspaceError, match="names a slot, but an intent is needed"):
        typed_label("sl:name", "IN:", [])


def test_descriptions_go_out_and_back_as_csv(filled):
    change = set_label(filled, "SL:LOCATION", description='=a "place", or\ntwo', values=["a|b", "Oslo"])
    wanted, sheet = list_labels(filled), export_descriptions(filled)
    assert all(info.label in sheet for info in wanted)
    assert import_descriptions(filled, sheet.encode()) is None
    undo(filled, change.id)
    import_descriptions(filled, sheet.encode())
    assert [(i.description, i.values) for i in list_labels(filled)] == [(i.description, i.values) for i in wanted]
    with pytest.raises(WorkspaceError, match="holds examples"):
        import_descriptions(filled, b"text,intent\nhello,greet\n")
