"""Scenarios that the model mostly fails to find, because their examples are too few or too unlike each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from raf_core.analysis.power_law import rows_to_halve
from raf_core.audit.findings import Finding, Side, finding_key, severity
from raf_core.audit.rows import Row
from raf_core.data.examples import Example, count_by_split
from raf_core.wording import plural

KIND = "underfit_scenario"
_FEW_TRAIN_ROWS = 5
_ENOUGH_TRAIN_ROWS = 20
_DESTINATIONS = 5
# A row that the parser misses matters less than one that teaches it something false.
_WEIGHT_OF_A_MISS = 0.025


def starved_intents(examples: Sequence[Example]) -> set[str]:
    """Root intents that eval and test rows ask for, but that train has hardly any of."""
    train = Counter(example.gold.label for example in examples if example.split == "train")
    held_out = Counter(example.gold.label for example in examples if example.split != "train")
    return {label for label, rows in held_out.items() if train[label] < _FEW_TRAIN_ROWS and rows > 2 * train[label] + 1}


def find(rows: Sequence[Row], examples: Sequence[Example], slope: float) -> Iterator[Finding]:
    """``rows`` are those to judge by. An intent with hardly any train rows gets one finding for all its scenarios."""
    starved = starved_intents(examples)

    def subject(example: Example) -> str:
        return example.gold.label if example.gold.label in starved else example.gold.scenario

    members, judged = defaultdict(list), defaultdict(list)
    for example in examples:
        members[subject(example)].append(example)
    for row in rows:
        judged[subject(row.example)].append(row)
    fed = [_is_missed(row) for row in rows if row.example.gold.label not in starved]
    usual = min(0.5, sum(fed) / max(1, len(fed)))
    for name, group in judged.items():
        missed = [row for row in group if _is_missed(row)]
        # Report a scenario if most of its rows are missed, and a starved intent if it does worse than the rest.
        bar = usual if name in starved else 0.5
        if len(missed) >= 3 and len(missed) - bar * len(group) > (len(group) * bar * (1 - bar)) ** 0.5:
            yield _finding(name, members[name], len(group), missed, slope, starved=name in starved)


def _is_missed(row: Row) -> bool:
    return _predicted(row) != row.example.gold.scenario


def _predicted(row: Row) -> str:
    return row.prediction.frame.scenario if row.prediction.frame else "no frame"


def _finding(
    name: str, examples: Sequence[Example], judged: int, missed: Sequence[Row], slope: float, *, starved: bool
) -> Finding:
    destinations = defaultdict(list)
    for row in missed:
        destinations[_predicted(row)].append(row.example)
    ranked = sorted(destinations.items(), key=lambda pair: -len(pair[1]))
    sides = [Side(f"Predicted as {scenario}", tuple(rows)) for scenario, rows in ranked[:_DESTINATIONS]]
    if rest := tuple(example for _, rows in ranked[_DESTINATIONS:] for example in rows):
        sides.append(Side(f"Predicted as {plural(len(ranked) - _DESTINATIONS, 'other scenario')}", rest))
    train = count_by_split(examples)["train"]
    stock = f"{'only ' * (train < _ENOUGH_TRAIN_ROWS)}{plural(train, 'train row')}" if train else "no train rows"
    share = "all" if len(missed) == judged else f"{len(missed):,} of"
    reason = (
        f"{name} has {stock}. The parser misses {share} {plural(judged, 'example')} of it, "
        f"and sends {len(ranked[0][1]):,} to {ranked[0][0]}."
    )
    if train < _ENOUGH_TRAIN_ROWS:
        more = plural(rows_to_halve(train, slope), "train example")
        advice = f"Add about {more}, worded in different ways. By the learning curve, that should halve its mistakes."
    elif 2 * len(ranked[0][1]) > len(missed):
        advice = f"Add examples that set it apart from {ranked[0][0]}, or merge the two if they mean the same."
    else:
        advice = "Its examples are scattered: add more of each way to say it, or split it into narrower scenarios."
    # An intent that cannot be learned at all loses every request, however it is worded.
    score = severity(len(missed) ** 2 / judged * (1 if starved else _WEIGHT_OF_A_MISS))
    scenario = Counter(example.gold.scenario for example in examples).most_common(1)[0][0]
    return Finding(KIND, finding_key(KIND, name), score, reason, advice, tuple(examples), (), tuple(sides), scenario)
