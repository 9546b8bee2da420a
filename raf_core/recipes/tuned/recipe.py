"""The declaration of the ``tuned`` recipe."""

from raf_core.model.presets import QUICK
from raf_core.model.settings import TunedSettings
from raf_core.training.recipe import Preset, Recipe
from raf_core.encoder.hub import DEFAULT_ENCODER

TUNED = Recipe(
    "tuned",
    "The quick head, and then the encoder trained with it. It pays from a few thousand examples, and wants a GPU.",
    {"default": Preset("MiniLM, tuned", DEFAULT_ENCODER, TunedSettings())},
    trainer=f"{__package__}.training:train",
    engines={"tuned": f"{__package__}.files:load", "quick-onnx": QUICK.engines["quick-onnx"]},
    exporter=QUICK.exporter,
    tunes_encoder=True,
)
