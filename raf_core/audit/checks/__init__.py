"""A module for each check."""
