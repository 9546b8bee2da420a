"""The declaration of the ``span-pointer`` recipe."""

from dataclasses import replace

from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.papers.settings import BASE, LARGE, SMALL, XLM_R
from raf_core.papers.span_pointer.settings import SpanPointerSettings
from raf_core.training.recipe import Preset, Recipe

# The paper gives only the ranges that it swept; these values lie inside them.
_PUBLISHED = SpanPointerSettings(batch_size=32, label_smoothing=0.1, r3f=0.001, r3f_length=0.01)

SPAN_POINTER = Recipe(
    "span-pointer",
    "The predecessor of Retrieve-and-Fill, which writes frames label by label and has no bank. It wants a GPU.",
    {
        "small": Preset("MiniLM, for a CPU", DEFAULT_ENCODER, SpanPointerSettings(**SMALL)),
        "roberta-base": Preset("RoBERTa base", BASE, _PUBLISHED),
        "roberta-large": Preset("RoBERTa large", LARGE, replace(_PUBLISHED, batch_size=16)),
        "xlm-r": Preset("XLM-R base, multilingual", XLM_R, replace(_PUBLISHED, batch_size=16)),
    },
    trainer=f"{__package__}.training:train",
    engines={"span-pointer": f"{__package__}.scorer:load"},
    estimator=f"{__package__}.training:estimate",
    tunes_encoder=True,
    gpu_preset="roberta-base",
    retrieves=False,
)
