"""Drafting: a language model writes utterances for a scenario into the Inbox, where a person accepts or drops them."""

from __future__ import annotations

import os
from typing import Any

from raf_core.data.examples import DEFAULT_DOMAIN, make_example
from raf_core.knowledge.drafting import (
    KEY_VARIABLE,
    MAX_DRAFTS,
    Drafter,
    DraftingError,
    check_address,
    draft_batches,
    write_prompt,
)
from raf_core.progress import OnProgress, Progress
from raf_core.wording import plural
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.scenarios import get_scenario
from raf_workspace.jobs.queue import FILES, Job, submit
from raf_workspace.storage.settings import get_setting, set_setting
from raf_workspace.storage.store import Store

WRITTEN_BY = "model_written"
"""The key, in a drafted example's metadata, of the name of the model that wrote it."""


def get_drafter(store: Store) -> Drafter | None:
    """The language model that drafts, with the key from the environment; None while drafting is off."""
    chosen = get_setting(store, "drafter")
    return Drafter(chosen["address"], chosen["model"], os.environ.get(KEY_VARIABLE, "").strip()) if chosen else None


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
    return submit(store, "drafting", params, lane=FILES)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    """Add the drafts as one undoable step. If the model fails part of the way, those that came are kept."""
    drafter, scenario, count = _required(store), job.params["scenario"], job.params["count"]
    if drafter.address != job.params["address"]:
        raise DraftingError("The language model's address has changed since this was asked for. Draft again.")
    filters = ExampleFilter(scenario=scenario), ExampleFilter(labelled=False)
    known = [example.text for filter in filters for example in list_examples(store, filter)]
    drafts: list[str] = []
    note, stage = "", f"Drafting with {drafter.model}"
    on_progress(Progress(stage, 0, count))
    try:
        for batch in draft_batches(drafter, job.params["prompt"], count, known):
            drafts += batch
            on_progress(Progress(stage, len(drafts), count))
    except DraftingError as error:
        if not drafts:
            raise
        note = str(error)
    if len(drafts) < count:
        note = f"Only {len(drafts)} of {count} came. {note or 'The model had no more that were new.'}"
    meta = {WRITTEN_BY: drafter.model, "drafted_for": scenario}
    rows = [make_example(text, domain=job.params["domain"], meta=meta) for text in drafts]
    change = add_examples(store, rows, f"Draft {plural(len(rows), 'utterance')} with {drafter.model}")
    return {"added": len(rows), "note": note, "change": change and change.id}


def _required(store: Store) -> Drafter:
    if (drafter := get_drafter(store)) is None:
        raise DraftingError("Drafting is off. Give the address and the name of a language model first.")
    return drafter
