"""Building scenarios, and describing, renaming and merging their labels."""

from playwright.sync_api import expect

from raf_workspace.data.edits import add_examples
from raf_workspace.data.labels import get_label, list_labels, set_label
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.storage.store import Store


def scenarios(store):
    return {info.scenario for info in find_scenarios(store).items}


def test_the_builder_nests_and_expands(serve, tmp_path):
    app = serve(tmp_path, "scenarios")
    store = Store.open(tmp_path)
    app.see("No scenarios yet").click("Build the first scenario")
    app.choose("Intent", "GO").choose("Add a slot", "TO").click("Nest an intent")
    app.choose("Nested intent", "HOME").choose("Add a nested slot", "OWNER").choose("Add a slot", "WHEN")
    app.page.get_by_text("Optional", exact=True).last.click()
    app.see("2 scenarios, 2 new").page.get_by_text("Slots may come in any order").click()
    app.see("3 scenarios, 3 new").choose("Domain", "travel")
    assert not scenarios(store)

    app.click("Add 3 scenarios").see("Added 3 scenarios", app.notice)
    home = "[SL:TO [IN:HOME [SL:OWNER ] ] ]"
    orders = {f"[IN:GO {home} [SL:WHEN ] ]", f"[IN:GO [SL:WHEN ] {home} ]"}
    assert scenarios(store) == {f"[IN:GO {home} ]", *orders}
    assert {info.domains for info in find_scenarios(store).items} == {("travel",)}
    expect(app.main.locator(".raf-variant")).to_have_count(1)

    app.click("Remove this scenario", app.main.locator("tbody tr").filter(has_not_text="WHEN")).see("2 scenarios")
    assert scenarios(store) == orders

    app.follow("scenarios", view="new").choose("Intent", "g o")
    expect(app.main.locator(".raf-row .raf-intent")).to_have_text("GO")


def test_labels_are_described_and_merged(serve, tmp_path, small_examples):
    store = Store.open(tmp_path / "workspace")
    add_examples(store, small_examples)
    app = serve(store.folder, "scenarios", view="labels")

    set_label(store, "SL:CONTACT", description="theirs")
    app.fill("Description of CONTACT", "a person").see("Yours was not saved: a person")
    assert get_label(store, "SL:CONTACT").description == "theirs"
    app.click("Save mine").see("Described SL:CONTACT", app.notice)
    assert get_label(store, "SL:CONTACT").description == "a person"

    with app.click("CSV").page.expect_download() as download:
        app.click("Download descriptions")
    assert download.value.suggested_filename == "descriptions.csv"
    sheet = download.value.path().read_bytes()
    (tmp_path / "edited.csv").write_bytes(sheet.replace(b"a person", b"someone known"))
    app.upload(tmp_path / "edited.csv").click("Import them")
    expect(app.page.get_by_label("Description of CONTACT")).to_have_value("someone known")

    # A refusal inside a popover keeps what was typed, and an outcome elsewhere closes it.
    popover = app.page.get_by_test_id("stPopoverBody")
    app.click("New label").page.get_by_label("Description", exact=True).fill("a forecast")
    app.fill("Name", "get weather").see("There is already a label IN:GET_WEATHER", popover)
    app.fill("Name", "GET_FORECAST").see("Added the label", app.notice)
    expect(popover).to_have_count(0)
    expect(app.main.get_by_text("Yours was not saved")).to_have_count(0)
    assert get_label(store, "IN:GET_FORECAST").description == "a forecast"

    app.click("LOCATION").see("Commonest values").see("Oslo")
    before = scenarios(store)
    app.click("Rename or merge").choose("Merge into", "DESTINATION").click("Merge")
    expect(app.page.locator("h1")).to_have_text("DESTINATION")
    assert "SL:LOCATION" not in {info.label for info in list_labels(store)}
    app.click("Undo", app.notice)
    expect(app.page.locator("h1")).to_have_text("LOCATION")
    assert scenarios(store) == before
