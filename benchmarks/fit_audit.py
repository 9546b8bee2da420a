"""Fit the audit's weights, and write them to raf_core/audit/weights.json.

    python benchmarks/fit_audit.py DATA

The sets are HINT3's corrected labels (Arora et al. 2020), and drafts and planted errors in TOPv2 (Chen et al. 2020),
MASSIVE (FitzGerald et al. 2022) and BANKING77 (Casanueva et al. 2020). It takes about five minutes, and has no
randomness that is not seeded. audit.py fits again without each domain that it reports.
"""

import json
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
from audit_sets import BOTS, DRAFTED, drafted_errors, planted_errors, real_errors
from common import live
from scipy.optimize import minimize
from scipy.special import expit

from raf_core.audit.rows import make_row
from raf_core.audit.signals import WEIGHTS, Weights, measure

INTENT = ("intent", "intent_by_wording", "hard", "length", "constant")
SLOTS = (
    *("word", "word_by_wording", "surprise", "missed", "backed", "adds", "commoner"),
    *("scarce", "hard", "length", "constant"),
)
# Each set is a weight, a function and its arguments. People's own errors are the scarcest, so they count most.
SETS = (
    *((4, real_errors, name) for name in BOTS),
    *((2, real_errors, name) for name in DRAFTED),
    *((1, drafted_errors, name) for name in ("alarm", "event", "messaging", "navigation", "reminder", "weather")),
    *((1, drafted_errors, name) for name in ("massive", "banking")),
    *((1, planted_errors, name, 1500) for name in ("alarm", "event", "navigation", "weather")),
    *((1, planted_errors, name, 6000) for name in ("alarm", "navigation")),
)


@cache
def held_out(rows):
    return live(rows).predict(rows, held_out=True)


@cache
def table_of(data, weight, make, *arguments):
    """The rows' signals, with whether each is ``wrong``."""
    examples, truth = make(data, *arguments)
    pairs = list(zip(examples, held_out(examples), strict=True))
    return measure([make_row(*pair) for pair in pairs]) | {
        "wrong": np.array([row.id in truth for row in examples]),
        "weight": np.full(len(examples), weight),
    }


def weights_without(data, domain=None):
    tables = [table_of(data, *each) for each in SETS if each[2] != domain]
    return Weights(*_either_fault({name: np.concatenate([each[name] for each in tables]) for name in tables[0]}))


def _either_fault(table):
    """Both logistic models at once, since a row is only known to be wrong in one way or the other."""
    first, second = _columns(table, INTENT), _columns(table, SLOTS)

    def loss(weights):
        intent, slots = expit(first @ weights[: len(INTENT)]), expit(second @ weights[len(INTENT) :])
        slots *= table["has_slots"]
        sound = ((1 - intent) * (1 - slots)).clip(1e-9, 1 - 1e-9)
        slopes = table["weight"] * (1 - table["wrong"] / (1 - sound))
        value = -table["weight"] @ np.log(np.where(table["wrong"], 1 - sound, sound)) + weights @ weights / 2
        return value, np.concatenate([first.T @ (slopes * intent), second.T @ (slopes * slots)]) + weights

    start = np.array([-3.0 if name == "constant" else float(name in ("intent", "word")) for name in INTENT + SLOTS])
    best = minimize(loss, start, jac=True, method="BFGS").x
    return _named(INTENT, best[: len(INTENT)]), _named(SLOTS, best[len(INTENT) :])


def _columns(table, names):
    return np.stack([table[name] for name in names], axis=1)


def _named(names, weights):
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    WEIGHTS.write_text(json.dumps(asdict(weights_without(Path(sys.argv[1]))), indent=2) + "\n")
    print(WEIGHTS.read_text())
