"""A recipe: all that the rest of the code knows of one way to train a parser."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from raf_core.errors import ModelError
from raf_core.training.settings import Settings, override


@dataclass(frozen=True)
class Preset:
    title: str
    encoder: str
    settings: Settings


@dataclass(frozen=True)
class Recipe:
    """Its functions are named as ``module:function`` and imported on use, so that naming a recipe loads no torch.

    - ``trainer(request, folder, on_progress) -> Trained`` writes a model folder.
    - ``engines`` has a ``load(folder, manifest, bank, config, cache) -> Scorer`` for each that a manifest may name.
    - ``estimator(request, on_progress) -> Estimate`` times a few steps of a recipe that may take hours.

    The first of ``presets`` is the default, and ``gpu_preset`` is that on a GPU. A recipe that ``retrieves`` chooses
    among the bank's scenarios, and one that ``composes`` can give a frame whose scenario is not there. One that
    ``needs_rows`` learns from annotated rows alone, and is given rows made from the phrasings too. One that
    ``tunes_encoder`` holds the encoder in its model folder, and can spread over processes.
    """

    name: str
    about: str
    presets: Mapping[str, Preset]
    trainer: str
    engines: Mapping[str, str]
    estimator: str | None = None
    gpu_preset: str | None = None
    retrieves: bool = True
    composes: bool = True
    needs_rows: bool = True
    tunes_encoder: bool = False

    @property
    def is_paper(self) -> bool:
        """Whether it is a published model: one that is never chosen unasked, and whose presets bring an encoder."""
        return self.gpu_preset is not None

    def default_preset(self, has_gpu: bool = False) -> str:
        return (has_gpu and self.gpu_preset) or next(iter(self.presets))

    def preset(self, name: str | None = None) -> Preset:
        if name is not None and name not in self.presets:
            raise ModelError(f"The {self.name} recipe has no preset {name!r}. Choose from {', '.join(self.presets)}.")
        return self.presets[name or self.default_preset()]

    def settings(self, preset: str | None, overrides: Mapping[str, Any]) -> Any:
        """The preset's settings with ``overrides``, as the recipe's own class. Raises ``ModelError``."""
        return override(self.preset(preset).settings, overrides, self.name)
