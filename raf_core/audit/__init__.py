"""Finding faults in annotated data. Checks take examples and predictions, never models."""
