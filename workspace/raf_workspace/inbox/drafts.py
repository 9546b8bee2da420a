"""The live parser's drafts of frames, for someone to accept or correct."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from raf_core.data.editing import as_annotation
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, same_frame, worded
from raf_core.data.notation import read_scenario
from raf_core.errors import RafError
from raf_core.parser import Parser
from raf_core.pipeline.decide import is_declined
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_workspace.data.drafts import Edited
from raf_workspace.data.examples import ExampleFilter, find_examples, get_examples
from raf_workspace.drafting import written_for
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.predictions import stored_predictions
from raf_workspace.evaluation.refreshing import Wanted, refresh
from raf_workspace.live.parser import live_now
from raf_workspace.storage.store import Store


def drafting_parser(store: Store) -> Parser | None:
    """The live parser, even if it is behind; None if there is none yet."""
    with suppress(RafError):
        return live_now(store, patience=0).parser
    return None


def read_drafts(store: Store, texts: Mapping[str, str]) -> dict[str, Prediction]:
    """The stored drafts of those utterances that have one. Both are by example id.

    An utterance that a language model wrote for a scenario gets that scenario, as the parser fills it.
    """
    stored = stored_predictions(store, None, list(map(Example, texts.values())))
    drafts = {id: one.prediction for id, one in zip(texts, stored, strict=True) if one}
    scenarios = {row.id: written_for(store, row) for row in get_examples(store, list(drafts))}
    strays = {id: tree for id, tree in scenarios.items() if tree and not _has_scenario(drafts[id], tree)}
    if strays and (parser := drafting_parser(store)):
        filled = parser.predict([Example(texts[id], _as_worded(store, tree)) for id, tree in strays.items()])
        drafts |= {id: _as_filled(one) for id, one in zip(strays, filled, strict=True)}
    return drafts


def _has_scenario(draft: Prediction, tree: Frame) -> bool:
    return draft.frame is not None and tree.scenario in (draft.frame.scenario, worded(draft.frame).scenario)


def _as_worded(store: Store, tree: Frame) -> Frame:
    """A scenario without the slots that its examples imply, for which the parser must not look for words."""
    users = find_examples(store, ExampleFilter(scenario=tree.scenario), limit=1).items
    return read_scenario(worded(users[0].gold).scenario) if users else tree


def _as_filled(draft: Prediction) -> Prediction:
    """A draft of the scenario that the parser was given, with the probability that the parser gives that frame."""
    if draft.oracle is None:  # The utterance has too few words for it, say.
        return draft
    same = (one for one in draft.candidates if same_frame(draft.text, one.frame, draft.oracle))
    chosen = next(same, Candidate(draft.oracle, 0, 0))
    return replace(draft, candidates=(chosen,), confidence=chosen.probability, requests=())


def draft_now(store: Store, texts: Mapping[str, str]) -> dict[str, Prediction]:
    """``read_drafts`` for a page of utterances, after parsing them with the newest parser that this process has."""
    with suppress(RafError):
        if predictor := live_now(store, patience=0).predictor:
            refresh(predictor, Wanted(list(map(Example, texts.values()))))
    return read_drafts(store, texts)


def suggest(store: Store, text: str, intent: str | None = None, *, asked: bool = False) -> Edited | None:
    """The likeliest frame of an utterance, or the likeliest with this intent. Unless ``asked``, never a wild guess."""
    if (parser := live_now(store, patience=3).parser) is None:
        raise WorkspaceError("The parser is still getting ready. Try again in a moment.")
    (prediction,) = parser.predict([text])
    if not (asked or intent) and is_declined(prediction, parser.bank, parser.threshold):
        return None
    for place, candidate in enumerate(prediction.candidates):
        if intent in (None, candidate.frame.label):
            return drafted(text, candidate.frame, candidate.probability if place else prediction.confidence)
    return None


def drafted(text: str, frame: Frame | None, confidence: float) -> Edited:
    """The parser's frame, if it has one, as the start of an example."""
    return Edited(text, as_annotation(frame), "accepted", confidence) if frame else Edited(text, None)
