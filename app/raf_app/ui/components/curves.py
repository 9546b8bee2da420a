"""A run's loss and eval scores, epoch by epoch.

They are plain SVG: Streamlit mounts a changed Plotly figure afresh, which would flicker at every poll.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from raf_app.ui.components.clickable import clickable
from raf_app.ui.markup import div_html
from raf_app.ui.theme import GOOD, PRIMARY, WARN

Curve = Sequence[Mapping[str, float]]
_LOSS = {"loss": ("Loss", WARN)}
_SCORES = {"eval_scenario_match": ("Scenario match", GOOD), "eval_exact_match": ("Exact match", PRIMARY)}
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 528, 10, 170


def show_curves(curve: Curve, key: str) -> None:
    if curve:
        scores = Markup('<p class="raf-note">Eval scores appear here once eval rows have been scored.</p>')
        if any(name in point for point in curve for name in _SCORES):
            scores = _chart(curve, _SCORES, "On eval rows", is_share=True)
        clickable(div_html("raf-curves", _chart(curve, _LOSS, "Training loss"), scores), f"{key}-curves")


def _chart(curve: Curve, series: Mapping[str, tuple[str, str]], title: str, *, is_share: bool = False) -> Markup:
    last = max(point["epoch"] for point in curve) or 1
    heights = _ticks(1 if is_share else max(point["loss"] for point in curve) or 1)

    def x(epoch: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * epoch / last, 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / heights[-1], 1)

    shapes = [
        Markup('<path class="grid" d="M{} {}H{}"/><text x="{}" y="{}" text-anchor="end">{:{}}</text>').format(
            _LEFT, y(value), _RIGHT, _LEFT - 8, y(value) + 4, value, ".0%" if is_share else "g"
        )
        for value in heights
    ]
    shapes += [
        Markup('<text x="{}" y="{}">{:g}</text>').format(x(epoch), _BOTTOM + 17, epoch)
        for epoch in _ticks(last)
        if epoch <= last
    ]
    shapes.append(Markup('<text x="{}" y="{}">Epoch</text>').format(x(last / 2), _BOTTOM + 34))
    legend, form = "", ".1%" if is_share else ".2f"
    for measure, (name, color) in series.items():
        points = [(point["epoch"], point[measure]) for point in curve if measure in point]
        line = " ".join(f"{x(epoch)},{y(value)}" for epoch, value in points)
        shapes.append(Markup('<polyline stroke="{}" points="{}"/>').format(color, line))
        shapes += [
            Markup('<circle cx="{}" cy="{}" r="2.5" fill="{}"><title>Epoch {:.1f}: {:{}}</title></circle>').format(
                x(e), y(v), color, e, v, form
            )
            for e, v in points
        ]
        legend += Markup('<span style="color:{}">{} {:{}}</span>').format(color, name, points[-1][1], form)
    picture = Markup('<svg viewBox="0 0 540 210" text-anchor="middle" role="img" aria-label="{}">{}</svg>').format(
        title, Markup().join(shapes)
    )
    return Markup("<figure><figcaption><b>{}</b>{}</figcaption>{}</figure>").format(title, legend, picture)


def _ticks(top: float) -> list[float]:
    """Round numbers from 0, at most five steps, of which the last reaches ``top``."""
    unit = 10.0 ** math.floor(math.log10(top / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * 5 >= top * 0.999)
    return [index * step for index in range(math.ceil(top / step - 1e-6) + 1)]
