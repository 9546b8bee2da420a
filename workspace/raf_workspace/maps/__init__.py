"""Maps of a parser's space: what is on them, where each point lies, and how they grow with data."""
