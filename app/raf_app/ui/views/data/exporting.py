"""Write the examples to a file, and say what its format could not hold before it is downloaded."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import download_button, empty_state
from raf_app.ui.components.notices import acting
from raf_app.ui.components.text import for_page, md
from raf_app.ui.markup import show_html
from raf_core.data.examples import SPLITS
from raf_core.formats.writing import WITHOUT_EXAMPLES, WRITE_FORMATS
from raf_core.wording import plural
from raf_workspace.data.domains import list_domains
from raf_workspace.data.transfer_jobs import Exported, find_export, queue_export
from raf_workspace.storage.store import Store


def show_export(store: Store) -> None:
    if not store.revision():
        empty_state("Nothing to export yet", "Add some examples first.", ("Import files", "data?view=import"))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = {
            "format": st.selectbox("Format", list(WRITE_FORMATS), format_func=WRITE_FORMATS.__getitem__),
            "split": st.selectbox("Split", SPLITS, index=None, placeholder="All splits", width=170),
            "domain": st.selectbox("Domain", list_domains(store), index=None, placeholder="All domains", width=200),
        }
        export = find_export(store, options)
        prepare = st.button("Prepare the file", type="secondary" if export else "primary")
    if prepare:
        with acting():
            queue_export(store, options)
    if export is None:
        st.caption("Anything that the format cannot hold is listed before you download.")
    elif isinstance(export, Exported):
        _offer(export, counted=options["format"] not in WITHOUT_EXAMPLES)
    else:
        job_panel(store, export, "Exporting")


def _offer(export: Exported, *, counted: bool) -> None:
    name, written = export.path.name, export.written
    with st.container(border=True):
        show_html(Markup("<b>{}{}</b>").format(plural(written.written, "example") + " in " if counted else "", name))
        if written.losses:
            losses = "\n".join(f"- {md(for_page(loss))}" for loss in written.losses)
            st.warning(f"**What this format cannot hold**\n\n{losses}", icon=":material/warning:")
        else:
            st.success("Nothing is left out.", icon=":material/check_circle:")
        download_button("Download", export.path.read_bytes, name, primary=True)
