"""The styles that the Map, Audit and Errors pages share."""

from pathlib import Path

import streamlit as st


def debugging_styles() -> None:
    st.html(Path(__file__).with_name("static") / "debugging.css")
