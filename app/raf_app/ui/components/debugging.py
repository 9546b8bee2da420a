"""The styles that the Map, Audit and Errors pages share."""

from functools import cache
from pathlib import Path

import streamlit as st


def debugging_styles() -> None:
    st.html(_styles())


@cache
def _styles() -> str:
    return f"<style>{(Path(__file__).with_name('static') / 'debugging.css').read_text(encoding='utf-8')}</style>"
