"""The choice between the fast encoder and the larger one, with what that one gains on the workspace's own rows."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import section, table_html
from raf_app.ui.components.notices import doing, tell
from raf_app.ui.components.text import md, note, percent
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.encoder.choice import SIZES, encoder_for
from raf_core.wording import plural
from raf_workspace.data.encoders import encoder_size, set_encoder_size
from raf_workspace.data.locales import current_locale
from raf_workspace.evaluation.encoders import KIND, EncoderComparison, queue_comparison
from raf_workspace.jobs.queue import latest_job
from raf_workspace.runs.options import other_encoder_note
from raf_workspace.storage.history import edits_since
from raf_workspace.storage.store import Store


def show_encoder(store: Store) -> None:
    size, names = encoder_size(store), [encoder_for(current_locale(store), each) for each in SIZES]
    key = f"encoder-{size}"

    def save() -> None:
        set_encoder_size(store, st.session_state[key])
        tell(f"The encoder is now the {st.session_state[key]} one.")

    section("Encoder", "The pretrained model that reads each utterance. It follows the language.")
    st.radio(
        "Size",
        list(SIZES),
        list(SIZES).index(size),
        SIZES.__getitem__,
        captions=[name.partition("/")[2] for name in names],
        label_visibility="collapsed",
        key=key,
        on_change=doing(save),
    )
    if kept := other_encoder_note(store):
        st.info(md(kept), icon=":material/info:")
        show_html(link_html("Go to Train", "train"))
    job = latest_job(store, KIND)
    compared = EncoderComparison.from_dict(job.result) if job and job.state == "done" else None
    if job and compared and compared.fast.encoder == names[0]:
        trials = compared.fast, compared.accurate
        rows = [[SIZES[it.size], percent(it.exact_match), f"{it.milliseconds:.0f} ms"] for it in trials]
        show_html(table_html(["Encoder", "Exact match", "A parse"], rows))
        edits = edits_since(store, job.revision)
        note(compared.sentence + (f" This was measured {plural(edits, 'edit')} ago." if edits else ""))
    job_panel(store, job, "Comparing")
    if job is None or job.state == "done":
        hint = "It fits the live parser over each, and may first download them."
        st.button(
            "Compare them on my rows", icon=":material/balance:", help=hint, on_click=doing(queue_comparison, store)
        )
