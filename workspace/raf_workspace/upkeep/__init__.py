"""Backups and caches."""
