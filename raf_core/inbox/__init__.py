"""Sorting and grouping unlabelled utterances. It takes predictions and vectors, not models."""
