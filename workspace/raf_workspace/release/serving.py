"""What the service needs of a workspace, when it is given no package."""

from __future__ import annotations

from raf_core.parser import Parser
from raf_core.pipeline.entity_groups import GroupTagger
from raf_workspace.data.examples import list_examples
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.live.parser import TRAIN
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store


def open_served(store: Store, run: Run | None) -> tuple[Parser, GroupTagger]:
    """The live parser or a run, and the tagger of Rasa's entity groups."""
    return open_predictor(store, run).parser, GroupTagger.fit(list_examples(store, TRAIN))
