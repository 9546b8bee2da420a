"""The workbench's colours. ``style.css`` repeats the neutral ones as variables."""

from zlib import crc32

INK = "#1c2033"
LINE = "#e2e4ed"
PRIMARY = "#4f46e5"
GOOD = "#15803d"
WARN = "#b45309"
BAD = "#dc2626"

# Each is dark enough to read as small text on its own tint. None is red, which means wrong.
PALETTE = (
    "#5b21b6", "#c2410c", "#047857", "#be185d", "#7c3aed", "#0e7490",
    "#a16207", "#2563eb", "#4d7c0f", "#a21caf", "#0369a1", "#475569", "#0f766e",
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


def label_color(label: str) -> str:
    """A label's colour, as ``#rrggbb``: the same on every page and in every workspace."""
    return PALETTE[crc32(label.encode(errors="replace")) % len(PALETTE)]
