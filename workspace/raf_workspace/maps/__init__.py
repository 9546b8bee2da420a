"""Maps of a run's space: its readings of utterances, their layouts, and how they grow with data."""
