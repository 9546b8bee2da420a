"""Tool lists and logged calls."""
