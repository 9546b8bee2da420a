"""The pages for what authors know: values, types, patterns, phrasings and rules."""

import re

from playwright.sync_api import expect

from raf_core.data.slots import SlotSpec
from raf_workspace.data.bank import read_bank
from raf_workspace.data.encoders import encoder_size
from raf_workspace.data.examples import count_examples
from raf_workspace.data.labels import get_label
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.data.rules import set_rule
from raf_workspace.data.values import Value, add_values, find_values, set_slot


def row(app, text):
    return app.main.locator(".raf-row", has_text=text).first


def test_a_slots_values(serve, filled, tmp_path):
    store, slot = filled, "SL:LOCATION"
    app = serve(store.folder, "label", label=slot, view="values")

    def listed(search=""):
        return {(value.phrase, value.canonical) for value in find_values(store, slot, search=search).items}

    app.page.get_by_label("Phrases, one a line").fill("<b>big</b> apple\nNYC")
    app.fill("They mean", "New York").see("Added 2 phrases", app.notice)
    app.click("Add", row(app, "Oslo")).see("Values (3)")
    assert listed() == {("<b>big</b> apple", "New York"), ("NYC", "New York"), ("Oslo", "Oslo")}

    (tmp_path / "towns.txt").write_text("nyc\tNew York City\n" + "".join(f"town {n}\tT{n}\n" for n in range(50)))
    (tmp_path / "bare.csv").write_text("OSL,Oslo,Christiania\nROM,Rome,Roma\n")
    app.click("Import").upload(tmp_path / "bare.csv").see("not clear which column holds the phrases")
    app.choose("Value column", "1").see("New phrases").choose("Phrase column", "2").see("New phrases")
    app.choose("Synonyms column", "3").see("'2' and '3'").idle().see("Christiania", app.main.locator(".raf-table").last)
    app.upload(tmp_path / "towns.txt").see("town 3").idle().click("Import the phrases").see("Values (54)")
    app.see("1–20 of 54").click("Keep “New York”").see("Values (53)")
    assert listed("nyc") == {("NYC", "New York")}
    app.fill("Search", "T49").click("Remove this phrase").see("Removed “town 49”", app.notice)
    app.click("Undo", app.notice).see("Values (53)")

    app.fill("Pattern", "[A-Z]{2}(").see("not a usable regular expression")
    assert get_label(store, slot).pattern == ""
    set_slot(store, slot, pattern="theirs")
    app.fill("Pattern", r"[A-Z]{2}\d").see("changed elsewhere", app.notice)
    app.fill("Pattern", r"[A-Z]{2}\d").choose("Type", "Number").page.get_by_text("Closed", exact=True).click()
    app.see("Outside the closed list")
    info = get_label(store, slot)
    assert (info.type, info.closed, info.pattern) == ("number", True, r"[A-Z]{2}\d")

    app.go("History").see(r"pattern [A-Z]{2}\d").see("→ T49")
    app.page.set_viewport_size({"width": 390, "height": 800})
    for page, params in [
        ("history", {}),
        ("label", {"label": slot, "view": "values"}),
        ("data", {"edit": "1"}),
        ("scenarios", {"view": "labels"}),
        ("scenarios", {"view": "new", "scenario": "[IN:A [SL:B [IN:C [SL:D ] ] ] ]"}),
    ]:
        assert not app.follow(page, **params).spills()


def test_an_intents_phrasings(serve, filled):
    store, intent = filled, "IN:GET_WEATHER"
    add_values(store, "SL:LOCATION", [Value("Tromsø")])
    app = serve(store.folder, "label", label=intent)
    app.page.get_by_text("Off-topic: the parser").click()
    app.see("as off-topic", app.notice)
    assert get_label(store, intent).off_topic
    app.click("Undo", app.notice).click("Phrasings")

    box = app.page.get_by_label("Template")
    box.fill("(rain|snow in {location}")
    expect(app.see("is never closed").main.locator("mark")).to_have_text("(")
    app.click("Add the phrasing").see("is never closed", app.notice)
    assert not list_phrasings(store)
    box.fill("(rain|snow) in {location}")
    expect(app.main.locator(".raf-expansions")).to_contain_text(re.compile(r"snow in (Tromsø|Rome|Oslo|Lima|Perth)"))
    box.fill("(rain|snow|fog) in {location}")
    box.press("Enter")  # Before the preview has caught up.
    app.see("Phrasings (1)")
    expect(box).to_have_value("")
    expect(box).to_be_focused()

    app.click("Edit", row(app, "rain"))
    expect(box).to_have_value("(rain|snow|fog) in {LOCATION}")
    box.fill("hail in {LOCATION}")
    expect(app.main.locator(".raf-expansions")).to_contain_text("hail in ")
    app.idle().click("Save the phrasing").see("Edited a phrasing", app.notice)
    assert [one.template for one in list_phrasings(store)] == ["hail in {LOCATION}"]
    assert count_examples(store) == 90
    app.click("Remove", row(app, "hail")).go("History").see("hail in {LOCATION}").see("off-topic")
    assert not list_phrasings(store)


def test_rules_implied_values_ranges_and_the_locale(serve, filled):
    store, intent = filled, "IN:GET_WEATHER"
    app = serve(store.folder, "scenarios", view="rules").see("no rules yet")
    app.page.get_by_label("Name").fill("where")
    app.page.get_by_label("Template").fill("<where> else")
    app.see("ends up using itself").fill("Template", "in {location}").see("Added the rule <where>", app.notice)
    app.click("Edit", row(app, "where"))
    set_rule(store, "where", "near {LOCATION}")
    app.fill("Template", "(in|at) {location}").see("changed or removed elsewhere", app.notice)
    app.click("Save the rule").see("Edited the rule", app.notice)

    app.follow("label", label=intent, view="phrasings").choose("Implied values", "wet = true")
    app.page.keyboard.press("Escape")
    app.page.get_by_label("Template").fill("rain <where>")
    app.see("1 new slot").idle().click("Add the phrasing").see("wet = true", row(app, "rain"))
    app.click("Edit", row(app, "rain")).fill("Template", "hail <where>").see("Edited a phrasing", app.notice)
    assert [one.template for one in list_phrasings(store)] == ["hail <where> <wet=true>"]
    app.click("<where>").see("used by 1 template").click("Remove", row(app, "where")).see("is used by", app.notice)

    app.follow("label", label="SL:wet", view="values").choose("Type", "Money").fill("Maximum", "5")
    app.fill("Minimum", "6").see("above the maximum", app.notice)
    expect(app.page.get_by_label("Minimum")).to_have_value("")
    app.click("en-US").choose("Language and country", "de-AT").see("04.03.26")
    app.see("paraphrase-multilingual-mpnet").main.get_by_text("More accurate, slower").click()
    app.see("now the accurate one", app.notice)
    assert encoder_size(store) == "accurate"
    bank = read_bank(store)
    assert (bank.slots["SL:wet"], bank.locale) == (SlotSpec("money", max=5), "de-AT")
    app.go("History").see("at most 5").see("(in|at) {LOCATION}")
