"""The declaration of the ``finetune`` recipe."""

from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.papers.retrieve_and_fill.settings import FinetuneSettings
from raf_core.papers.settings import BASE, LARGE, SMALL, XLM_R
from raf_core.training.recipe import Preset, Recipe

FINETUNE = Recipe(
    "finetune",
    "Retrieve-and-Fill as published, training the whole encoder. It wants a GPU.",
    {
        "small": Preset(
            "MiniLM, for a CPU", DEFAULT_ENCODER, FinetuneSettings(**SMALL, retrieval_weight=1.0, verify=True)
        ),
        "roberta-base": Preset("RoBERTa base, as published", BASE, FinetuneSettings()),
        "roberta-large": Preset(
            "RoBERTa large, as published",
            LARGE,
            FinetuneSettings(learning_rate=3e-5, batch_size=12, retrieval_weight=4.0),
        ),
        "xlm-r": Preset("XLM-R base, multilingual, as published", XLM_R, FinetuneSettings(batch_size=16)),
    },
    trainer=f"{__package__}.training:train",
    engines={
        "finetune": f"{__package__}.scorer:load",
        "finetune-onnx": f"{__package__}.packaged:PackagedRetrieveAndFill",
    },
    estimator=f"{__package__}.training:estimate",
    tunes_encoder=True,
    gpu_preset="roberta-base",
    composes=False,
)
