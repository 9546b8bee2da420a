"""A finding's picture, as HTML: a small map with utterances written beside their points."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from raf_app.ui.charts.colouring import GREY, SIDES
from raf_app.ui.components.frames import label_name, scenario_name
from raf_app.ui.markup import div_html
from raf_app.ui.theme import INK, PALETTE, label_color
from raf_core.audit.findings import Dot, Finding
from raf_core.audit.pictures import UNMARKED, UNRELATED, spread
from raf_core.data.examples import Example
from raf_core.data.words import Span

# Writing is laid out for the picture's smallest size, in pixels.
_WIDTH, _HEIGHT, _MARGIN, _LINE, _LETTER = 420, 540, 20, 19, 6.0
_LONGEST, _WRITTEN = 62, 26
_ROOM = 5  # A point that may be written on gets so many times the room of a rival's.


@dataclass(frozen=True)
class _Caption:
    """Writing for the point at ``place``. An ``html`` of so many ``letters``, which may take several ``lines``."""

    place: np.ndarray
    html: Markup
    letters: int
    lines: int = 1
    style: str = ""
    id: str = ""


def picture_html(finding: Finding, examples: Mapping[str, Example]) -> Markup:
    """``examples`` are today's, by id. A dot whose example has gone is left out."""
    dots = [dot for dot in finding.picture if dot.id in examples]
    if not dots:
        return Markup()
    colours, places = _colours(finding, dots), dict(zip((dot.id for dot in dots), _places(dots), strict=True))
    suspect = next((dot for dot in dots if dot.role == "suspect"), None)
    lines = [_line(places[dot.id], places[dot.to], "miss") for dot in dots if dot.to in places]
    lines += [_line(places[suspect.id], places[dot.id], "near") for dot in dots if suspect and dot is not suspect]
    writing = []
    for caption, shift, hold in _laid_out(list(_captions(dots, places, examples, colours)), dots, places):
        if shift[0] and shift[1]:
            lines.append(_line(caption.place, caption.place + shift, "leader"))
        (x, y), (right, down) = caption.place / (_WIDTH, _HEIGHT), shift
        place = f"left:calc({x:.1%} + {right:.0f}px);top:calc({y:.1%} + {down:.0f}px);translate:{-hold:.0%} -50%"
        writing.append(
            Markup('<div class="writing {}" data-id="{}" style="{}">{}</div>').format(
                caption.style, caption.id, place, caption.html
            )
        )
    marks = (
        Markup('<i class="dot {}" data-id="{}" title="{}" style="--c:{};left:{:.1%};top:{:.1%}"></i>').format(
            _shape(dot), dot.id, examples[dot.id].text, colours[dot.group], *(places[dot.id] / (_WIDTH, _HEIGHT))
        )
        for dot in dots
    )
    svg = Markup(
        '<svg><marker id="raf-arrow" viewBox="0 0 8 8" refX="12" refY="4" markerWidth="6" markerHeight="6" '
        'orient="auto"><path d="M0 0L8 4L0 8z"/></marker>{}</svg>'
    ).format(Markup().join(lines))
    return div_html("raf-picture", _legend(finding, dots, colours), div_html("plane", svg, *marks, *writing))


def _colours(finding: Finding, dots: Sequence[Dot]) -> dict[str, str]:
    """Where two labels have one colour, the one that the finding is not about borrows a colour that is free."""
    fixed = {UNMARKED: INK, UNRELATED: GREY} | dict(zip((side.title for side in finding.sides), SIDES, strict=False))
    names = {dot.group: dot.group.partition("\n")[0] for dot in sorted(dots, key=lambda dot: dot.role in ("", "rival"))}
    own = {name: fixed.get(name) or label_color(name) for name in names.values()}
    free, colours = [colour for colour in PALETTE if colour not in own.values()], dict[str, str]()
    for name, colour in own.items():
        colours[name] = free.pop(0) if free and colour in colours.values() else colour
    return {group: colours[name] for group, name in names.items()}


def _shape(dot: Dot) -> str:
    return dot.role + (" cross" if dot.group == UNMARKED else " square" if "\nwith " in dot.group else "")


