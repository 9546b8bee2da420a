"""Putting made-up predictions into a workspace's store."""

import numpy as np

from raf_core.pipeline.predictions import Candidate, Prediction
from raf_workspace.evaluation.predictions import parser_version
from raf_workspace.predictions.table import write_predictions


def answer_with(store, run, rows, frames, confidence=0.5, familiarity=None):
    """Have a run, or for None the live parser, seem to give these frames."""
    predictions = [
        Prediction(
            row.text, (Candidate(frame, 0, 1),) if frame else (), confidence, np.zeros(1), familiarity=familiarity
        )
        for row, frame in zip(rows, frames, strict=True)
    ]
    write_predictions(store, parser_version(store, run), rows, predictions)
