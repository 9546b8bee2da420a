"""An ambiguous slot's rows, lined up on the words in doubt, so that one sees whether anything tells them apart."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import SIDES
from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.markup import div_html
from raf_app.ui.views.audit.verdicts import start_settling
from raf_core.audit.concordance import Line, concordance
from raf_core.audit.findings import Finding
from raf_core.audit.pictures import spread
from raf_core.wording import plural

_SHOWN, _CONTEXT = 60, 40


def show_concordance(finding: Finding) -> None:
    words = st.text_input(
        "Only rows with these words",
        placeholder="Only rows with these words",
        icon=":material/filter_list:",
        label_visibility="collapsed",
        key=f"narrow-{finding.key}",
    )
    lines = concordance(finding, words)
    part = button_html(f"Settle these {len(lines):,}…", "found") if words.strip() and lines else ""
    hint = (
        f"{min(len(lines), _SHOWN):,} of {plural(len(lines), 'row')}" if lines[_SHOWN:] else plural(len(lines), "row")
    )
    bar = Markup(
        '<div class="raf-bulk"><span class="none">{}</span><span class="some"><span data-pick-count></span> ticked {}'
        "</span></div>"
    ).format(
        Markup("{} {}").format(hint, part or "· tick some to settle only those"), button_html("Settle them…", "ticked")
    )
    rows = div_html("raf-rows raf-concordance", bar, *map(_line_html, spread(lines, _SHOWN)))
    if click := clickable(div_html("raf-scrolling", rows), f"concordance-{finding.key}"):
        start_settling(finding.key, click.values if click.action == "ticked" else [line.id for line in lines])
        st.rerun()


def _line_html(line: Line) -> Markup:
    return Markup(
        '<label data-id="{0}" style="--c:{1}" title="{2}{3}{4}"><input type="checkbox" data-pick="{0}">'
        '<span class="before"><bdi>{5}</bdi></span><mark>{3}</mark><span class="after">{6}</span></label>'
    ).format(
        line.id, SIDES[line.side], line.before, line.words, line.after, line.before[-_CONTEXT:], line.after[:_CONTEXT]
    )
