"""The Python API of a workspace. Each method does what the command of its name does, in this process."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from pandas import DataFrame

from raf_core.audit.findings import Report
from raf_core.data.examples import DEFAULT_DOMAIN, Example
from raf_core.data.frames import INTENT, SLOT
from raf_core.data.templates import Scalar
from raf_core.formats.contents import Written
from raf_core.formats.reading import read_paths
from raf_core.pipeline.predictions import Parse
from raf_core.progress import OnProgress, ignore_progress
from raf_workspace.audit.review import open_review
from raf_workspace.audit.running import audit
from raf_workspace.data.dataframes import edited_examples, example_table, finding_table, new_examples
from raf_workspace.data.edits import add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.encoders import set_encoder_size
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.import_report import ImportReport
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import resolve_label, set_label
from raf_workspace.data.locales import current_locale, set_locale
from raf_workspace.data.phrasings import (
    Phrasing,
    add_phrasings,
    choose_phrasings,
    list_phrasings,
    remove_phrasings,
)
from raf_workspace.data.rules import Rule, list_rules, remove_rules, set_rule
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.data.transfer import export, import_reading, preview_import
from raf_workspace.data.values import Value, add_values, find_values, remove_values, set_slot
from raf_workspace.evaluation.encoders import EncoderComparison, compare_encoders
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.evaluation.scoring import Evaluation, evaluate
from raf_workspace.release.packaging import Package, package
from raf_workspace.runs.records import AUTOMATIC, Run, TrainOptions, named_run
from raf_workspace.runs.training import train
from raf_workspace.status import Status, status
from raf_workspace.storage.history import undo
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.settings import set_parser_settings
from raf_workspace.storage.store import Store
from raf_workspace.sync.report import Synced
from raf_workspace.sync.syncing import sync
from raf_workspace.teacher.planning import DEFAULT_BUDGET, Plan
from raf_workspace.teacher.rounds import accept_agreed, plan_round
from raf_workspace.teacher.running import Taught, teach
from raf_workspace.teacher.settings import set_teacher
from raf_workspace.upkeep.erasing import Erasure, erase, preview_erasure


class Workspace:
    """A folder of examples, scenarios, descriptions and runs. Every method raises ``RafError`` when it cannot work.

    ``on_progress`` is called often with the ``stage`` and the steps ``done`` of ``total``. Raising in it cancels.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def __repr__(self) -> str:
        return f"Workspace.open({str(self.folder)!r})"

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Workspace:
        """Open the workspace in a folder, creating it if needed. Pages and commands may use it at the same time."""
        return cls(Store.open(folder))

    @property
    def folder(self) -> Path:
        return self._store.folder

    def status(self) -> Status:
        """Counts of examples and scenarios, the active run, and how many edits it has not seen."""
        return status(self._store)

    def import_files(
        self,
        *paths: str | PathLike[str],
        format: str | None = None,
        split: str | None = None,
        domain: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        language: str | None = None,
        skip_invalid: bool = False,
        dry_run: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> ImportReport:
        """Import files, folders or zips as one undoable step. Invalid rows stop it, unless they are skipped."""
        reading = read_paths(
            paths,
            format=format,
            split=split,
            domain=domain,
            columns=columns,
            encoding=encoding,
            language=language,
            on_progress=on_progress,
        )
        if dry_run:
            return preview_import(self._store, reading, on_progress)
        return import_reading(self._store, reading, skip_invalid=skip_invalid, on_progress=on_progress)

    def export(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        split: str | None = None,
        domain: str | None = None,
    ) -> Written:
        """Write the examples in a format, by default the one that the path's suffix implies."""
        return export(self._store, path, format=format, split=split, domain=domain)

    def sync(
        self,
        folder: str | PathLike[str],
        *,
        dry_run: bool = False,
        allow_deletes: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> Synced:
        """Merge the workspace and a folder of text files both ways. A mass deletion needs ``allow_deletes``."""
        return sync(self._store, folder, on_progress, dry_run=dry_run, allow_deletes=allow_deletes)

    def examples(
        self,
        search: str = "",
        *,
        split: str | None = None,
        domain: str | None = None,
        scenario: str | None = None,
        label: str | None = None,
        pinned: bool | None = None,
    ) -> DataFrame:
        """The matching examples, indexed by id. Change its cells, and give it to ``update_examples``."""
        wanted = ExampleFilter(search, split, domain, scenario, label, pinned=pinned)
        return example_table(list_examples(self._store, wanted))

    def add_examples(self, examples: DataFrame | Iterable[Example]) -> Change | None:
        """Add the examples that are not there yet, but no train example whose text is held out."""
        return add_examples(
            self._store, new_examples(self._store, examples) if isinstance(examples, DataFrame) else examples
        )

    def update_examples(self, table: DataFrame) -> Change | None:
        """Save the cells that were changed in a table from ``examples``. What others changed meanwhile stays."""
        return update_examples(self._store, edited_examples(self._store, table))

    def delete_examples(self, ids: Iterable[str]) -> Change | None:
        return delete_examples(self._store, _ids(ids))

    def pin(self, ids: Iterable[str], *, pinned: bool = True) -> Change | None:
        """Mark examples as must-pass, or stop doing so."""
        return pin_examples(self._store, _ids(ids), pinned)

    def add_scenario(self, bracket: str, *, domain: str = DEFAULT_DOMAIN) -> Change | None:
        return add_scenarios(self._store, [bracket], domain)

    def describe(self, label: str, description: str) -> Change | None:
        """Say in plain words what an intent or a slot means."""
        return set_label(self._store, label, description=description)

    def add_values(self, slot: str, values: Mapping[str, str] | Iterable[str]) -> Change | None:
        """List phrases for a slot. A mapping gives each phrase's canonical value."""
        phrases = [values] if isinstance(values, str) else values
        listed = (Value(phrase, values[phrase] if isinstance(values, Mapping) else "") for phrase in phrases)
        return add_values(self._store, self._label(slot, SLOT), listed)

    def remove_values(self, slot: str, *phrases: str) -> Change | None:
        """Remove phrases, or canonical values with all their phrases."""
        return remove_values(self._store, self._label(slot, SLOT), phrases)

    def values(self, slot: str) -> list[Value]:
        """A slot's phrases, each with its canonical value."""
        return find_values(self._store, self._label(slot, SLOT), limit=None).items

    def set_slot(
        self,
        slot: str,
        *,
        type: str | None = None,
        closed: bool | None = None,
        pattern: str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        prefer: str | None = None,
    ) -> Change | None:
        """Say what may fill a slot. Only the settings that are given change; ``""`` removes a pattern or a bound."""
        label = self._label(slot, SLOT)
        return set_slot(self._store, label, type=type, closed=closed, pattern=pattern, min=min, max=max, prefer=prefer)

    def add_phrasings(self, intent: str, *templates: str, implied: Mapping[str, Scalar] | None = None) -> Change | None:
        """Teach an intent ways to ask, such as ``(book|reserve) for {people}``, which may imply values of slots."""
        return add_phrasings(self._store, self._label(intent, INTENT), templates, implied)

    def remove_phrasings(self, intent: str, template: str, *more: str) -> Change | None:
        chosen = choose_phrasings(self._store, [intent, template, *more])
        return remove_phrasings(self._store, [phrasing.id for phrasing in chosen])

    def phrasings(self) -> list[Phrasing]:
        return list_phrasings(self._store)

    def set_rule(self, name: str, template: str) -> Change | None:
        """Define or replace a rule, which other templates use as ``<name>``."""
        return set_rule(self._store, name, template)

    def remove_rules(self, *names: str) -> Change | None:
        """Remove rules that no other template uses."""
        return remove_rules(self._store, names)

    def rules(self) -> list[Rule]:
        return list_rules(self._store)

    def locale(self) -> str:
        """The locale that was set, else the default."""
        return current_locale(self._store)

    def set_locale(self, locale: str) -> Change | None:
        """Set the language and its conventions for numbers and dates, such as ``de-DE``."""
        return set_locale(self._store, locale)

    def set_encoder(self, size: str) -> None:
        """Choose the ``fast`` or the ``accurate`` encoder of the workspace's language."""
        set_encoder_size(self._store, size)

    def compare_encoders(self, *, on_progress: OnProgress = ignore_progress) -> EncoderComparison:
        """What the accurate encoder gains on held-out rows, and what it costs for each parse."""
        return compare_encoders(self._store, on_progress)

    def set_precision(self, precision: float) -> None:
        """Say how often an answer that is marked ``sure`` must be right."""
        set_parser_settings(self._store, precision=precision)

    def set_intent(
        self,
        intent: str,
        *,
        off_topic: bool | None = None,
        slots: Iterable[str] | None = None,
        required: Iterable[str] | None = None,
    ) -> Change | None:
        """Say which slots an intent takes in any order, which it needs, or that its examples should be declined."""
        return set_intent(self._store, self._label(intent, INTENT), off_topic=off_topic, slots=slots, required=required)

    def undo(self, change: Change | str | None = None) -> Change:
        """Take back a change; by default the newest edit that stands."""
        return undo(self._store, change.id if isinstance(change, Change) else change)

    def train(
        self,
        *,
        recipe: str | None = None,
        preset: str | None = None,
        encoder: str | PathLike[str] | None = None,
        seed: int = 0,
        parent: str | None = None,
        domain: str | Sequence[str] | None = None,
        bank: str = "train",
        activate: bool = True,
        settings: Mapping[str, Any] | None = None,
        name: str = "",
        on_progress: OnProgress = ignore_progress,
    ) -> Run:
        """Train a run: with the best recipe for the data unless one is named, and from the run ``parent`` if given."""
        source = None if encoder is None else str(encoder)
        recipe = recipe or AUTOMATIC
        options = TrainOptions(recipe, preset, source, seed, parent, domain, bank, activate, settings or {}, name=name)
        return train(self._store, options, on_progress)

    def evaluate(
        self,
        *,
        split: str = "eval",
        domain: str | None = None,
        run: str | None = None,
        live: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> Evaluation:
        """Score the live parser, or a ``run`` as it was saved, on the annotated examples of a split."""
        return evaluate(
            self._store, named_run(self._store, run, live), split=split, domain=domain, on_progress=on_progress
        )

    def audit(self, *, split: str | None = None, on_progress: OnProgress = ignore_progress) -> Report:
        """Look for wrong annotations, ambiguous slots and underfit scenarios. The ``findings`` are worst first."""
        return audit(self._store, split=split, on_progress=on_progress)

    def findings(self) -> DataFrame:
        """The last audit's findings that are still open, worst first."""
        return finding_table(item.finding for item in open_review(self._store).having("open"))

    def set_teacher(self, address: str, model: str = "") -> None:
        """Name a language model on an OpenAI-compatible server, or with an empty address none. This sends nothing."""
        set_teacher(self._store, address, model)

    def plan_teaching(
        self,
        *,
        write: int = 20,
        label: int = 20,
        audit: int = 0,
        scenario: str | None = None,
        budget: int = DEFAULT_BUDGET,
        on_progress: OnProgress = ignore_progress,
    ) -> Plan:
        """The ``questions`` that ``teach`` would send, with their ``tokens``."""
        wanted = {"write": write, "label": label, "audit": audit, "scenario": scenario, "budget": budget}
        return plan_round(self._store, on_progress, **wanted)

    def teach(self, plan: Plan, *, on_progress: OnProgress = ignore_progress) -> Taught:
        """Send a plan. The teacher's frames then wait in the inbox."""
        return teach(self._store, plan, on_progress)

    def accept_agreed(self, *, on_progress: OnProgress = ignore_progress) -> Change | None:
        """Accept the inbox rows on which the teacher and the parser agree."""
        return accept_agreed(self._store, on_progress)

    def parse(
        self,
        text: str,
        *,
        run: str | None = None,
        live: bool = False,
        abstain: bool = True,
        now: datetime | str | None = None,
        expect: Iterable[str] = (),
        intents: Iterable[str] = (),
    ) -> Parse:
        """Parse with the live parser, or with a ``run`` as it was saved. ``live`` names the default."""
        return open_predictor(self._store, named_run(self._store, run, live)).parser.parse(
            text, abstain=abstain, now=now, expect=expect, intents=intents
        )

    def package(
        self,
        folder: str | PathLike[str],
        *,
        run: str | None = None,
        int8: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> Package:
        """Write the live parser, or a ``run``, as a self-contained model folder that ``Parser.load`` opens."""
        return package(self._store, Path(folder), named_run(self._store, run), int8=int8, on_progress=on_progress)

    def erase(self, text: str, *, yes: bool = False, on_progress: OnProgress = ignore_progress) -> Erasure:
        """What contains a text, deleted examples too. With ``yes``, it is removed for good."""
        return erase(self._store, text, on_progress) if yes else preview_erasure(self._store, text)

    def _label(self, name: str, prefix: str) -> str:
        return resolve_label(self._store, name, prefix)


def _ids(ids: Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(map(str, ids))
