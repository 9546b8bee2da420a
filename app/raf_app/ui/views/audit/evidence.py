"""The rows that a finding rests on. Each carries its example's id, which links it to its point in the picture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.frames import frame_html, scenario_html, scenario_name
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import div_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.audit.phrasings import phrasings_html
from raf_core.audit.findings import Finding, Side
from raf_core.audit.pictures import spread
from raf_core.data.examples import SPLITS, Example
from raf_core.wording import plural

_SAMPLES, _SIDES, _LINKED = 4, 4, 500


def frames_html(finding: Finding) -> Markup:
    """The given frame above the parser's, for a finding that has both."""
    if not (other := finding.suggested_frame or finding.guess):
        return Markup()
    example, names = finding.examples[0], ("Given", "Suggested" if finding.fixes else "Parsed as")
    pair = pair_html(example.text, example.gold, other, names)
    return Markup('<div class="raf-evidence" data-id="{}">{}</div>').format(example.id, pair)


def rows_html(finding: Finding, today: Mapping[str, Example]) -> Markup:
    """``today`` has the examples of the finding's picture, by id."""
    if finding.kind == "underfit_scenario" and finding.picture:
        return _underfit(finding, today)
    if finding.suggested_frame or finding.guess:
        alike = _side(Side("Rows with the same fault", finding.examples[1:])) if finding.examples[1:] else ""
        others = [today[dot.id] for dot in finding.picture if dot.role != "suspect" and dot.id in today]
        return phrasings_html(finding) + alike + _group("How the rows most like it are annotated", others)
    if not finding.examples:
        scenario = div_html("raf-evidence raf-large", scenario_html(finding.scenario)) if finding.scenario else Markup()
        return scenario + phrasings_html(finding)
    sides = finding.sides or (Side("Examples", finding.examples),)
    rest = Markup('<p class="raf-note">And {}.</p>').format(plural(len(sides) - _SIDES, "smaller group"))
    return Markup().join(map(_side, sides[:_SIDES])) + (rest if len(sides) > _SIDES else "")


def _underfit(finding: Finding, today: Mapping[str, Example]) -> Markup:
    dots = {dot.id: dot for dot in finding.picture if dot.id in today}
    groups: dict[str, list[Example]] = {"Its train rows": []}
    for dot in sorted(dots.values(), key=lambda dot: dot.role == "found"):
        went = (
            f"Parsed as {scenario_name(dots[dot.to].group.partition(chr(10))[0])}" if dot.to in dots else "Other misses"
        )
        if title := {"train": "Its train rows", "missed": went, "found": "Parsed right"}.get(dot.role):
            groups.setdefault(title, []).append(today[dot.id])
    parts = (_group(title, rows, intent=False) for title, rows in groups.items())
    return Markup().join(parts) + _link(finding.examples)


def _group(title: str, rows: Sequence[Example], *, intent: bool = True) -> Markup:
    row = Markup('<div data-id="{}">{}</div>')
    listed = Markup().join(row.format(each.id, frame_html(each.text, each.frame, intent=intent)) for each in rows)
    return div_html("raf-evidence plain", Markup("<h3>{}</h3>").format(title), listed) if rows else Markup()


def _side(side: Side) -> Markup:
    counts = Counter(example.split for example in side.examples)
    tags = (tag_html(f"{counts[it]:,} {it}", "warn" if it == "test" else "") for it in SPLITS if counts[it])
    rows = _group(side.title + Markup().join(tags), spread(side.examples, _SAMPLES))
    return rows + (_link(side.examples) if len(side.examples) > _SAMPLES else "")


def _link(examples: Sequence[Example]) -> Markup:
    ids = ",".join(str(example.id) for example in examples[:_LINKED])
    which = f"all {len(examples):,}" if len(examples) <= _LINKED else f"the first {_LINKED}"
    return link_html(f"Open {which} in Data", "data", ids=ids)
