"""What authors write: frames, examples, and the bank of scenarios with their descriptions."""
