"""A day's work in one tab: import, author, train, look at the map, and parse."""

from playwright.sync_api import expect

from raf_core.formats.contents import Contents
from raf_core.formats.writing import write_path
from raf_workspace.data.examples import list_examples
from raf_workspace.runs.parsing import run_bank
from raf_workspace.runs.records import get_run
from raf_workspace.storage.store import Store
from tests.app.ui.editor import Editor
from tests.app.ui.lasso import lasso, listed


def test_from_a_file_to_a_parse(serve, tmp_path, small_examples, tiny_encoder):
    write_path(tmp_path / "requests.jsonl", Contents(list(small_examples)))
    app = serve(tmp_path / "workspace")
    store = Store.open(tmp_path / "workspace")

    app.see("This workspace is empty").click("Import files").upload(tmp_path / "requests.jsonl").see("New labels")
    assert not list_examples(store)
    app.click("Import 90 examples").see("Imported requests.jsonl", app.notice)
    assert len(list_examples(store)) == 90

    app.go("Scenarios").see("6 scenarios").click("Build a scenario")
    app.choose("Intent", "GET_SUNSET").choose("Add a slot", "LOCATION").click("Add 1 scenario").see("no examples")
    app.click("Intents and slots").fill("Description of GET_SUNSET", "ask when the sun goes down")
    app.see("Described IN:GET_SUNSET", app.notice)

    app.go("Train").page.get_by_text("Advanced options").click()
    app.fill("Encoder", str(tiny_encoder)).fill("Settings", "epochs=15").click("Train")
    app.see("Finished").see("Training loss").see("On eval rows")
    bank = run_bank(get_run(store))
    assert "[IN:GET_SUNSET [SL:LOCATION ] ]" in bank.scenarios
    assert bank.describe("IN:GET_SUNSET") == "ask when the sun goes down"

    app.click("See the map")
    inside = lasso(app)
    assert 1 < len(inside) < 90
    assert listed(app) == inside
    texts = {example.id: example.text for example in list_examples(store)}
    shown = app.page.locator(".st-key-raf-selected .raf-row").first
    assert shown.locator(".raf-utterance").first.text_content() == texts[shown.get_attribute("data-id")]

    app.go("Playground").fill("Utterance", "will it rain in Cairo").see("runners-up")
    answer = app.page.locator(".st-key-raf-answer")
    expect(answer.locator(".raf-intent")).to_have_text("GET_WEATHER")
    expect(answer.locator(".raf-span")).to_have_text("Cairo")
    assert app.main.locator("tbody tr").count() > 1

    app.click("Save as an example")
    editor = Editor(app.page).shows("[IN:GET_WEATHER will it rain in [SL:LOCATION Cairo ] ]")
    editor.text.fill("so will it rain in Cairo")
    editor.click("Save")
    app.see("so will it rain in Cairo", app.notice).idle().fill("Utterance", "so will it rain in Cairo")
    saved = list_examples(store)[-1]
    assert (saved.domain, saved.gold.leaves()[0].text_in(saved.text)) == ("weather", "Cairo")
    app.see("matches an example").see(f"example {saved.id}")
