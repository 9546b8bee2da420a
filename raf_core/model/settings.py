"""The settings of the recipes that train a head."""

from dataclasses import dataclass

from raf_core.errors import ModelError
from raf_core.training.settings import Settings, setting


@dataclass(frozen=True)
class QuickSettings(Settings):
    """What is left at 0 or None is chosen from the number of rows."""

    epochs: float = setting(0.0, "Passes over the train rows; 0 chooses by their number", high=100_000)
    batch_size: int = setting(0, "Rows in a step; 0 chooses by their number", high=100_000)
    learning_rate: float = setting(0.0, "The peak rate; 0 chooses by the head's width", high=100_000)
    size: int = setting(0, "The head's width; 0 chooses by the rows, or keeps the parent's", high=4096)
    dropout: float | None = setting(None, "The share of the head's units hidden in training", high=0.99)
    word_dropout: float | None = setting(None, "The share of words hidden in training", high=0.99)

    def __post_init__(self) -> None:
        if 0 < self.size < 8:
            raise ModelError(f"The setting size cannot be {self.size}. Give a number from 8 to 4,096.")


@dataclass(frozen=True)
class BlendSettings(QuickSettings):
    """A run records in ``inbox_rows`` how many it learned from."""

    inbox_rows: int = setting(1000, "The most unlabelled utterances that are parsed to learn from", high=100_000)
    inbox_share: float = setting(0.5, "The share of those parses, the surest, that the head learns from", high=1)


@dataclass(frozen=True)
class TunedSettings(QuickSettings):
    """Those of ``quick`` are for the head over the frozen encoder, which comes first."""

    tuning_epochs: float = setting(0.0, "Passes that train the encoder too; 0 chooses by the rows", high=100_000)
    encoder_learning_rate: float = setting(0.0, "The encoder's peak rate; 0 chooses by its width", high=1)
    token_dropout: float = setting(0.1, "The share of tokens hidden from the encoder in training", high=0.9)
    anchor: float = setting(1.0, "How firmly sentence vectors are held where they were, which abstaining needs")
    head_share: float = setting(0.5, "The share of its learning rate that the head keeps meanwhile", low=0.01, high=1)
    checkpoint_seconds: float = setting(60.0, "The time between checkpoints")
