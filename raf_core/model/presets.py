"""The four recipes of the one model: the ridge alone, with a head, behind a head, and with a tuned encoder too."""

from dataclasses import replace

from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.model.settings import BlendSettings, QuickSettings, TunedSettings
from raf_core.training.recipe import Preset, Recipe
from raf_core.training.settings import Settings

ENGINES = dict.fromkeys(("live", "quick", "tuned", "live-onnx", "quick-onnx"), "raf_core.model.scorer:load")

LIVE = Recipe(
    "live",
    "The ridge alone: kernel regression in closed form, which needs no examples. Seconds on a CPU.",
    {"default": Preset("MiniLM, frozen", DEFAULT_ENCODER, Settings())},
    trainer="raf_core.model.fitting:train",
    engines=ENGINES,
    needs_rows=False,
)
QUICK = Recipe(
    "quick",
    "Retrieve-and-Fill over a frozen encoder. Seconds to minutes on a CPU.",
    {"default": Preset("MiniLM, frozen", DEFAULT_ENCODER, QuickSettings())},
    trainer="raf_core.model.training.runs:train",
    engines=ENGINES,
)
BLEND = replace(
    QUICK,
    name="blend",
    about="A trained head and the ridge together, which beats either. Seconds to minutes on a CPU.",
    presets={"default": Preset("MiniLM, frozen", DEFAULT_ENCODER, BlendSettings())},
)
TUNED = Recipe(
    "tuned",
    "The quick head, and then the encoder trained with it. It pays from a few thousand examples, and wants a GPU.",
    {"default": Preset("MiniLM, tuned", DEFAULT_ENCODER, TunedSettings())},
    trainer="raf_core.model.training.tuning:train",
    engines=ENGINES,
    tunes_encoder=True,
)
