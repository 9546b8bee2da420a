"""Merging a workspace and a folder of text files, both ways."""
