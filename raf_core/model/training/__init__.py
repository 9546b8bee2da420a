"""The ``quick`` recipe: Retrieve-and-Fill with a small head over a frozen encoder."""
