"""Presets and settings of the recipes that fine-tune their encoder: ``finetune`` and ``span-pointer``."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from raf_core.errors import ModelError
from raf_core.recipes.finetune.representations import CANONICAL, DEFAULT_REPRESENTATION, REPRESENTATIONS

SMALL_PRESET, GPU_PRESET = "small", "roberta-base"


def _setting(default: Any, help: str, *, low: float = 0, high: float = math.inf, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"help": help, "low": low, "high": high, "choices": choices})


@dataclass(frozen=True)
class Settings:
    """What both recipes can set. The defaults are the papers' for RoBERTa base."""

    epochs: int = _setting(40, "Passes over the train rows in each round; 0 chooses by their number")
    batch_size: int = _setting(40, "Rows in a batch, over all processes together", low=1)
    accumulation: int = _setting(1, "Batches whose gradients make one step", low=1)
    learning_rate: float = _setting(2e-5, "The encoder's peak learning rate", high=1)
    head_learning_rate: float = _setting(0.0, "That of the layers on top; 0 uses learning_rate", high=1)
    warmup_steps: int = _setting(1000, "Steps to reach the peak rate; at most a tenth of a round")
    weight_decay: float = _setting(0.01, "AdamW's weight decay", high=1)
    label_smoothing: float = _setting(0.2, "The weight of the decoder's label-smoothing penalty")
    r3f: float = _setting(0.0, "The weight of the R3F term; 0 turns it off, and saves a second pass")
    r3f_noise: float = _setting(1e-5, "R3F's noise on token embeddings is uniform within plus or minus this")
    dropout: float = _setting(0.1, "Dropout in the layers on top", high=0.9)
    encoder_dropout: bool = _setting(True, "Use the encoder's own dropout, which is slow on a CPU")
    token_dropout: float = _setting(0.0, "The share of an utterance's tokens hidden in training", high=0.9)
    train_embeddings: bool = _setting(True, "Train the encoder's token embeddings too")
    pooling: str = _setting("first", "A text's vector: its first token, or the mean", choices=("first", "mean"))
    decoder_layers: int = _setting(1, "Transformer layers in the decoder", low=1, high=24)
    decoder_heads: int = _setting(16, "Its attention heads; lowered to a divisor of the encoder's width", low=1)
    bf16: bool = _setting(True, "Train in bfloat16 where the hardware supports it")
    checks: int = _setting(8, "How often eval rows are scored in a round")
    check_rows: int = _setting(2000, "How many eval rows a check scores at most", low=1)
    checkpoint_seconds: float = _setting(120.0, "The time between checkpoints")

    def epochs_for(self, rows: int) -> int:
        """Small sets need many passes and large ones few, so the steps grow with the square root of the rows."""
        return self.epochs or min(max(round(self._effort() / math.sqrt(max(rows, 1))), 2), 100)

    def _effort(self) -> float:
        return 130


@dataclass(frozen=True)
class FinetuneSettings(Settings):
    retrieval_weight: float = _setting(2.69, "The weight of the retrieval loss beside the filling loss")
    retriever: str = _setting(
        "bi-encoder", "classifier gives the paper's classify-and-fill", choices=("bi-encoder", "classifier")
    )
    negatives: str = _setting(
        "model", "Where the second round's hard negatives come from", choices=("model", "edit-distance", "none")
    )
    hard_negatives: int = _setting(3, "Hard negatives for each example", low=1)
    identity_masking: bool = _setting(True, "Never count an example's own scenario among its negatives")
    fusion: bool = _setting(True, "The filler reads the scenario encoder's states, not label embeddings")
    shared_encoder: bool = _setting(True, "One encoder reads both utterances and scenarios")
    representation: str = _setting(
        DEFAULT_REPRESENTATION, "The string read at inference", choices=(*REPRESENTATIONS, CANONICAL)
    )
    sampling: bool = _setting(True, "Draw each scenario's representation anew at each step")
    automatic: bool = _setting(True, "Use the representations with automatic descriptions")
    handmade: bool = _setting(True, "Use the representations with handmade descriptions")
    examples: bool = _setting(True, "Use the representations with example values")
    verify: bool = _setting(False, "Train a word tagger too, and let it choose among the top 20 scenarios")

    @property
    def fixed_representation(self) -> str:
        """``representation``, less what the other settings leave out."""
        kind = self.representation if self.examples else self.representation.removesuffix("-exs")
        if not self.handmade:
            return kind.replace("curated", "automatic")
        return kind if self.automatic else kind.replace("automatic", "curated")

    @property
    def training_representations(self) -> tuple[str, ...]:
        if self.representation == CANONICAL or not self.sampling:
            return (self.fixed_representation,)
        parts = {"automatic": self.automatic, "curated": self.handmade, "exs": self.examples}
        return tuple(kind for kind in REPRESENTATIONS if all(parts.get(part, True) for part in kind.split("-")))


