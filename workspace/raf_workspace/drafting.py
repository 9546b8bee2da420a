"""Drafting: a language model writes utterances for a scenario into the Inbox, where a person accepts or drops them."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection

from raf_core.data.examples import DEFAULT_DOMAIN, make_example
from raf_core.data.frames import Frame, relabel
from raf_core.data.notation import read_scenario
from raf_core.errors import RafError
from raf_core.knowledge.drafting import MAX_DRAFTS, draft_batches, write_prompt
from raf_core.knowledge.language_model import Drafter, DraftingError, check_address
from raf_core.progress import OnProgress, Progress
from raf_core.wording import plural
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import editing
from raf_workspace.data.examples import ExampleFilter, StoredExample, list_examples
from raf_workspace.data.scenarios import get_scenario
from raf_workspace.jobs.queue import DRAFTING, Job, submit
from raf_workspace.storage.renames import label_exists, name_today, renames_after
from raf_workspace.storage.settings import get_setting, set_setting
from raf_workspace.storage.store import Store

WRITTEN_BY = "model_written"
"""The key, in a drafted example's metadata, of the name of the model that wrote it."""
_WRITTEN_FOR = "drafted_for"


def get_drafter(store: Store) -> Drafter | None:
    """The language model that drafts; None while drafting is off."""
    chosen = get_setting(store, "drafter")
    return Drafter(chosen["address"], chosen["model"]) if chosen else None


def set_drafter(store: Store, address: str, model: str) -> None:
    """Turn drafting on, or with an empty address off. This sends nothing."""
    if address.strip() and not model.strip():
        raise DraftingError("Give the model's name as its server knows it, such as llama3.2.")
    chosen = {"address": check_address(address), "model": model.strip()} if address.strip() else None
    set_setting(store, "drafter", chosen)


def drafting_prompt(store: Store, scenario: str) -> str:
    """What would be sent for a scenario. It draws on train rows alone."""
    scenario = get_scenario(store, scenario).scenario
    train = list_examples(store, ExampleFilter(scenario=scenario, split="train"))
    return write_prompt(read_bank(store), scenario, [example.text for example in train])


def queue_drafting(store: Store, scenario: str, count: int = 20, prompt: str | None = None) -> Job:
    """Start drafting. ``prompt`` is what the person was shown, perhaps edited; just that is sent."""
    drafter = _required(store)
    if not 1 <= count <= MAX_DRAFTS:
        raise DraftingError(f"Ask for 1 to {MAX_DRAFTS} utterances at a time, not {count:,}.")
    info = get_scenario(store, scenario)
    params = {
        "scenario": info.scenario,
        "domain": next(iter(info.domains), DEFAULT_DOMAIN),
        "count": count,
        "prompt": prompt or drafting_prompt(store, scenario),
        "address": drafter.address,
    }
    return submit(store, "drafting", params, lane=DRAFTING)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    """Add each reply's drafts as it comes, so that they stay however the job ends."""
    drafter, scenario, count = _required(store), job.params["scenario"], job.params["count"]
    if drafter.address != job.params["address"]:
        raise DraftingError("The language model's address has changed since this was asked for. Draft again.")
    filters = ExampleFilter(scenario=scenario), ExampleFilter(labelled=False)
    known = [example.text for filter in filters for example in list_examples(store, filter)]
    added, changes, note, stage = 0, [], "", f"Asking {drafter.model}"
    on_progress(Progress(stage, 0, count))
    try:
        for batch in draft_batches(drafter, job.params["prompt"], count, known):
            with editing(store, "") as edit:
                tree = _scenario_today(edit.db, scenario, job.revision)
                meta = {WRITTEN_BY: drafter.model} | ({_WRITTEN_FOR: tree.scenario} if tree else {})
                new = len(edit.add(make_example(text, domain=job.params["domain"], meta=meta) for text in batch))
                edit.summary = f"Draft {plural(new, 'utterance')} with {drafter.model}"
            added += new
            changes += [edit.change.id] if edit.change else []
            on_progress(Progress(stage, added, count))
    except DraftingError as error:
        if not added:
            raise
        note = f"Only {added} of {count} came. {error}"
    return {"added": added, "note": note, "changes": changes}


def written_for(store: Store, example: StoredExample) -> Frame | None:
    """The scenario that a model wrote an utterance for, with today's label names; None if one of them is gone."""
    if not (scenario := (example.meta or {}).get(_WRITTEN_FOR)):
        return None
    with store.read() as db:
        return _scenario_today(db, str(scenario), example.version)


def _scenario_today(db: Connection, scenario: str, revision: int) -> Frame | None:
    try:
        tree, renames = read_scenario(scenario), renames_after(db, revision)
    except RafError:  # An imported file may hold any metadata.
        return None
    names = {node.label: name_today(db, node.label, renames) or "" for node in tree.walk()}
    return relabel(tree, names) if all(label_exists(db, name) for name in names.values()) else None


def _required(store: Store) -> Drafter:
    if (drafter := get_drafter(store)) is None:
        raise DraftingError("Drafting is off. Give the address and the name of a language model first.")
    return drafter
