"""The settings and encoders that the papers' two recipes share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from raf_core.training.settings import Settings, setting

BASE, LARGE, XLM_R = "FacebookAI/roberta-base", "FacebookAI/roberta-large", "FacebookAI/xlm-roberta-base"
SMALL: dict[str, Any] = {
    "epochs": 0,
    "batch_size": 16,
    "learning_rate": 2e-4,
    "head_learning_rate": 1e-3,
    "label_smoothing": 0.1,
    "encoder_dropout": False,
    "token_dropout": 0.1,
    "train_embeddings": False,
    "pooling": "mean",
    "decoder_heads": 6,
    "checks": 3,
    "check_rows": 300,
    "checkpoint_seconds": 30.0,
}
"""What the ``small`` presets change, for MiniLM on a CPU."""


@dataclass(frozen=True)
class PaperSettings(Settings):
    """What both recipes can set. The defaults are the papers' for RoBERTa base."""

    epochs: int = setting(40, "Passes over the train rows in each round; 0 chooses by their number")
    batch_size: int = setting(40, "Rows in a batch, over all processes together", low=1)
    accumulation: int = setting(1, "Batches whose gradients make one step", low=1)
    learning_rate: float = setting(2e-5, "The encoder's peak learning rate", high=1)
    head_learning_rate: float = setting(0.0, "That of the layers on top; 0 uses learning_rate", high=1)
    warmup_steps: int = setting(1000, "Steps to reach the peak rate; at most a tenth of a round")
    weight_decay: float = setting(0.01, "AdamW's weight decay", high=1)
    label_smoothing: float = setting(0.2, "The weight of the decoder's label-smoothing penalty")
    r3f: float = setting(0.0, "The weight of the R3F term; 0 turns it off, and saves a second pass")
    r3f_noise: float = setting(1e-5, "R3F's noise on token embeddings is uniform within plus or minus this")
    dropout: float = setting(0.1, "Dropout in the layers on top", high=0.9)
    encoder_dropout: bool = setting(True, "Use the encoder's own dropout, which is slow on a CPU")
    token_dropout: float = setting(0.0, "The share of an utterance's tokens hidden in training", high=0.9)
    train_embeddings: bool = setting(True, "Train the encoder's token embeddings too")
    pooling: str = setting("first", "A text's vector: its first token, or the mean", choices=("first", "mean"))
    decoder_layers: int = setting(1, "Transformer layers in the decoder", low=1, high=24)
    decoder_heads: int = setting(16, "Its attention heads; lowered to a divisor of the encoder's width", low=1)
    bf16: bool = setting(True, "Train in bfloat16 where the hardware supports it")
    checks: int = setting(8, "How often eval rows are scored in a round")
    check_rows: int = setting(2000, "How many eval rows a check scores at most", low=1)
    checkpoint_seconds: float = setting(120.0, "The time between checkpoints")

    def epochs_for(self, rows: int) -> int:
        """Small sets need many passes and large ones few, so the steps grow with the square root of the rows."""
        return self.epochs or min(max(round(self._epoch_scale() / math.sqrt(max(rows, 1))), 2), 100)

    def _epoch_scale(self) -> float:
        """Divided by the square root of the rows, it gives the epochs."""
        return 130
