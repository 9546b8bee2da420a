"""No figure or file outlives what it was made from; and the Runs and Upkeep pages."""

import io
import json
import zipfile
from dataclasses import replace

from playwright.sync_api import expect

from raf_core.data.frames import relabel
from raf_workspace.data.edits import add_example, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, list_examples
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.scoring import evaluate
from raf_workspace.jobs.running import run_here
from raf_workspace.runs.records import get_run, rename_run
from raf_workspace.runs.training import train
from raf_workspace.storage import locks
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.settings import set_parser_settings
from tests.workspace.contents import annotated

EVAL = ExampleFilter(split="eval")
PHONE = {"width": 390, "height": 844}


def packaged(app):
    with zipfile.ZipFile(io.BytesIO(app.download("Download"))) as archive:
        return json.loads(archive.read("model/parser.json"))["config"], archive.read("model/README.md").decode()


def row(app, title):
    return app.main.locator("tbody tr", has=app.page.locator("b", has_text=title))


def test_ship_offers_only_a_current_package_with_current_scores(serve, trained):
    # Without its train rows the scenario leaves the bank, but the parser can still compose it unless it is strict.
    composed = add_example(trained, annotated("[IN:CALL ring [SL:CONTACT mum ] ]", split="eval", domain="errands"))
    pin_examples(trained, [composed.id])
    run_here(trained, "package", {"run": None, "int8": False})
    app = serve(trained.folder, "ship").see("parses 100.0% of a sample")
    download = app.main.get_by_role("button", name="Download")

    busy_worker = locks.take(trained, "worker-main")
    app.click("Package").click("Cancel").see("Packaging was cancelled")
    assert packaged(app)[0]["strict"] is False

    set_parser_settings(trained, threshold=0.1)
    app.open("ship").see("is out of date")
    expect(download).to_have_count(0)
    set_parser_settings(trained, threshold=0.02)
    app.open("ship").see("parses 100.0% of a sample")

    app.page.get_by_text("Keep to the bank").click()
    app.see("is out of date")
    expect(download).to_have_count(0)
    busy_worker.release()
    app.see("gets 1 pinned example wrong").idle()
    strict = f"{evaluate(trained).scores.rate('exact_match_served'):.1%}"
    app.see(strict, app.main).see("on 19 eval examples").click("Package").see("of a sample")
    config, card = packaged(app)
    assert (config["strict"], f"| {strict} |" in card, "passes 0 of 1" in card) == (True, True, True)


def test_every_page_gives_one_figure_and_counts_alike(serve, trained):
    first, second = list_examples(trained, EVAL)[:2]
    wrong = relabel(first.frame, {"IN:GET_WEATHER": "IN:CALL"})
    update_examples(trained, [replace(first, frame=wrong, count=5), replace(second, count=3)])
    rate = evaluate(trained).scores.exact_match
    assert rate < get_run(trained).exact_match
    app = serve(trained.folder)
    for page in ("Overview", "Errors", "Train", "Ship"):
        app.go(page).see(f"{rate:.1%}", app.main)
        assert f"{get_run(trained).exact_match:.1%} exact match" not in app.main.inner_text()
    for page in ("Overview", "Ship", "Runs"):
        app.go(page).see("18 eval examples (24 with repeats)", app.main)
    expect(row(app, "Run 1")).to_contain_text(f"{rate:.0%}")


def test_pins_and_comparisons_say_only_what_is_known(serve, trained, quick_options):
    pin_examples(trained, [list_examples(trained, EVAL)[0].id])
    train(trained, replace(quick_options, settings={"epochs": 1, "size": 16}, activate=False))
    rename_run(trained, "2", "W" * 100)
    set_parser_settings(trained, threshold=0)
    app = serve(trained.folder, "runs").see("Run 2 is worse, beyond chance")
    expect(row(app, "Run 1")).to_contain_text("passes 1")
    for width in (1280, PHONE["width"]):
        app.page.set_viewport_size(PHONE | {"width": width})
        for button in row(app.idle(), "Run 2").get_by_role("button").all():
            assert button.bounding_box()["x"] + button.bounding_box()["width"] < width
        assert not app.spills()
    app.page.set_viewport_size({"width": 1440, "height": 900})

    set_parser_settings(trained, threshold=1)
    expect(row(app.open("runs"), "Run 1")).to_contain_text("breaks 1 of 1")

    set_parser_settings(trained, threshold=0, strict=True)
    app.open("runs").see("95% interval").see("Run 2 is worse").idle()
    after = current_metrics(trained, get_run(trained, "2")).exact_match
    expect(app.main.locator(".raf-stat", has_text="after")).to_contain_text(f"{after:.1%}")

    delete_examples(trained, list_examples(trained, ExampleFilter(split="eval")))
    pin_examples(trained, [list_examples(trained)[0].id])
    expect(row(app.open("runs"), "Run 1")).to_contain_text("passes 1")
    expect(row(app, "Live parser")).to_contain_text("passes 1")
    app.follow("abstaining", view="declining").see("of 72 held-out train examples")


def test_predictions_are_imported_then_the_workspace_is_backed_up_shrunk_and_restored(serve, trained, tmp_path):
    lines = ["said,guess", *(f"{each.text},CALL" for each in list_examples(trained, EVAL)[:12])]
    (tmp_path / "theirs.csv").write_text("\n".join(lines))
    app = serve(trained.folder, "runs").click("Import predictions").upload(tmp_path / "theirs.csv").see("first rows")
    app.idle().choose("Text column", "said").see("first rows").idle().choose("Intent column", "guess").see("first rows")
    app.click("Import").see("has predictions for 12 eval examples").see("Left out: 6 eval examples")
    expect(row(app, "Run 2: theirs").get_by_role("button", name="Activate")).to_have_count(0)

    app.follow("errors", run=2).see("Exact match", app.main)

    app.go("Upkeep").click("Back up").see("1 file").idle()
    assert "workspace.db" in zipfile.ZipFile(io.BytesIO(app.download("Download"))).namelist()
    delete_examples(trained, list_examples(trained, EVAL))
    app.click("Forget the history…").click("Forget it").see("Shrunk just now").idle()
    assert [change.summary for change in list_changes(trained).items] == ["Forget the history"]
    app.click("Restore…").click("Restore it").see("Restored trained-")
    assert count_examples(trained, EVAL) == 18
    restored = app.go("History").main.locator(".raf-change", has_text="Restore trained-")
    expect(restored).to_be_visible()
    expect(restored.locator("button, a")).to_have_count(0)
    app.page.set_viewport_size(PHONE)
    for page in ("upkeep", "ship"):
        assert not app.open(page).spills()
