"""Where a parse came from, and what keeps a program from acting on it, in plain words."""

from raf_core.data.slots import Problem

PROBLEMS = {
    "missing": "is needed, but was not said",
    "unlisted": "has words that are not among its listed values",
    "out_of_range": "has a number outside its range",
    "unresolved": "has words that give no value",
    "ambiguous": "has words that can be read in several ways",
}
"""For each kind of problem, the rest of a sentence that starts with its slot."""
_SOURCES = {
    "example": "The frame is that of a train example.",
    "phrasing": "The frame is that of a phrasing.",
    "model": "The model chose the frame.",
}


def problem_text(problem: Problem) -> str:
    return f"{problem.slot} {PROBLEMS[problem.kind]}."


def source_text(source: str, phrasing: str | None, requests: int = 1) -> str:
    """What gave the frame of a parse with so many requests. A template comes last, with no full stop."""
    return f"{phrasing_lead(source, requests)} {phrasing}" if phrasing else _SOURCES[source]


def phrasing_lead(source: str, requests: int = 1) -> str:
    """The words in front of a parse's phrasing."""
    if requests > 1:
        return "The first request fits the phrasing"
    if source == "phrasing":
        return "The frame is that of the phrasing"
    return "The model decided, as a slot holds unlisted words or several phrasings fit. It followed the phrasing"
