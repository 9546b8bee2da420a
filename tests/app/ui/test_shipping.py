"""The Abstaining and Ship pages; and users' text on every page."""

import io
import zipfile

from playwright.sync_api import expect

from raf_app.ui.navigation import PAGES
from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.evaluation.abstaining import set_off_topic
from raf_workspace.inbox.actions import add_utterances
from raf_workspace.maps.drawing import draw_map
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from raf_workspace.storage.settings import parser_settings, set_parser_settings
from raf_workspace.storage.store import Store
from tests.faults import error_finding, save_findings

MARKUP = "<u>u</u> **b** $x$ :red[r] ![i](y)"


def test_choose_a_threshold_download_a_package_and_erase_a_text(serve, trained_store, tmp_path):
    app = serve(trained_store.folder, "abstaining").see("held-out examples").idle()
    app.page.get_by_role("slider").focus()
    app.page.keyboard.press("End")
    app.see("only exact matches are sure").idle().click("Use this precision").see("at a precision of 100.0%")
    app.click("Requests that are not yours").see("of 18 eval examples").idle()
    app.page.get_by_role("slider").focus()
    app.page.keyboard.press("End")
    app.idle().click("Use this threshold").see("now use a threshold of 25.0%")
    assert parser_settings(trained_store).threshold == 0.25

    delete_examples(trained_store, list_examples(trained_store, ExampleFilter(split="train"))[:1])
    app.go("Ship").see("a threshold of 25.0%").see("Packaging will train again first")
    app.click("Package").see("parses 100.0% of a sample").see("trained again first, as Run 2")
    zipfile.ZipFile(io.BytesIO(app.download("Download"))).extractall(tmp_path)
    assert Parser.load(tmp_path / "model").precision == 1
    assert Parser.load(tmp_path / "model").parse("drive to Rome", abstain=False).frame.label == "IN:GET_DIRECTIONS"
    app.main.get_by_text("words of your train examples").click()
    expect(app.see("As hashes").main).to_contain_text("grandma")
    app.main.get_by_text("int8 weights").click()
    expect(app.see("Package again to download").main.get_by_role("button", name="Download")).to_have_count(0)

    app.follow("data", view="erase").fill("Text to erase", "Grandma").see("ring grandma")
    app.click("Erase for good…").see("also deletes Run 2 and Run 1")
    app.click("Erase it").see("Erased", app.notice)
    expect(app.page.get_by_label("Text to erase")).to_have_value("")
    assert b"grandma" not in trained_store.database.read_bytes()


def test_markup_shows_as_typed_on_every_page(serve, tmp_path, tiny_encoder):
    store, intent, slot = Store.open(tmp_path), f"IN:{MARKUP}", f"SL:{MARKUP}"
    frame = Frame(intent, (Frame(slot, (), 0, len(MARKUP)),))
    rows = [make_example(f"{MARKUP} {n}", frame, split="train" if n else "eval", domain=MARKUP) for n in range(8)]
    add_examples(store, [*rows, make_example(f"{MARKUP} 9", Frame(intent), split="eval", domain=MARKUP)])
    add_utterances(store, {f"{MARKUP} waiting": 1})
    set_label(store, slot, description=MARKUP)
    train(store, TrainOptions(encoder=str(tiny_encoder), settings={"epochs": 5}, name=MARKUP))
    draw_map(store)
    save_findings(store, error_finding(list_examples(store)[0], "[IN:OTHER ]"))
    set_off_topic(store, [MARKUP])
    set_parser_settings(store, threshold=0)

    app = serve(store.folder)
    places = {"scenario": {"scenario": frame.scenario}, "label": {"label": slot}, "playground": {"text": MARKUP}}
    places["abstaining"] = {"view": "declining"}
    for page in PAGES:
        app.follow(page.name, **places.get(page.name, {}))
        expect(app.page).to_have_title(f"{page.title} · RAF Workbench")
        app.idle().see("Latest jobs" if page.name == "upkeep" else MARKUP, app.main)
        assert not app.page.locator("u, .katex, img[src=y]").count(), page.name
        assert not app.page.locator("strong:text-is('b'), span:text-is('r')[style*=color]").count(), page.name
