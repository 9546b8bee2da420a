"""Packages that work without the workspace, and their cards."""
