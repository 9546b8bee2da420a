"""The declaration of the ``live`` recipe."""

from raf_core.training.recipe import Preset, Recipe
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.training.settings import Settings

LIVE = Recipe(
    "live",
    "The live parser as it is now: kernel regression in closed form, which needs no examples. Seconds on a CPU.",
    {"default": Preset("MiniLM, frozen", DEFAULT_ENCODER, Settings())},
    trainer=f"{__package__}.training:train",
    engines={"live": f"{__package__}.training:load", "live-onnx": f"{__package__}.packaged:load"},
    exporter=f"{__package__}.training:export",
    needs_rows=False,
)
