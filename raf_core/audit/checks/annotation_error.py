"""Examples whose frame is probably wrong.

A fix that makes a right row wrong is the worst thing an audit can do. So a finding offers one only where the row is
probably wrong, and two models agree on one change of which the parser is confident. Otherwise it asks.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from raf_core.audit.differences import Difference, apply_differences, compare_frames
from raf_core.audit.findings import Edit, Finding, Fix, finding_key, severity
from raf_core.audit.rows import Row
from raf_core.audit.signals import Origin, Weights, chances, measure
from raf_core.audit.stopping import WORTH_KEEPING
from raf_core.data.bank import DEFAULT_LOCALE
from raf_core.data.editing import as_annotation
from raf_core.data.examples import Example, text_key
from raf_core.data.frames import Frame, filling, same_frame
from raf_core.data.notation import write_frame
from raf_core.data.slots import SlotSpec
from raf_core.knowledge.resolving import allows, is_readable
from raf_core.wording import listed, plural, quoted

KIND = "annotation_error"

_FIX_CHANCE, _FIX_CONFIDENCE = 0.7, 0.9
_CANDIDATES = 4
_BAND = 2 / 3
_OTHER_CHANGE = 0.3  # Most errors are one edit from the truth, so each further edit counts against a repair.
_LISTED_VALUE = 0.1
_OUTSIDE_LIST, _OUTSIDE_TYPE = 0.6, 0.05  # People say times and amounts in more ways than can be resolved.


@dataclass(frozen=True)
class _Suspect:
    """``frame`` is the likeliest repair. It ``is_parsed`` if it is the parser's, and ``is_fix`` if it is offered."""

    example: Example
    chance: float
    frame: Frame
    is_parsed: bool
    differences: tuple[Difference, ...]
    refused: Frame | None = None
    is_fix: bool = False


@dataclass(frozen=True)
class Doubts:
    """For each row, the chance that its frame is ``wrong``, and whether the wording supports the parser's instead."""

    wrong: Sequence[float]
    is_backed: Sequence[bool]


def judge(
    rows: Sequence[Row], origins: Mapping[str | None, Origin], weights: Weights, tick: Callable[[], None]
) -> Doubts:
    signals = measure(rows, tick)
    wrong = chances(signals, weights, [origins.get(row.example.id) for row in rows])
    return Doubts(wrong.tolist(), (signals["backed"] > 0).tolist())


def find(
    rows: Sequence[Row],
    doubts: Doubts,
    slots: Mapping[str, SlotSpec],
    explained: Callable[[Row, Sequence[Difference]], bool],
    *,
    locale: str = DEFAULT_LOCALE,
    threshold: float = WORTH_KEEPING,
) -> Iterator[Finding]:
    """``explained`` says that another finding already covers these differences of a row."""
    causes: defaultdict[Hashable, list[_Suspect]] = defaultdict(list)
    for row, chance, is_backed in zip(rows, doubts.wrong, doubts.is_backed, strict=True):
        refused = next((leaf for leaf in row.example.gold.leaves() if _is_refused(row, leaf, slots, locale)), None)
        if refused:
            chance += (1 - chance) * (_OUTSIDE_LIST if slots[refused.label].closed else _OUTSIDE_TYPE)
        suspect = _suspect(row, chance, refused, slots) if chance >= threshold else None
        if suspect and suspect.chance >= threshold and not explained(row, suspect.differences):
            is_likely = suspect.chance >= _FIX_CHANCE and row.prediction.confidence >= _FIX_CONFIDENCE
            is_fix = is_likely and is_backed and suspect.is_parsed and len(suspect.differences) == 1
            causes[_cause(suspect)].append(replace(suspect, is_fix=is_fix))
    uses = Counter(_use(row.example.text, leaf) for row in rows for leaf in row.example.gold.leaves())
    for suspects in causes.values():
        yield from (_finding(band, uses) for band in _bands(suspects))


def _bands(suspects: Sequence[_Suspect]) -> list[list[_Suspect]]:
    """Runs of suspects that are about as likely, since a finding's chance has to stand for each of its rows."""
    bands: list[list[_Suspect]] = []
    for suspect in sorted(suspects, key=lambda one: (-one.chance, one.example.text)):
        if not bands or suspect.chance < _BAND * bands[-1][0].chance:
            bands.append([])
        bands[-1].append(suspect)
    return bands


