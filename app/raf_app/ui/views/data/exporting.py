"""Write the examples to a file, and say what its format could not hold before it is downloaded."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from raf_app.ui.components.layout import empty_state, showing_errors
from raf_app.ui.components.text import h, md
from raf_core.data.examples import SPLITS
from raf_core.formats import WRITE_FORMATS, WRITE_SUFFIXES
from raf_core.wording import plural
from raf_workspace.data.transfer import export
from raf_workspace.status import status
from raf_workspace.storage.store import Store


def show_export(store: Store) -> None:
    here = status(store)
    if not here.examples and not here.scenarios:
        empty_state("Nothing to export yet", "Add some examples first.", ("Import files", "data?view=import"))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        format = st.selectbox("Format", list(WRITE_FORMATS), format_func=WRITE_FORMATS.__getitem__)
        split = st.selectbox("Split", SPLITS, index=None, placeholder="All splits", width=170)
        domain = st.selectbox("Domain", list(here.domains), index=None, placeholder="All domains", width=200)
        wanted = (format, split, domain, here.revision)
        prepared = st.session_state.get("export", (None,))[0] == wanted
        prepare = st.button("Prepare the file", type="secondary" if prepared else "primary")
    # The split is a whole word of the name, so that importing the file restores it in any format.
    name = "-".join(["examples", *([split] if split else [])]) + WRITE_SUFFIXES[format]
    if prepare:
        with showing_errors(), st.spinner("Writing…"), TemporaryDirectory() as folder:
            written = export(store, Path(folder, name), format=format, split=split, domain=domain)
            st.session_state["export"] = (wanted, written, Path(folder, name).read_bytes())
            st.rerun()
    if not prepared:
        st.caption("Anything that the format cannot hold is listed before you download.")
        return
    _, written, content = st.session_state["export"]
    with st.container(border=True):
        st.html(f"<b>{plural(written.written, 'example')} in {h(name)}</b>")
        if written.losses:
            losses = "\n".join(f"- {md(loss)}" for loss in written.losses)
            st.warning(f"**What this format cannot hold**\n\n{losses}", icon=":material/warning:")
        else:
            st.success("Nothing is left out.", icon=":material/check_circle:")
        st.download_button("Download", content, name, type="primary", icon=":material/download:", on_click="ignore")
