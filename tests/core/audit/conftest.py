"""Short ways to write examples and a model's opinion of them."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, read_frame
from raf_core.pipeline.predictions import Candidate, Prediction


@pytest.fixture
def row():
    """Makes an example with a fresh id from a bracket string that holds every word."""
    ids = count(1)
    return lambda source, **fields: replace(make_example(*read_annotated(source), **fields), id=str(next(ids)))


@pytest.fixture
def believe():
    """Makes the prediction of a model that spreads its belief over these frames, best first."""

    def make(example, *frames, shares=None):
        frames = [read_frame(frame, example.text) if isinstance(frame, str) else frame for frame in frames]
        shares = shares or [1 / len(frames)] * len(frames)
        candidates = tuple(Candidate(frame, np.log(share), share) for frame, share in zip(frames, shares, strict=True))
        return Prediction(example.text, candidates, shares[0], np.zeros(2))

    return make