def _is_refused(row: Row, leaf: Frame, slots: Mapping[str, SlotSpec], locale: str) -> bool:
    """Whether the words are not among a closed slot's values, or not of a typed one's type."""
    spec = slots.get(leaf.label)
    is_strict = spec is not None and (spec.closed or spec.is_typed) and leaf.start != leaf.end
    return is_strict and not is_readable(slots[leaf.label], leaf.text_in(row.example.text), locale)


def _is_listed(text: str, leaf: Frame | None, slots: Mapping[str, SlotSpec]) -> bool:
    spec = slots.get(leaf.label) if leaf and leaf.is_leaf else None
    return bool(leaf and spec and not spec.is_typed and allows(spec, leaf.text_in(text)))


def _suspect(row: Row, chance: float, refused: Frame | None, slots: Mapping[str, SlotSpec]) -> _Suspect | None:
    text, repairs = row.example.text, _repairs(row)
    if not repairs:
        return _Suspect(row.example, chance, row.example.gold, False, (), refused) if refused else None
    frame, _ = max(repairs, key=lambda repair: repair[1])
    differences = compare_frames(text, row.example.gold, frame)
    # The author's own list outweighs the parser, unless it also has the words for the other slot.
    if all(_is_listed(text, each.given, slots) and not _is_listed(text, each.suggested, slots) for each in differences):
        chance *= _LISTED_VALUE
    return _Suspect(row.example, chance, frame, same_frame(text, frame, row.prediction.frame), differences, refused)


def _repairs(row: Row) -> list[tuple[Frame, float]]:
    """The parser's other frames, with weights; failing those, the given one with the next likeliest intent."""
    text, given, repairs = row.example.text, row.example.gold, []
    for candidate in row.prediction.candidates[:_CANDIDATES]:
        if differences := compare_frames(text, given, frame := as_annotation(candidate.frame)):
            # Editing the given frame keeps its inner spans, values and metadata, which a prediction lacks.
            edited = apply_differences(text, given, differences)
            whole = edited if edited and same_frame(text, edited, frame) else frame
            repairs.append((whole, candidate.probability * _OTHER_CHANGE ** (len(differences) - 1) + 1e-12))
    rivals = sorted(
        row.intent_probabilities.keys() - {given.label}, key=lambda label: (-row.intent_probabilities[label], label)
    )
    return repairs or [(replace(given, label=label), 1.0) for label in rivals[:1]]


def _use(text: str, leaf: Frame) -> tuple[str, str]:
    return leaf.label, filling(text, leaf) if leaf.is_implied else leaf.text_in(text).casefold()


def _cause(suspect: _Suspect) -> Hashable:
    """A key that groups the suspects which need the same change to the same words into one finding."""
    text = suspect.example.text
    changes = tuple(
        tuple(node and (_use(text, node) if node.is_leaf else (node.scenario, text_key(text))) for node in nodes)
        for nodes in ((each.given, each.suggested) for each in suspect.differences)
    )
    return changes, suspect.refused and _use(text, suspect.refused)


def _finding(suspects: Sequence[_Suspect], uses: Counter[tuple[str, str]]) -> Finding:
    first, examples = suspects[0], tuple(suspect.example for suspect in suspects)
    example, differences = first.example, first.differences
    reason = listed([difference.description for difference in differences[:3]])
    new = differences[0].suggested if len(differences) == 1 else None
    if new and new.is_leaf and (others := uses[_use(example.text, new)]):
        reason += f", as in {plural(others, 'other row')}"
    if first.refused:
        refusal = f"{quoted(first.refused.text_in(example.text))} is not a value that {first.refused.label} allows"
        reason = f"{refusal}; {reason}" if reason and first.is_parsed else refusal
    reason += f". The same holds in {plural(len(suspects) - 1, 'more row')}" if suspects[1:] else ""
    is_likely = all(suspect.is_fix for suspect in suspects)
    fix = Fix("Accept the suggested frame", tuple(Edit(suspect.example, suspect.frame) for suspect in suspects))
    given = write_frame(example.gold, example.text)
    return Finding(
        KIND,
        finding_key(KIND, example.text, given, example.split, example.domain),
        severity(first.chance),
        f"{reason[0].upper()}{reason[1:]}.",
        f"Change the frame to {write_frame(first.frame, example.text)}."
        if is_likely
        else "Is the frame right? The parser is not sure enough of another to suggest it.",
        examples,
        (fix,) if is_likely else (),
        scenario=example.gold.scenario,
        guess=first.frame if differences else None,
    )
