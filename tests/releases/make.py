"""Write ``NAME.zip`` beside this file: everything that this release stores, with what it makes of it.

    python -m tests.releases.make NAME

The utterances are model-written, and the encoder is random.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from huggingface_hub import constants
from sqlalchemy import update

from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_workspace import Workspace
from raf_workspace.audit.decisions import dismiss
from raf_workspace.data.edits import add_examples, pin_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.runs.job_files import export_job_file
from raf_workspace.runs.records import TrainOptions
from raf_workspace.storage.settings import set_parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import synced
from raf_workspace.upkeep.backups import backup
from raf_workspace.upkeep.shrinking import shrink
from tests.core.recipes.tuning_data import FAST
from tests.encoders import write_tiny_encoder

RASA = """nlu:
- intent: fly
  examples: |
    - fly to [Rome]{"entity": "city", "role": "to", "value": "ROM"}
- lookup: city
  examples: |
    - Rome
responses:
  utter_hi:
  - text: hi
"""
SOURCES = [
    f"[IN:{intent} {opening} {words} ]"
    for opening in ("", "please", "hey", "now")
    for intent, words in (
        ("WEATHER", "rain in [SL:CITY Oslo ]"),
        ("WEATHER", "🌧 over [SL:CITY 大阪 ]"),
        ("GO", "drive to [SL:PLACE [IN:HOME the house of [SL:OWNER mum ] ] ]"),
        ("STOP", "never mind"),
    )
]
SETTINGS = {
    "span-pointer": FAST | {"epochs": 150},
    "finetune": FAST | {"epochs": 60},
    "live": {},
    "tuned": {"epochs": 100, "size": 16, "learning_rate": 0.02, "tuning_epochs": 5},
    "blend": {"epochs": 100, "size": 16, "learning_rate": 0.02},
    "quick": {"epochs": 100, "size": 16, "learning_rate": 0.02},
}


def fill(folder):
    os.environ.update(RAF_ENCODERS=str(folder / "exports"), HF_HUB_CACHE=str(folder / "hub"), HF_HUB_OFFLINE="1")
    rows = [make_example(*read_annotated(source), domain="errands") for source in SOURCES]
    texts = [row.text for row in rows[:4]]
    # The encoder lies in a hub cache of its own, so that runs know it by a name and not by a path.
    constants.HF_HUB_CACHE, model = str(folder / "hub"), folder / "hub" / "models--fixture--tiny"
    for part in ("refs", "snapshots/0"):
        (model / part).mkdir(parents=True)
    (model / "refs" / "main").write_text("0")
    write_tiny_encoder(model / "snapshots" / "0", [row.text for row in rows], width=16)

    store, workspace = Store.open(folder / "workspace"), Workspace.open(folder / "workspace")
    (folder / "nlu.yml").write_text(RASA)
    workspace.import_files(folder / "nlu.yml")
    add_examples(store, [*rows, replace(rows[0], split="eval", count=2), make_example("not annotated yet")])
    add_scenarios(store, ["[IN:WEATHER ]"], "errands")
    set_label(store, "SL:CITY", description="a town", values=["Lima"])
    workspace.add_values("SL:CITY", {"Oslo": "OSL"})
    workspace.set_slot("SL:OWNER", closed=True, pattern="mum|dad")
    workspace.set_slot("SL:COUNT", type="number")
    workspace.add_phrasings("IN:WEATHER", "(rain|snow) in {CITY}")
    workspace.set_intent("IN:fly", off_topic=True)
    workspace.set_intent("IN:WEATHER", required=["SL:CITY"])
    set_parser_settings(store, threshold=0.05)
    pin_examples(store, ["2"])
    parses = {}
    for recipe, settings in SETTINGS.items():
        run = workspace.train(recipe=recipe, encoder="fixture/tiny", settings=settings, name=recipe)
        package = workspace.package(folder / "packages" / recipe, run=run.id)
        for model in (run.folder, package.folder):
            parsed = Parser.load(model).parse_many(texts, abstain=False)
            parses[model.relative_to(folder).as_posix()] = {parse.text: parse.frame.to_dict() for parse in parsed}
    live = Parser.load(workspace.package(folder / "packages" / "workspace").folder).parse_many(texts, abstain=False)
    parses["packages/workspace"] = {parse.text: parse.frame.to_dict() for parse in live}
    shutil.rmtree(folder / "packages" / "span-pointer")  # It is a copy of its run.
    del parses["packages/span-pointer"]
    findings = workspace.audit().findings
    dismiss(store, findings[0])
    update_examples(store, [replace(list_examples(store)[2], count=5)])
    options = TrainOptions("blend", encoder="fixture/tiny", settings=SETTINGS["blend"], name="elsewhere")
    export_job_file(store, folder / "job.zip", options)
    subprocess.run([sys.executable, "job.zip", "result.zip"], cwd=folder, check=True, capture_output=True)
    (folder / "job.zip").unlink()  # It holds its own code, and nothing reads it again.
    workspace.export(folder / "domain")
    workspace.sync(folder / "synced")
    with store.write() as db:
        db.execute(update(synced).values(folder="synced"))  # No path of this machine is kept.
    shrink(store)
    backup(store, folder / "backup.zip", runs=False)
    expected = {"parses": parses, "dismissed": findings[0].key, "revision": store.revision()}
    expected["runs"] = list(reversed(SETTINGS))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))
    store.close()
    workspace._store.close()
    shutil.rmtree(folder / "exports", ignore_errors=True)
    for spare in ("cache", "locks", "tmp", "checkpoints"):
        shutil.rmtree(folder / "workspace" / spare, ignore_errors=True)


if __name__ == "__main__":
    target = Path(__file__).with_name(f"{sys.argv[1]}.zip")
    if target.exists():
        sys.exit(f"{target.name} exists, and a released format's files never change.")
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch).resolve())
        shutil.make_archive(str(target.with_suffix("")), "zip", scratch)
