"""Bytes to text, and the syntaxes that formats are written in: CSV, JSON and YAML."""
