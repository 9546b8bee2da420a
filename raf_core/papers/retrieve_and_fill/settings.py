"""The settings of the ``finetune`` recipe."""

from __future__ import annotations

from dataclasses import dataclass

from raf_core.errors import ModelError
from raf_core.papers.retrieve_and_fill.representations import CANONICAL, DEFAULT_REPRESENTATION, REPRESENTATIONS
from raf_core.papers.settings import PaperSettings
from raf_core.training.settings import setting


@dataclass(frozen=True)
class FinetuneSettings(PaperSettings):
    retrieval_weight: float = setting(2.69, "The weight of the retrieval loss beside the filling loss")
    retriever: str = setting(
        "bi-encoder", "classifier gives the paper's classify-and-fill", choices=("bi-encoder", "classifier")
    )
    negatives: str = setting(
        "model", "Where the second round's hard negatives come from", choices=("model", "edit-distance", "none")
    )
    hard_negatives: int = setting(3, "Hard negatives for each example", low=1)
    identity_masking: bool = setting(True, "Never count an example's own scenario among its negatives")
    fusion: bool = setting(True, "The filler reads the scenario encoder's states, not label embeddings")
    shared_encoder: bool = setting(True, "One encoder reads both utterances and scenarios")
    representation: str = setting(
        DEFAULT_REPRESENTATION, "The string read at inference", choices=(*REPRESENTATIONS, CANONICAL)
    )
    sampling: bool = setting(True, "Draw each scenario's representation anew at each step")
    automatic: bool = setting(True, "Use the representations with automatic descriptions")
    handmade: bool = setting(True, "Use the representations with handmade descriptions")
    examples: bool = setting(True, "Use the representations with example values")
    verify: bool = setting(False, "Train a word tagger too, and let it choose among the top 20 scenarios")

    def __post_init__(self) -> None:
        if not (self.automatic or self.handmade):
            raise ModelError("The settings automatic and handmade are both off, which leaves no description. Keep one.")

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
