"""The workbench's colours. ``style.css`` repeats the neutral ones as variables."""

from collections.abc import Callable
from zlib import crc32

INK = "#1c2033"
LINE = "#e2e4ed"
PRIMARY = "#4f46e5"
GOOD = "#15803d"
WARN = "#b45309"
BAD = "#dc2626"

# Each is dark enough to read as small text on its own tint, and the first differ most. None is red, which means wrong.
PALETTE = (
    "#2563eb", "#c95700", "#15803d", "#9333ea", "#db2777", "#0e7490", "#8a6d00", "#475569",
    "#7c2d12", "#1e3a8a", "#5f7d0c", "#86198f", "#0b8577", "#6366f1", "#14532d", "#0277b5",
)  # fmt: skip

STREAMLIT_THEME = {
    "base": "light",
    "primaryColor": PRIMARY,
    "backgroundColor": "#ffffff",
    "secondaryBackgroundColor": "#f5f6fa",
    "textColor": INK,
    "linkColor": PRIMARY,
    "linkUnderline": False,
    "borderColor": LINE,
    "showWidgetBorder": True,
    "greenColor": GOOD,
    "orangeColor": WARN,
    "redColor": BAD,
    "codeTextColor": INK,
    "baseFontSize": 15,
    "baseRadius": "0.55rem",
    "headingFontSizes": ["1.9rem", "1.35rem", "1.12rem", "1rem", "1rem", "1rem"],
    "headingFontWeights": [700, 600, 600, 600, 600, 600],
    "metricValueFontSize": "1.9rem",
    "metricValueFontWeight": 600,
    "chartCategoricalColors": list(PALETTE),
    "sidebar.backgroundColor": "#171a2e",
    "sidebar.secondaryBackgroundColor": "#252a47",
    "sidebar.textColor": "#e6e8f5",
    "sidebar.primaryColor": "#a5b4fc",
    "sidebar.linkColor": "#a5b4fc",
    "sidebar.borderColor": "#30365a",
}


_places: list[Callable[[str], int]] = [lambda name: crc32(name.encode(errors="replace"))]


def use_colours(place: Callable[[str], int]) -> None:
    """Take the labels' places in the palette from a workspace. A process shows one workspace at a time."""
    _places[0] = place


def place_of(name: str) -> int:
    return _places[0](name)


def label_color(label: str) -> str:
    """The colour of a label or a scenario, as ``#rrggbb``: the same on every page and on every map."""
    return PALETTE[place_of(label) % len(PALETTE)]