def _name(group: str) -> str:
    name, _, remark = group.partition("\n")
    name = scenario_name(name) if name.startswith("[IN:") else label_name(name) if name[2:3] == ":" else name
    return f"{name or 'without these words'} {remark}".strip()


def _places(dots: Sequence[Dot]) -> np.ndarray:
    """In pixels. Crowded parts are stretched, so that points keep their order and there is room to write.

    Where every point is written, each has a line of its own, and the axis along which they differ most is upright.
    """
    places = np.array([(dot.x, dot.y) for dot in dots])
    if len(dots) > 1:
        is_written = _is_written(dots)
        places = places[:, ::-1] if is_written else places
        room = np.array([1.0 if dot.role == "rival" else _ROOM for dot in dots])
        for axis, share in enumerate((0.3, 1) if is_written else (0.6, 0.7)):
            order = places[:, axis].argsort(kind="stable")
            even = room[order].cumsum() - room[order] / 2
            places[order, axis] += share * ((even - even[0]) / np.ptp(even) - places[order, axis])
    return np.asarray(_MARGIN + places * (_WIDTH - 2 * _MARGIN, _HEIGHT - 2 * _MARGIN))


def _is_written(dots: Sequence[Dot]) -> bool:
    return len(dots) <= _WRITTEN and all(dot.role != "rival" for dot in dots)


def _legend(finding: Finding, dots: Sequence[Dot], colours: Mapping[str, str]) -> Markup:
    def entry(shape: str, colour: str, text: str, count: object = "") -> Markup:
        mark = Markup('<i class="dot {}" style="--c:{}"></i>').format(shape, colour)
        return Markup("<span>{}<bdi>{}</bdi> <b>{}</b></span>").format(mark, text, count)

    if own := next((dot.group for dot in dots if dot.role in ("train", "missed", "found")), None):
        roles = {"train": "its train rows", "found": "parsed right", "missed": "missed"}
        entries = [entry(role, colours[own], text) for role, text in roles.items() if role in {it.role for it in dots}]
        title = Markup('<strong style="color:{}">{}</strong>').format(colours[own], _name(own.replace("\n", "\n· ")))
        return div_html("key", title, *entries, Markup("<span><em>→</em> parsed as</span>"))
    drawn = Counter(dot.group for dot in dots)
    sizes = {
        side.title: f"{drawn[side.title]} of {len(side.examples):,}"
        for side in finding.sides
        if side.spans and drawn[side.title] < len(side.examples)
    }
    groups = Counter((dot.role == "suspect", dot.group, _shape(dot)) for dot in dots)
    entries = [
        entry(shape, colours[group], f"in doubt: {_name(group)}" if is_suspect else _name(group), sizes.get(group, n))
        for (is_suspect, group, shape), n in sorted(groups.items(), key=lambda pair: (not pair[0][0], -pair[1]))
    ]
    return div_html("key", *entries)


