"""Backups, caches, and the size of the database."""
