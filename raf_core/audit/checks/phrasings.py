"""Phrasings that overlap each other, and phrasings that contradict an example."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from threading import Lock

from cachetools import LRUCache, cached

from raf_core.audit.findings import Edit, Finding, Fix, Phrased, finding_key, severity
from raf_core.audit.overlaps import Overlap, find_overlaps
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_core.pipeline.grammar import Grammar
from raf_core.progress import OnProgress
from raf_core.wording import listed, plural, quoted

OVERLAP, CONFLICT = "phrasing_overlap", "phrasing_conflict"
# A tie breaks a guarantee. That one phrasing wins is often meant, as with "play the news" beside "play {*:song}".
_TIE, _LOSS, _LOSS_WITHIN_AN_INTENT = 0.9, 0.3, 0.15
_BELIEF = 0.6  # that the example is at fault and not the phrasing


def find_overlapping(bank: Bank, on_progress: OnProgress) -> Iterator[Finding]:
    """One finding for each two intents, and within an intent for each set of slots that the readings differ in."""
    groups = defaultdict(list)
    for overlap in _overlaps(_stated(bank), on_progress):
        intents = [overlap.first.frame.label, overlap.second.frame.label]
        subject = _differing_slots(overlap) if intents[0] == intents[1] else []
        groups["tie" * overlap.is_tie, *(sorted(intents) if overlap.is_tie else intents), *subject].append(overlap)
    for subject_of_key, overlaps in groups.items():
        yield _overlap_finding(
            finding_key(OVERLAP, *subject_of_key), sorted(overlaps, key=lambda it: len(it.first.text))
        )


def find_contradicted(examples: Sequence[Example], bank: Bank) -> Iterator[Finding]:
    """One finding for each phrasing and scenario of examples."""
    grammar, groups = Grammar(bank), defaultdict(list)
    known = _best_readings(_stated(bank))
    for example in examples if bank.phrasings else ():
        if (text := example.text) not in known:
            matches = grammar.matches(text)
            best = (it for it in matches if it.is_exact and it.rank == matches[0].rank)
            known[text] = [Phrased(text, it.frame, it.template) for it in best]
        if known[text] and not any(same_frame(text, example.gold, each.frame) for each in known[text]):
            reading = known[text][0]
            groups[reading.frame.label, reading.template, example.gold.scenario].append((example, reading))
    for subject, pairs in groups.items():
        yield _conflict_finding(finding_key(CONFLICT, *subject), pairs)


def _stated(bank: Bank) -> Bank:
    """Only what matching depends on, so that an edit of an example leaves the caches below in force."""
    return Bank((), slots=bank.slots, phrasings=bank.phrasings, rules=bank.rules, locale=bank.locale)


@cached(LRUCache(2), key=lambda bank, _: bank, lock=Lock())
def _overlaps(bank: Bank, on_progress: OnProgress) -> list[Overlap]:
    return find_overlaps(bank, on_progress) if bank.phrasings else []


@cached(LRUCache(1), lock=Lock())
def _best_readings(bank: Bank) -> dict[str, list[Phrased]]:
    return {}


def _differing_slots(overlap: Overlap) -> list[str]:
    first, second = (
        Counter((leaf.label, leaf.start, leaf.end, leaf.value) for leaf in each.frame.leaves())
        for each in (overlap.first, overlap.second)
    )
    return sorted({label for label, *_ in (first - second) + (second - first)})


def _overlap_finding(key: str, overlaps: list[Overlap]) -> Finding:
    shown = overlaps[0]
    text, first, second = quoted(shown.first.text), shown.first.frame.label, shown.second.frame.label
    if first == second:
        reason = f"{text} has two readings in {first}, which differ in {listed(_differing_slots(shown))}."
    else:
        reason = f"{text} matches phrasings of both {first} and {second}."
    if shown.is_tie:
        advice = "They tie, so the model chooses. Change one of them, or add the utterance as an example."
    else:
        advice = "The first wins, since more of it is literal or listed. If that is not what you meant, change one."
    weight = _TIE if shown.is_tie else _LOSS_WITHIN_AN_INTENT if first == second else _LOSS
    phrasings = tuple(each for overlap in overlaps for each in (overlap.first, overlap.second))
    return Finding(OVERLAP, key, severity(weight), reason, advice, phrasings=phrasings)


def _conflict_finding(key: str, pairs: list[tuple[Example, Phrased]]) -> Finding:
    (example, reading), rows = pairs[0], tuple(row for row, _ in pairs)
    others = f" So {'does' if len(rows) == 2 else 'do'} {plural(len(rows) - 1, 'other row')}." * (len(rows) > 1)
    reason = f"{quoted(example.text)} has another frame than the phrasing that it matches.{others}"
    winner = "A train example wins over a phrasing" if example.split == "train" else "The parser follows the phrasing"
    advice = f"{winner}. Correct the example, or change the phrasing."
    fix = Fix("Use the phrasing's frame", tuple(Edit(row, each.frame) for row, each in pairs))
    score, scenario = severity(_BELIEF * len(rows)), example.gold.scenario
    return Finding(CONFLICT, key, score, reason, advice, rows, (fix,), (), scenario, reading.frame, (reading,))
