"""The declarations of the ``quick`` recipe, and of ``blend``, which adds the live model to it."""

from dataclasses import replace

from raf_core.model.settings import QuickSettings
from raf_core.training.recipe import Preset, Recipe
from raf_core.encoder.hub import DEFAULT_ENCODER

QUICK = Recipe(
    "quick",
    "Retrieve-and-Fill over a frozen encoder. Seconds to minutes on a CPU.",
    {"default": Preset("MiniLM, frozen", DEFAULT_ENCODER, QuickSettings())},
    trainer=f"{__package__}.training:train",
    engines={"quick": f"{__package__}.torch_network:load", "quick-onnx": f"{__package__}.packaged:load"},
    exporter=f"{__package__}.export:export",
)


BLEND = replace(
    QUICK,
    name="blend",
    about="The quick head and the live parser together, which beats either. Seconds to minutes on a CPU.",
    trainer=f"{__package__}.training:blend",
)
