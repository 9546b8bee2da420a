"""The script that Streamlit runs on every interaction."""

from raf_app.ui.shell import run

run()
