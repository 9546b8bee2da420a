"""Plotly figures, built from data alone. Nothing here calls Streamlit."""
