"""Faults to plant in ``small_examples``, and an audit of them that needs no model."""

from dataclasses import replace

from raf_core.audit.findings import KINDS, CheckResult, Edit, Finding, Fix, Report, Side
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, read_frame
from raf_workspace.audit.records import save_audit
from raf_workspace.data.edits import add_examples
from raf_workspace.data.examples import get_examples, list_examples

WRONG_TEXT = "hey hey will it rain in Oslo"
WRONG, RIGHT = (f"[IN:{intent} [SL:LOCATION Oslo ] ]" for intent in ("GET_DIRECTIONS", "GET_WEATHER"))
MARKED = "[IN:WAKE set a [SL:NAME wake up ] alarm for {} ]"


def plant_error(store):
    add_examples(store, [make_example(WRONG_TEXT, WRONG, domain="weather")])
    return list_examples(store)[-1]


def error_finding(example, bracket, score=0.8):
    fix = Fix("Accept", (Edit(example, read_frame(bracket, example.text)),))
    key, reason = f"annotation_error:{example.text}:{example.gold.scenario}", f"“{example.text}” looks wrong."
    return Finding("annotation_error", key, score, reason, "Fix it.", (example,), (fix,), (), example.gold.scenario)


def plant_ambiguity(store):
    """Three rows mark “wake up” and two, one of them a test row, do not."""
    rows = [make_example(*read_annotated(MARKED.format(hour))) for hour in range(1, 6)]
    bare = [replace(row, frame=replace(row.gold, children=())) for row in rows]
    add_examples(store, [*rows[:3], bare[3], replace(bare[4], split="test")])
    stored = tuple(get_examples(store, [row.id for row in list_examples(store)[-5:]]))
    fixes = (
        Fix("Mark it everywhere", tuple(Edit(stored[at], rows[at].frame) for at in (3, 4))),
        Fix("Unmark it everywhere", tuple(Edit(stored[at], bare[at].frame) for at in (0, 1, 2))),
    )
    sides = Side("Marked", stored[:3]), Side("Unmarked", stored[3:])
    reason = "“wake up” is marked in 3 rows but not in 2."
    return Finding(
        "slot_ambiguity", "slot_ambiguity:wake", 0.95, reason, "Choose.", stored, fixes, sides, rows[0].gold.scenario
    )


def save_findings(store, *findings, statuses=()):
    """Store an audit of today's data that found these. ``statuses`` maps a check to (status, note)."""
    results = ((kind, *dict(statuses).get(kind, ("ran", ""))) for kind in KINDS)
    checks = tuple(CheckResult(kind, status, 0, note) for kind, status, note in results)
    save_audit(store, Report(findings, checks), store.revision(), "Judged by the test.", 0)
