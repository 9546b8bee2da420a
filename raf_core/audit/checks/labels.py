"""Checks on the names of intents and slots: near-identical ones, and ones used once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from os.path import commonprefix

from rapidfuzz.distance import OSA

from raf_core.audit.findings import Edit, Finding, Fix, finding_key, severity
from raf_core.data.examples import Example, count_by_split
from raf_core.data.frames import relabel
from raf_core.data.notation import read_scenario
from raf_core.wording import plural

_SHORTEST_NAME = 4
# A typo is much rarer than the name that was meant. Two common names are probably both meant.
_TYPO_SHARE = 0.25


def rows_by_label(examples: Iterable[Example]) -> dict[str, list[Example]]:
    rows = defaultdict(list)
    for example in examples:
        for label in dict.fromkeys(node.label for node in example.gold.walk()):
            rows[label].append(example)
    return dict(rows)


def find_typos(examples: Sequence[Example], scenarios: Iterable[str]) -> Iterator[Finding]:
    authored = {node.label for scenario in scenarios for node in read_scenario(scenario).walk()}
    rows: dict[str, list[Example]] = {label: [] for label in sorted(authored)}
    rows |= rows_by_label(examples)
    for rare, common in _typos(rows).items():
        edits = tuple(Edit(row, relabel(row.gold, {rare: common})) for row in rows[rare])
        uses = [plural(sum(count_by_split(rows[label]).values()), "row") for label in (rare, common)]
        yield Finding(
            "label_typo",
            finding_key("label_typo", *sorted((rare, common))),
            severity(0.8 * max(1, len(edits))),
            f"{rare} ({uses[0]}) is spelt almost like {common} ({uses[1]}).",
            f"Rename {rare} to {common}.",
            tuple(rows[rare]),
            (Fix(f"Rename {rare} to {common}", edits, (rare, common)),),
            scenario=rows[rare][0].gold.scenario if rows[rare] else None,
        )


def find_rare(examples: Sequence[Example]) -> Iterator[Finding]:
    rows = rows_by_label(examples)
    typos = _typos(rows)
    for label, (example, *others) in rows.items():
        if not others and label not in typos:
            yield Finding(
                "rare_label",
                finding_key("rare_label", label),
                severity(0.3),
                f"{label} is used in only one example, which is too few to learn it from.",
                f"Add examples of {label}, or give this one a label that others use.",
                (example,),
                scenario=example.gold.scenario,
            )


def _typos(rows: Mapping[str, Sequence[Example]]) -> dict[str, str]:
    """Each label that looks like a misspelling, with the commonest label that it resembles."""
    names = {label: "".join(filter(str.isalnum, label[3:])).casefold() or label for label in rows}
    # Names one typo apart agree once a letter is dropped, which finds them without comparing every pair.
    buckets = defaultdict(list)
    for label in sorted(rows, key=lambda label: (-len(rows[label]), label)):
        name = names[label]
        for variant in dict.fromkeys(name[:at] + name[at + 1 :] for at in range(len(name) + 1)):
            buckets[label[:3], variant].append(label)
    typos: dict[str, str] = {}
    for common, rare in (pair for labels in buckets.values() for pair in combinations(labels, 2)):
        scarce = len(rows[rare]) <= max(1, _TYPO_SHARE * len(rows[common]))
        alike = names[rare] == names[common] or (scarce and _one_typo(names[rare], names[common]))
        if alike and (rare not in typos or len(rows[common]) > len(rows[typos[rare]])):
            typos[rare] = common
    return typos


def _one_typo(first: str, second: str) -> bool:
    """Whether a letter was added, dropped, changed or swapped. GET and SET, or LINE1 and LINE2, differ on purpose."""
    same = len(commonprefix([first, second]))  # noqa: RUF071 - these are names, not paths
    a, b = first[same:], second[same:]
    if max(len(first), len(second)) < _SHORTEST_NAME or a[:1].isdigit() or b[:1].isdigit():
        return False
    return OSA.distance(first, second) == 1 and first[1:] != second[1:]
