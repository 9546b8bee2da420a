"""The JSON that the service takes and gives."""

from __future__ import annotations

from pydantic import BaseModel, Field

MAX_BATCH = 256


class ParseRequest(BaseModel):
    text: str | None = Field(None, description="One utterance.", examples=["rain in Oslo"])
    texts: list[str] | None = Field(None, min_length=1, max_length=MAX_BATCH, description="Several, in place of text.")
    abstain: bool = Field(True, description="False always gives the best frame.")


class RasaRequest(BaseModel):
    text: str


class Node(BaseModel):
    label: str
    start: int | None = None
    end: int | None = None
    children: list[Node]


class Answer(BaseModel):
    text: str
    frame: Node | None = Field(description="Null if the parser abstains.")
    scenario: str | None
    confidence: float = Field(description="The estimated probability of an exact match.")
    is_new: bool = Field(description="Whether the scenario was composed rather than taken from the bank.")
