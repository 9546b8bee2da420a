"""The JSON that the service takes and gives."""

from __future__ import annotations

from pydantic import BaseModel, Field

MAX_BATCH = 256


class ParseRequest(BaseModel):
    text: str | None = Field(None, description="One utterance.", examples=["rain in Oslo"])
    texts: list[str] | None = Field(None, min_length=1, max_length=MAX_BATCH, description="Several, in place of text.")
    abstain: bool = Field(True, description="False always gives the best frame.")
    now: str | None = Field(
        None, description="What dates are resolved against, in ISO 8601; else the clock.", examples=["2026-03-02T09:00"]
    )


class RasaRequest(BaseModel):
    text: str


class Node(BaseModel):
    label: str
    start: int | None = None
    end: int | None = None
    value: str | int | float | None = Field(
        None, description="A leaf's canonical value, number, seconds or ISO 8601 date. Absent unless it resolves."
    )
    children: list[Node]


class Answer(BaseModel):
    text: str
    frame: Node | None = Field(description="The first of the frames; null if the parser abstains.")
    frames: list[Node] = Field(description="One for each request in the utterance, with offsets into the whole text.")
    scenario: str | None
    confidence: float = Field(description="The estimated probability of an exact match.")
    is_new: bool = Field(description="Whether the scenario was composed rather than taken from the bank.")
