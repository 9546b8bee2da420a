"""The phrasings that a finding is about, each with a link that opens it for editing."""

from __future__ import annotations

from markupsafe import Markup

from raf_app.ui.components.frames import frame_html, label_name
from raf_app.ui.markup import div_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.audit.findings import Finding, Phrased
from raf_core.wording import plural

_PAIRS = 3


def phrasings_html(finding: Finding) -> Markup:
    """An overlap has pairs of readings. A conflict has one reading, whose frame the card shows beside the example's."""
    if finding.examples:
        return Markup().join(div_html("raf-evidence", _template(each)) for each in finding.phrasings)
    pairs = list(zip(finding.phrasings[::2], finding.phrasings[1::2], strict=True))
    shown = [div_html("raf-evidence", *map(_reading, pair)) for pair in pairs]
    if len(shown) <= _PAIRS:
        return Markup().join(shown)
    rest = Markup('<details class="raf-more-pairs"><summary>{}</summary>{}</details>')
    more = f"{plural(len(shown) - _PAIRS, 'more pair')} of phrasings"
    return Markup().join(shown[:_PAIRS]) + rest.format(more, Markup().join(shown[_PAIRS:]))


def _reading(reading: Phrased) -> Markup:
    return div_html("raf-reading", frame_html(reading.text, reading.frame), _template(reading))


def _template(reading: Phrased) -> Markup:
    intent = reading.frame.label
    link = link_html(f"Edit in {label_name(intent)}", "label", label=intent, view="phrasings", edit=reading.template)
    return div_html("raf-template", Markup("<span>{}</span>").format(typed_html(reading.template)), link)
