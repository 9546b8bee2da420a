"""The settings of the ``tuned`` recipe."""

from dataclasses import dataclass

from raf_core.model.settings import QuickSettings
from raf_core.training.settings import setting


@dataclass(frozen=True)
class TunedSettings(QuickSettings):
    """Those of ``quick`` are for the head over the frozen encoder, which comes first."""

    tuning_epochs: float = setting(0.0, "Passes that train the encoder too; 0 chooses by the rows", high=100_000)
    encoder_learning_rate: float = setting(0.0, "The encoder's peak rate; 0 chooses by its width", high=1)
    token_dropout: float = setting(0.1, "The share of tokens hidden from the encoder in training", high=0.9)
    anchor: float = setting(1.0, "How firmly sentence vectors are held where they were, which abstaining needs")
    head_share: float = setting(0.5, "The share of its learning rate that the head keeps meanwhile", low=0.01, high=1)
    checkpoint_seconds: float = setting(60.0, "The time between checkpoints")
