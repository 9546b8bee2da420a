"""The parts of the ``quick`` recipe that need no torch: what it predicts, and how that becomes a frame."""
