"""The same text in the same context, case and whitespace aside, with different frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from raf_core.audit.findings import Edit, Finding, Fix, Side, finding_key, severity
from raf_core.data.editing import transfer_frame
from raf_core.data.examples import Example, folded_filling, text_key
from raf_core.data.notation import write_frame
from raf_core.wording import listed, plural, quoted

KIND = "conflicting_frames"
# One side is usually wrong, but a short text can honestly mean two things.
_BELIEF = 0.7


def find(examples: Sequence[Example]) -> Iterator[Finding]:
    texts: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        texts[text_key(example.asked)].append(example)
    for key, rows in texts.items():
        if len(rows) == 1:
            continue
        by_frame: defaultdict[str, list[Example]] = defaultdict(list)
        for row in rows:
            leaves = (folded_filling(row.text, leaf) for leaf in row.gold.leaves())
            by_frame[" ".join([row.gold.scenario, *leaves])].append(row)
        if len(by_frame) > 1:
            groups = sorted(by_frame.values(), key=lambda group: -_weight(group))
            yield _finding(finding_key(KIND, key, *sorted(by_frame)), groups)


def _finding(key: str, groups: list[list[Example]]) -> Finding:
    sides = tuple(Side(write_frame(group[0].gold, group[0].text), tuple(group)) for group in groups)
    fixes = []
    for side in sides:
        others = (row for other in sides if other is not side for row in other.examples)
        edits = tuple(Edit(row, transfer_frame(side.examples[0], row.text)) for row in others)
        fixes.append(Fix(f"Use {side.title} for all", edits))
    rows = tuple(row for group in groups for row in group)
    weights = [_weight(group) for group in groups]
    shares = listed([plural(weight, "row") for weight in weights])
    advice = "Choose one frame for all." if weights[0] == weights[1] else f"{fixes[0].title}, or choose another."
    reason = f"{quoted(rows[0].text)} has {len(groups)} different frames, in {shares}."
    score = severity(_BELIEF * min(len(fixes[0].edits), len(groups[0])))
    return Finding(KIND, key, score, reason, advice, rows, tuple(fixes), sides, rows[0].gold.scenario)


def _weight(rows: Sequence[Example]) -> int:
    return sum(row.count for row in rows)
