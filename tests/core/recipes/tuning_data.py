"""Requests that fine-tune a tiny encoder in seconds."""

from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_core.training.request import TrainingRequest

FAST = {
    "learning_rate": 5e-3,
    "head_learning_rate": 5e-3,
    "batch_size": 12,
    "dropout": 0,
    "token_dropout": 0,
    "train_embeddings": True,
    "decoder_heads": 4,
    "bf16": False,
    "checks": 1,
}
AWKWARD = [
    make_example(text, read_frame(frame, text))
    for text, frame in [
        ("wake me at 7am", "[IN:SET_ALARM [SL:HOUR 7 ] ]"),
        ("wake me at 9am", "[IN:SET_ALARM [SL:HOUR 9 ] ]"),
        ("call back", "[IN:CALL [SL:CONTACT ] ]"),
        ("call back now", "[IN:CALL [SL:CONTACT ] ]"),
        ("call back later", "[IN:CALL [SL:CONTACT ] ]"),
        ("never mind", "[IN:STOP ]"),
    ]
]
"""Spans that end inside a token, an empty slot, and a frame with no slot."""


def small_set(small_examples):
    """Five rows of each scenario, and the awkward ones."""
    by_scenario = {}
    for example in small_examples:
        if example.split == "train":
            by_scenario.setdefault(example.gold.scenario, []).append(example)
    return [*(example for rows in by_scenario.values() for example in rows[:5]), *AWKWARD]


def make_request(rows, encoder, recipe="finetune", *, held_out=(), bank=None, options=None, **settings):
    return TrainingRequest(
        rows,
        held_out,
        bank or build_bank(rows),
        recipe,
        "small",
        str(encoder),
        settings=FAST | settings,
        **(options or {}),
    )
