"""What the service parses with."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from raf_core.data.notation import read_scenario
from raf_core.parser import Parser
from raf_core.pipeline.entity_groups import GroupTagger


@dataclass(frozen=True, eq=False)
class Model:
    parser: Parser
    groups: GroupTagger

    @classmethod
    def load(cls, folder: Path) -> Model:
        # A link that is pointed elsewhere meanwhile must not mix the files of two models.
        folder = folder.resolve() if folder.is_symlink() else folder
        return cls(Parser.load(folder), GroupTagger.read(folder))

    @cached_property
    def intents(self) -> frozenset[str]:
        """The labels of the bank's root intents."""
        return frozenset(read_scenario(scenario).label for scenario in self.parser.scenarios)
