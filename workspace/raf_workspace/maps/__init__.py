"""Maps of a run's space: its embeddings of utterances, their layouts, and how they grow with data."""
