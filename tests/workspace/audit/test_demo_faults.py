"""The audit of the real demo, with the default encoder, against the list of the faults that were planted in it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from raf_core.audit.concordance import concordance
from raf_core.data.frames import same_frame
from raf_core.data.notation import read_frame
from raf_workspace.audit import decisions
from raf_workspace.audit.review import open_review
from raf_workspace.audit.running import audit
from raf_workspace.data.examples import get_example, get_examples
from raf_workspace.demo import seed_demo

FAULTS = json.loads((Path(__file__).parents[2] / "data" / "demo_faults.json").read_text(encoding="utf-8"))
RIGHT = {each["text"]: read_frame(each["right_frame"], each["text"]) for each in FAULTS["annotation_errors"]}


def check_the_pictures(store, ambiguity, underfit, errors):
    planted = FAULTS["slot_ambiguity"]
    for at, side in enumerate(("marked", "unmarked")):
        lines = [line for line in concordance(ambiguity) if line.side == at]
        assert {line.before + line.words + line.after for line in lines} == set(planted[side])
        assert {line.words for line in lines} == {planted["phrase"]}
        assert {dot.id for dot in ambiguity.picture if dot.group == ambiguity.sides[at].title} == {
            line.id for line in lines
        }

    dots = {dot.id: dot for dot in underfit.picture}
    assert sum(dot.role == "train" for dot in dots.values()) == FAULTS["underfit_scenario"]["rows"]["train"]
    went = {row.id: side.title for side in underfit.sides for row in side.examples}
    assert went == {dot.id: "Predicted as " + dots[dot.to].group.split("\n")[0] for dot in dots.values() if dot.to}

    for finding in errors:
        suspect, *others = finding.picture
        assert (suspect.id, suspect.role) == (finding.examples[0].id, "suspect")
        assert len(get_examples(store, [dot.id for dot in others])) == 10
        assert sum(dot.group != suspect.group for dot in others) > 5, finding.reason


@pytest.mark.encoder
def test_the_first_fifteen_findings_hold_every_planted_fault_and_then_the_audit_is_done(tmp_path):
    store = seed_demo(tmp_path / "demo")
    audit(store)
    first = [item.finding for item in open_review(store).having("open")[:15]]
    errors = [finding for finding in first if finding.kind == "annotation_error" and finding.examples[0].text in RIGHT]
    assert {finding.examples[0].text for finding in errors} == set(RIGHT)
    ambiguity, underfit = first[:2]
    assert (ambiguity.kind, underfit.scenario) == ("slot_ambiguity", FAULTS["underfit_scenario"]["scenario"])
    check_the_pictures(store, ambiguity, underfit, errors)
    assert not open_review(store).remaining.is_done

    for finding in first:
        row = get_example(store, finding.examples[0].id)
        if finding.fixes:
            assert finding is ambiguity or same_frame(row.text, finding.suggested_frame, RIGHT[row.text])
            decisions.accept(store, finding, finding.fixes[0])
        elif finding in errors:
            decisions.correct(store, finding, replace(row, frame=RIGHT[row.text]))
        else:
            decisions.dismiss(store, finding)
    audit(store)
    false_alarms = open_review(store).having("open")
    assert len(false_alarms) <= 1, [item.finding.reason for item in false_alarms]
    for item in false_alarms:
        decisions.dismiss(store, item.finding)
    assert open_review(store).remaining.sentence.startswith("Done.")
