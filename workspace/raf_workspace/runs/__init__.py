"""Trained parsers: making them, keeping them, and parsing with them."""
