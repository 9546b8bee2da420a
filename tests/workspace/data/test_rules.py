"""Rules, ranges, preferences and the locale are content like any other, and no template is left without its rules."""

import pytest

from raf_core.data.rules import wordings
from raf_core.data.slots import SlotSpec
from raf_core.errors import KnowledgeError
from raf_core.formats.reading import read_paths
from raf_workspace.data.bank import read_bank
from raf_workspace.data.contents import read_contents
from raf_workspace.data.labels import get_label, remove_label, rename_label
from raf_workspace.data.locales import set_locale
from raf_workspace.data.phrasings import add_phrasings, list_phrasings, remove_phrasings
from raf_workspace.data.rules import Rule, list_rules, remove_rules, set_rule
from raf_workspace.data.transfer import ImportRefused, export, import_reading, preview_import
from raf_workspace.data.values import set_slot
from raf_workspace.errors import Conflict, StaleEdit
from raf_workspace.live.parser import live_inputs
from raf_workspace.storage.history import undo
from raf_workspace.storage.store import Store
from raf_workspace.sync.syncing import sync
from raf_workspace.upkeep.erasing import erase
from tests.workspace.contents import content


@pytest.fixture
def home(store):
    set_rule(store, "where", "in the {@rooms:area}")
    set_rule(store, "<heat>", "(heat|warm) [it] [<where>] <mode=heat>")
    add_phrasings(store, "IN:heat", ["<heat> to {degrees}"])
    set_slot(store, "SL:degrees", type="number", min=-5, max=30.5)
    set_slot(store, "SL:day", type="datetime", prefer="past")
    set_locale(store, "en_gb")
    return store


