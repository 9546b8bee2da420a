"""The JSON that the service takes and gives."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from raf_core.pipeline.predictions import Source

MAX_BATCH = 256


class ParseRequest(BaseModel):
    text: str | None = Field(None, description="One utterance.", examples=["rain in Oslo"])
    texts: list[str] | None = Field(None, min_length=1, max_length=MAX_BATCH, description="Several, in place of text.")
    abstain: bool = Field(True, description="False always gives the best frame.")
    now: str | None = Field(
        None, description="What dates are resolved against, in ISO 8601; else the clock.", examples=["2026-03-02T09:00"]
    )
    expect: list[str] | None = Field(None, max_length=MAX_BATCH, description="Slots that the bot has just asked for.")
    intents: list[str] | None = Field(None, max_length=MAX_BATCH, description="Intents that are open.")


class RasaRequest(BaseModel):
    text: str


class Period(BaseModel):
    start: str | None = Field(alias="from", description="In ISO 8601; null if the period has no start.")
    end: str | None = Field(alias="to", description="In ISO 8601; null if the period has no end.")


class Node(BaseModel):
    label: str
    start: int | None = None
    end: int | None = Field(None, description="Equal to start for an implied value, which has no words.")
    value: JsonValue = Field(
        None,
        description="A leaf's canonical or implied value, boolean, number, amount, seconds or ISO 8601 date. "
        "Absent unless it resolves, and for a period or a recurrence.",
    )
    period: Period | None = None
    rrule: str | None = Field(None, description="A recurrence, as RFC 5545 writes it.")
    unit: str | None = Field(None, description="A currency code or a unit, where one was said.")
    alternatives: list[JsonValue] = Field([], description="The words' other readings. Absent if they have none.")
    children: list[Node]


class Problem(BaseModel):
    slot: str
    kind: Literal["missing", "unlisted", "out_of_range", "unresolved", "ambiguous"]


class Call(BaseModel):
    name: str
    arguments: dict[str, JsonValue]


class Answer(BaseModel):
    text: str
    frame: Node | None = Field(description="The first of the frames; null if the parser abstains.")
    frames: list[Node] = Field(description="One for each request in the utterance, with offsets into the whole text.")
    scenario: str | None
    confidence: float = Field(description="The estimated probability of an exact match.")
    sure: bool = Field(description="Whether a program may act on it: answers like it reach the model's precision.")
    is_new: bool = Field(description="Whether the scenario was composed rather than taken from the bank.")
    source: Source = Field(description="Whether a train example, a phrasing or the model gave the frame.")
    phrasing: str | None = Field(description="The template that gave the frame, or that suggested it to the model.")
    problems: list[Problem] = Field(description="The slots whose values a program cannot act on.")
    calls: list[Call] = Field(description="One for each frame. Without problems, it fits its tool's schema.")
    confirmed: bool | None = Field(description="With expect or intents: whether it opens with a yes or with a no.")