@dataclass(frozen=True)
class SpanPointerSettings(Settings):
    form: str = _setting("span", "A slot holds its endpoints, or the index of every word", choices=("span", "index"))
    beam: int = _setting(5, "How many of the likeliest lengths are decoded", low=1, high=100)
    length_weight: float = _setting(0.5, "The weight of the length loss beside the label loss")
    length_smoothing: float = _setting(0.25, "The weight of the length module's label-smoothing penalty")
    r3f_length: float = _setting(0.0, "The weight of the R3F term on lengths")

    def _effort(self) -> float:
        return 400


@dataclass(frozen=True)
class Preset:
    title: str
    encoder: str
    settings: Settings


_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_BASE, _LARGE, _XLMR = "FacebookAI/roberta-base", "FacebookAI/roberta-large", "FacebookAI/xlm-roberta-base"
_SMALL: dict[str, Any] = {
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
# The span pointer paper gives only the ranges that it swept; these values lie inside them.
_POINTER = SpanPointerSettings(batch_size=32, label_smoothing=0.1, r3f=0.001, r3f_length=0.01)

PRESETS: dict[str, dict[str, Preset]] = {
    "finetune": {
        "small": Preset("MiniLM, for a CPU", _MINILM, FinetuneSettings(**_SMALL, retrieval_weight=1.0, verify=True)),
        "roberta-base": Preset("RoBERTa base, as published", _BASE, FinetuneSettings()),
        "roberta-large": Preset(
            "RoBERTa large, as published",
            _LARGE,
            FinetuneSettings(learning_rate=3e-5, batch_size=12, retrieval_weight=4.0, decoder_heads=16),
        ),
        "xlm-r": Preset("XLM-R base, multilingual, as published", _XLMR, FinetuneSettings(batch_size=16)),
    },
    "span-pointer": {
        "small": Preset("MiniLM, for a CPU", _MINILM, SpanPointerSettings(**_SMALL)),
        "roberta-base": Preset("RoBERTa base", _BASE, _POINTER),
        "roberta-large": Preset("RoBERTa large", _LARGE, replace(_POINTER, batch_size=16)),
        "xlm-r": Preset("XLM-R base, multilingual", _XLMR, replace(_POINTER, batch_size=16)),
    },
}


def default_preset(has_gpu: bool) -> str:
    return GPU_PRESET if has_gpu else SMALL_PRESET


def find_preset(recipe: str, name: str) -> Preset:
    if name not in PRESETS[recipe]:
        raise ModelError(f"The {recipe} recipe has no preset {name!r}. Choose from {', '.join(PRESETS[recipe])}.")
    return PRESETS[recipe][name]


def resolve_settings(recipe: str, preset: str, overrides: Mapping[str, Any]) -> Settings:
    """The preset's settings with ``overrides``, whose values may be strings as typed. Raises ``ModelError``."""
    settings = find_preset(recipe, preset).settings
    known = {item.name: item for item in fields(settings)}
    values = {}
    for name, value in overrides.items():
        if (item := known.get(name.replace("-", "_"))) is None:
            close = get_close_matches(name, known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise ModelError(f"The {recipe} recipe has no setting {name!r}. {advice}")
        values[item.name] = _read_value(item.name, value, type(item.default), item.metadata)
    settings = replace(settings, **values)
    if isinstance(settings, FinetuneSettings) and not (settings.automatic or settings.handmade):
        raise ModelError("The settings automatic and handmade are both off, which leaves no description. Keep one.")
    return settings


def _read_value(name: str, value: Any, kind: type, rules: Mapping[str, Any]) -> Any:
    typed = str(value).strip().lower()
    if kind is bool:
        if typed in ("true", "on", "yes", "1", "false", "off", "no", "0"):
            return typed in ("true", "on", "yes", "1")
        wanted = "true or false"
    elif kind is str:
        if typed in rules["choices"]:
            return typed
        wanted = f"one of {', '.join(rules['choices'])}"
    else:
        try:
            number = kind(typed)
        except ValueError:
            number = math.nan
        if rules["low"] <= number <= min(rules["high"], 1e9):
            return number
        bounds = f"from {rules['low']} to {rules['high']}" if rules["high"] < math.inf else f"of {rules['low']} or more"
        wanted = f"a {'whole ' * (kind is int)}number {bounds}"
    raise ModelError(f"The setting {name} must be {wanted}, but is {value!r}.")


def setting_help(recipe: str) -> dict[str, str]:
    """A line on each of the recipe's settings, by name."""
    return {item.name: item.metadata["help"] for item in fields(PRESETS[recipe][SMALL_PRESET].settings)}
