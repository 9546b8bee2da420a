"""Holds only the script, because Streamlit puts the folder of its script on the import path."""