def _captions(
    dots: Sequence[Dot], places: Mapping[str, np.ndarray], examples: Mapping[str, Example], colours: Mapping[str, str]
) -> Iterator[_Caption]:
    """The most needed first: the row in doubt, the rivals' names, and then rows of each kind in turn."""
    kinds: dict[tuple[str, str], list[Dot]] = {}
    for dot in dots:
        kinds.setdefault((dot.role, dot.group), []).append(dot)
    for (_, group), own in ((kind, own) for kind, own in kinds.items() if kind[0] == "rival"):
        name, _, remark = group.partition("\n")
        name, middle = _shortened(_name(name), None, 34)[0], np.median([places[dot.id] for dot in own], axis=0)
        html = Markup('<b style="color:{}">{}</b><br>{}').format(colours[group], name, remark)
        yield _Caption(middle, html, round(1.15 * max(len(name), len(remark))), 2, "name")
    written = [own for (role, _), own in kinds.items() if role != "rival"]
    shares = (_WRITTEN if _is_written(dots) else {"found": 2, "": 12}.get(own[0].role, 8) for own in written)
    # An ambiguity's rows have no role, and begin with the pairs that are most alike.
    chosen = (spread(own, share) if own[0].role else own[:share] for own, share in zip(written, shares, strict=True))
    turns = [each for own in chosen for each in enumerate(own)]
    for _, dot in sorted(turns, key=lambda pair: (pair[1].role not in ("suspect", "train"), pair[0])):
        x, is_first = places[dot.id][0], dot.role == "suspect" and dot is dots[0]
        # With few points there is room for a whole line under each; else it goes on the wider side.
        width = _WIDTH - 2 * _MARGIN if len(dots) <= _WRITTEN // 2 else max(x, _WIDTH - x) - _MARGIN - 2 * _LETTER
        room = min(int(width / _LETTER / (1.1 if dot.role in ("suspect", "train") else 1)), _LONGEST)
        before, words, after = _shortened(examples[dot.id].text, dot.span, room)
        marked = Markup('<mark class="{}" style="--c:{}">{}</mark>').format(_shape(dot), colours[dot.group], words)
        html = Markup("<bdi>{}{}{}</bdi>").format(before, words and marked, after)
        if is_first:
            html += Markup('<br><b style="color:{}">{}</b>').format(colours[dot.group], _name(dot.group)[:room])
        letters = round(len(before + words + after) * (1.1 if dot.role in ("suspect", "train") else 1))
        yield _Caption(places[dot.id], html, letters, 1 + is_first, dot.role, dot.id)


def _shortened(text: str, span: Span | None, letters: int) -> tuple[str, str, str]:
    """The text before the span, in it and after it, cut to about so many letters in all."""
    start, end = span or (0, 0)
    first = max(min(start - max(letters - (end - start), 0) // 2, len(text) - letters, start), 0)
    last = first + letters
    if first and (space := text.find(" ", first - 1, start)) >= 0:
        first = space + 1
    before, after = "…" * bool(first) + text[first:start], text[end:last] + "…" * (last < len(text))
    return (before, text[start : min(end, last)], after) if span else (after, "", "")


def _laid_out(
    captions: Sequence[_Caption], dots: Sequence[Dot], places: Mapping[str, np.ndarray]
) -> Iterator[tuple[_Caption, np.ndarray, float]]:
    """Each caption that finds room, with the way from its point to where it is held, and how far along it that is."""
    spots, taken = np.array([places[dot.id] for dot in dots]), np.zeros((0, 2, 2))
    worth = np.array([3 if dot.role in ("train", "missed", "suspect") else 1 for dot in dots])
    for caption in captions:
        size = np.array([caption.letters * _LETTER + 4, caption.lines * (_LINE - 2)])
        gap = 13 if caption.style in ("suspect", "train") else 8
        beside = [(side * gap, _LINE * rise, side < 0) for rise in (0, -1, 1, -2, 2) for side in (1, -1)]
        under = [(0, side * (gap + size[1] / 2), caption.place[0] / _WIDTH) for side in (1, -1)]
        options = np.array([*beside[:2], *under, *beside[2:]], float)
        corners = caption.place + options[:, :2] - np.stack([options[:, 2], np.full(len(options), 0.5)], 1) * size
        low, high = corners[:, None], corners[:, None] + size
        is_free = ~((low < taken[:, 1]) & (taken[:, 0] < high)).all(2).any(1)
        is_free &= ((corners >= 0) & (corners + size <= (_WIDTH, _HEIGHT))).all(1)
        covered = ((low - 3 < spots) & (spots < high + 3)).all(2) @ worth
        best = int(np.where(is_free, 4 * covered + np.arange(len(options)), np.inf).argmin())
        if is_free[best] and (covered[best] < 3 or caption.style in ("name", "suspect", "train")):
            taken = np.concatenate([taken, [[corners[best], corners[best] + size]]])
            yield caption, options[best, :2], options[best, 2]


def _line(start: np.ndarray, end: np.ndarray, style: str) -> Markup:
    ends = np.array([start, end]) / (_WIDTH, _HEIGHT)
    return Markup('<line class="{}" x1="{:.1%}" y1="{:.1%}" x2="{:.1%}" y2="{:.1%}"/>').format(style, *ends.ravel())
