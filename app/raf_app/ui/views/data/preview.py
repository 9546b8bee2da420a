"""What an import would do, before anything is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.examples import example_rows, paged
from raf_app.ui.components.frames import frame_html, label_html
from raf_app.ui.components.layout import section, stats, table_html
from raf_app.ui.components.text import for_page, note, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, row_html, show_html, typed_html
from raf_core.data.examples import SPLITS
from raf_core.formats.contents import Remark
from raf_core.formats.reading import READ_FORMATS
from raf_core.wording import plural
from raf_workspace.data.transfer import ImportReport
from raf_workspace.data.transfer_jobs import KEPT_ROWS, Preview

_SHOWN = 10
_LABELS_SHOWN = 300


def show_totals(preview: Preview, report: ImportReport) -> None:
    kinds = Counter(report.formats.values())
    formats = Markup().join(tag_html(READ_FORMATS.get(kind, kind), "primary") for kind in kinds)
    facts = [f"{preview.splits[split]:,} {split}" for split in SPLITS if split in preview.splits]
    known = {"described label": report.described, "new phrase": report.values, "new phrasing": report.phrasings}
    known |= {
        "new or changed rule": report.rules,
        "new or changed tool": report.tools,
        "locale": int(bool(report.locale)),
    }
    facts += [plural(count, noun) for noun, count in known.items() if count]
    read = bold_html(f"{plural(len(report.formats), 'file')} read as")
    show_html(div_html("raf-line", read, formats, muted_html(" · ".join(facts))))
    unlabelled = f"{report.unlabelled:,} unlabelled, for the Inbox" if report.unlabelled else "will be added"
    stats(
        ("New examples", f"{report.added:,}", unlabelled),
        ("New labels", f"{len(report.new_labels):,}", f"and {plural(report.new_scenarios, 'new scenario')}"),
        ("Duplicates", f"{report.duplicates:,}", "repeated, or here already"),
        ("Conflicts", f"{report.conflict_count:,}", "one text, several frames"),
        ("Rejected", f"{preview.rejected:,}", "cannot be read"),
    )
    if report.held_out:
        note(f"The duplicates include {plural(report.held_out, 'train row')} whose text is held out, and stays so.")
    if report.other_split:
        shared = plural(report.other_split, "new example")
        st.warning(
            f"The workspace holds the text of {shared} in another split, which flatters scores.",
            icon=":material/warning:",
        )


def show_phrase_totals(preview: Preview, report: ImportReport) -> None:
    stats(
        ("New phrases", f"{report.values:,}", "will be added"),
        ("Duplicates", f"{report.duplicates:,}", "repeated, or listed already"),
        ("Rejected", f"{preview.rejected:,}", "cannot be read"),
    )


def show_details(preview: Preview, report: ImportReport) -> None:
    _remarks("Rejected rows", report.rejected, "rejected")
    _remarks("Notes", report.notes, "notes")
    if report.conflicts:
        shown = len(report.conflicts)
        more = f" These are the first {shown}." if report.conflict_count > shown else ""
        section("Conflicts", f"Each frame is kept as an example of its own; the audit helps to settle them.{more}")
        readings = (Markup().join(frame_html(one.text, frame) for frame in one.frames) for one in report.conflicts)
        show_html(div_html("raf-rows scrolls", *map(row_html, readings)))
    if report.new_labels:
        section("New labels")
        show_html(div_html("raf-line", *(label_html(label) for label in report.new_labels[:_LABELS_SHOWN])))
        if hidden := len(report.new_labels[_LABELS_SHOWN:]):
            note(f"And {hidden:,} more. So many labels may mean that the wrong column was taken for the intent.")
    if preview.rows:
        section("The rows, as read", _first(preview.rows))
        with paged(preview.rows, "import-rows", _SHOWN) as page:
            example_rows(page, "import-rows", tags=lambda row: tag_html(row.domain))
    if preview.phrases:
        section("The phrases, as read", _first(preview.phrases))
        with paged(preview.phrases, "import-phrases", _SHOWN) as phrases:
            rows = [[typed_html(phrase), typed_html(value), label_html(slot)] for slot, phrase, value in phrases]
            show_html(table_html(["Phrase", "Means", "Slot"], rows))


def _first(shown: Sequence[object]) -> str:
    return f"These are the first {KEPT_ROWS}." if len(shown) == KEPT_ROWS else ""


def _remarks(title: str, remarks: Sequence[Remark], key: str) -> None:
    if not remarks:
        return
    section(title, _first(remarks))
    with paged(remarks, f"import-{key}", _SHOWN) as page:
        rows = [[remark.file, str(remark.line or "–"), for_page(remark.reason)] for remark in page]
        show_html(table_html(["File", ">Line", "Reason"], rows))