@pytest.fixture
def files(tmp_path):
    def read(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return read_paths(tmp_path / f"{name}.csv" for name in tables)

    return read


def test_the_bank_has_them_today_and_at_any_revision_and_each_changes_the_live_parser(home):
    revision, bank, digests = home.revision(), read_bank(home), [live_inputs(home).content]
    assert bank.slots == {
        "SL:day": SlotSpec("datetime", prefer="past"),
        "SL:degrees": SlotSpec("number", min=-5, max=30.5),
    }
    assert (list(bank.rules), bank.locale) == (["heat", "where"], "en-GB")
    for edit in (
        lambda: set_rule(home, "where", "at {area}"),
        lambda: set_slot(home, "SL:degrees", max=""),
        lambda: set_slot(home, "SL:day", prefer="future"),
        lambda: set_locale(home, "de"),
    ):
        edit()
        digests.append(live_inputs(home).content)
    assert len(set(digests)) == 5
    assert read_bank(home, snapshot=(revision, [])) == bank
    for _ in range(4):
        undo(home)
    assert live_inputs(home).content == digests[0]


def test_no_edit_or_undo_leaves_a_template_without_its_rule(home):
    before = content(home)
    for edit, problem in (
        (lambda: add_phrasings(home, "IN:heat", ["<cool> it"]), "<cool>, which is not defined"),
        (lambda: set_rule(home, "where", "[<heat>] here"), "using itself"),
        (lambda: remove_rules(home, ["where"]), "used by 1 rule, such as .* of <heat>"),
        (lambda: remove_rules(home, ["where", "heat"]), "used by 1 phrasing, such as .* of IN:heat"),
        (lambda: set_rule(home, "skip_words", "please|<where>"), "only words"),
    ):
        with pytest.raises(KnowledgeError, match=problem):
            edit()
    with pytest.raises(Conflict, match=r"Change 2 cannot be undone\. The rule <heat> is used"):
        undo(home, "2")
    assert content(home) == before
    removal = remove_phrasings(home, [one.id for one in list_phrasings(home)])
    remove_rules(home, ["where", "heat"])
    with pytest.raises(Conflict, match="<heat>, which is not defined"):
        undo(home, removal.id)


def test_a_rule_is_not_written_over_by_one_who_has_not_seen_it(home):
    for was in ("", "at {area}"):
        with pytest.raises(StaleEdit):
            set_rule(home, "where", "inside", was=was)
    set_rule(home, "where", "inside {Area}", was="in the {@rooms:area}")
    assert list_rules(home)[1] == Rule("where", "inside {area}", 1)


def test_implied_and_listing_slots_count_as_used_and_follow_renames_inside_rules(home):
    before = content(home)
    for slot in ("SL:rooms", "SL:mode"):
        with pytest.raises(Conflict, match="used by 1 rule"):
            remove_label(home, slot)
    for old, new in (("rooms", "places"), ("mode", "area"), ("degrees", "level")):
        rename_label(home, f"SL:{old}", f"SL:{new}", merge=True)
    assert read_bank(home).rules == {"heat": "(heat|warm) [it] [<where>] <area=heat>", "where": "in the {@places:area}"}
    assert get_label(home, "SL:level").max == 30.5
    for _ in range(3):
        undo(home)
    assert content(home) == before


@pytest.mark.parametrize(
    ("slot", "settings", "problem"),
    [
        ("SL:degrees", {"min": 31}, "above the maximum"),
        ("SL:degrees", {"max": float("nan")}, "cannot be a bound"),
        ("SL:degrees", {"max": "1.500"}, r"Write 1500 or 1\.5"),
        ("SL:degrees", {"prefer": "past"}, "A number slot cannot prefer"),
        ("SL:day", {"min": 0}, "A datetime slot cannot have a minimum"),
        ("SL:day", {"prefer": "soon"}, "Choose from"),
        ("SL:note", {"type": "free-text", "closed": True}, "cannot be closed"),
    ],
)
def test_settings_that_make_no_sense_are_refused(home, slot, settings, problem):
    with pytest.raises(KnowledgeError, match=problem):
        set_slot(home, slot, **settings)


def test_a_new_type_drops_the_settings_that_do_not_go_with_it(home):
    assert (
        set_slot(home, "SL:degrees", type="money", min=0).summary == "Give SL:degrees the type money and the minimum 0"
    )
    assert set_slot(home, "SL:degrees", type="boolean").summary.endswith("boolean, no minimum and no maximum")


def test_a_whole_domain_keeps_them_and_other_formats_say_what_they_lose(home, tmp_path):
    assert not export(home, tmp_path / "all.zip").losses
    other, reading = Store.open(tmp_path / "other"), read_paths([tmp_path / "all.zip"])
    report = import_reading(other, reading)
    assert (report.rules, report.locale) == (2, "en-GB")
    assert read_contents(other) == read_contents(home)
    assert import_reading(other, reading).change is None
    (loss,) = export(home, tmp_path / "all.jsonl").losses
    assert all(part in loss for part in ("1 range", "1 preference", "2 rules", "1 locale"))


def test_an_import_replaces_rules_but_adds_skip_words_up_and_keeps_the_locale(home, files):
    set_rule(home, "skip_words", "please|(can|could) you")
    reading = files(
        a="rule,template\nwhere,at {area}\nskip_words,please|thanks\n",
        b="rule,template\nskip_words,for me\n",
        c="Exported by hand\nversion,2\nsetting,value\nlocale,fr\n",
        d="slot,type,min\ndegrees,number,40\n",
    )
    said = " ".join(note.reason for note in import_reading(home, reading).notes)
    assert "replaces 1 rule that the workspace had: <where>" in said
    assert "keeps its own, en-GB" in said
    bank = read_bank(home)
    assert wordings("<skip_words>", bank.rules, 9) == ["please", "can you", "could you", "thanks", "for me"]
    assert (bank.rules["where"], bank.slots["SL:degrees"]) == ("at {area}", SlotSpec("number", min=40))
    assert import_reading(home, reading).change is None


def test_an_imported_template_that_lacks_its_rule_is_an_invalid_row(home, files):
    reading = files(a="intent,template\nheat,<heat> now\ncool,<cool> now\n", b="rule,template\ncool,<chill> it\n")
    assert len(preview_import(home, reading).rejected) == 2
    with pytest.raises(ImportRefused, match="<chill>, which is not defined"):
        import_reading(home, reading)
    assert import_reading(home, reading, skip_invalid=True).phrasings == 1
    with pytest.raises(KnowledgeError, match="using itself"):
        preview_import(home, files(a="rule,template\nwhere,<heat>\n"))


GERMAN = "intent,template\nlicht,(schalte|mach) [bitte] das Licht in der {raum} (an|ein)\n"


def test_the_first_import_sets_the_locale_by_its_language(store, files):
    report = import_reading(store, files(a=GERMAN))
    assert (report.locale, read_bank(store).locale) == ("de", "de")
    assert "look like German" in report.notes[0].reason
    assert (
        import_reading(store, files(a="text,intent\nenciende las luces de la cocina por favor,licht\n")).locale is None
    )


def test_an_english_workspace_keeps_its_locale(store, files):
    titles = "text,intent\nplay [Die schöne Müllerin und der fröhliche Wanderer](song),play\nskip track,skip\n"
    mixed = "text\nमुझे आज मौसम के बारे में बताइए कि बारिश होगी\nrefund not received\norder delayed again\n"
    assert preview_import(store, files(a=mixed)).locale is None
    assert import_reading(store, files(a=titles)).locale is None
    report = import_reading(store, files(a=GERMAN))
    assert (report.locale, read_bank(store).locale) == (None, "en-US")
    assert "stays en-US" in report.notes[0].reason


@pytest.mark.parametrize(
    ("template", "left"),
    [
        ("(Anna|Bob|aunt anna) [{room}]", "(Bob) [{room}]"),
        ("anna|Anna B|Bob|Anna C|Cy", "Bob|Cy"),
        ("call [Anna] now", "call […] now"),
        ("<who=Anna> her", "…"),
    ],
)
def test_an_erased_text_leaves_its_rule_for_those_that_use_it(store, tmp_path, template, left):
    set_rule(store, "who", template)
    add_phrasings(store, "IN:call", ["ring <who>"])
    sync(store, tmp_path / "folder")
    assert [found.kind for found in erase(store, "anna").found] == ["rule"]
    sync(store, tmp_path / "folder")
    assert read_bank(store).rules == {"who": left}
    assert not any(b"nna" in path.read_bytes() for path in (store.database, *tmp_path.glob("folder/**/*.jsonl")))
