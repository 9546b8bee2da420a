"""What an example's metadata says of a language model's work on it. It stays there through exports and syncs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from raf_core.data.examples import Example
from raf_core.data.frames import Frame, fit_frame, relabel
from raf_core.errors import RafError

WRITTEN_BY, LABELLED_BY, PROPOSAL = "model_written", "model_labelled", "proposal"
"""The model that wrote the text; the one that gave the frame; and a frame that waits for a person."""

AnyExample = TypeVar("AnyExample", bound=Example)


class Proposal(NamedTuple):
    """A model's frame for a waiting utterance. ``lacking`` has the arguments of its call that have no place in it."""

    model: str
    frame: Frame
    lacking: Mapping[str, Any]


def labelled_by(
    example: AnyExample, model: str, proposal: Frame | None = None, lacking: Mapping[str, Any] | None = None
) -> AnyExample:
    """The example, marked as having this model's frame, or else with its ``proposal``."""
    if proposal is None:
        return replace(example, meta={**(unmarked(example.meta) or {}), LABELLED_BY: model})
    said = {"model": model, "text": example.text, "frame": proposal.to_dict()}
    return replace(example, meta={**(example.meta or {}), PROPOSAL: said | ({"lacking": lacking} if lacking else {})})


def unmarked(meta: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The metadata of an example whose frame a person has given."""
    return {key: each for key, each in (meta or {}).items() if key not in (LABELLED_BY, PROPOSAL)} or None


def proposed(example: Example) -> Proposal | None:
    """None also if the text was edited since, or if another tool's metadata has this key."""
    match (example.meta or {}).get(PROPOSAL):
        case {"model": str(model), "text": example.text, "frame": frame, **rest} if example.frame is None:
            try:
                lacking = own if isinstance(own := rest.get("lacking"), dict) else {}
                return Proposal(model, fit_frame(example.text, Frame.from_dict(frame)), lacking)
            except RafError:
                return None
    return None


def relabelled(example: AnyExample, names: Mapping[str, str]) -> AnyExample:
    """The example with these labels replaced in its frame, its context and its proposal."""
    if proposal := proposed(example):
        example = labelled_by(example, proposal.model, relabel(proposal.frame, names), proposal.lacking)
    meta = example.expectation.relabelled(names).into(example.meta) if example.expectation else example.meta
    return replace(example, frame=example.frame and relabel(example.frame, names), meta=meta)
