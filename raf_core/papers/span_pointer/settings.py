"""The settings of the ``span-pointer`` recipe."""

from dataclasses import dataclass

from raf_core.papers.settings import PaperSettings
from raf_core.training.settings import setting


@dataclass(frozen=True)
class SpanPointerSettings(PaperSettings):
    form: str = setting("span", "A slot holds its endpoints, or the index of every word", choices=("span", "index"))
    beam: int = setting(5, "How many of the likeliest lengths are decoded", low=1, high=100)
    length_weight: float = setting(0.5, "The weight of the length loss beside the label loss")
    length_smoothing: float = setting(0.25, "The weight of the length module's label-smoothing penalty")
    r3f_length: float = setting(0.0, "The weight of the R3F term on lengths")

    def _epoch_scale(self) -> float:
        return 400
