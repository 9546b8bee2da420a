"""The log of what the service parsed, in JSON lines that ``raf import`` reads as unlabelled utterances."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from raf_core.data.expectations import NOTHING, Expectation
from raf_core.pipeline.predictions import Parse


def log_parses(path: Path, parses: Iterable[Parse], expected: Expectation = NOTHING) -> None:
    """Append a line for each. The file is opened anew each time, so it can be moved away while the service runs."""
    time, lines = datetime.now(UTC).isoformat(timespec="seconds"), []
    for parse in parses:
        served = {"time": time, "scenario": parse.scenario, "confidence": parse.confidence, "is_new": parse.is_new}
        served["sure"] = parse.sure
        lines.append(json.dumps(expected.into({"text": parse.text, "served": served}), ensure_ascii=False) + "\n")
    # What people said is private, so a new file is its owner's alone.
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write("".join(lines).encode())
