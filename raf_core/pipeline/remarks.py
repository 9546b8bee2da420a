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
PHRASED = {
    "phrasing": "The frame is that of the phrasing {}",
    "model": "A slot holds unlisted words, so the model chose the frame. It was suggested by the phrasing {}",
}
"""For each source of a parse that names a phrasing, a sentence with a place for it."""
_SOURCES = {
    "example": "The frame is that of a train example.",
    "phrasing": "The frame is that of a phrasing.",
    "model": "The model chose the frame.",
}


def problem_text(problem: Problem) -> str:
    return f"{problem.slot} {PROBLEMS[problem.kind]}."


def source_text(source: str, phrasing: str | None) -> str:
    return PHRASED[source].format(phrasing) if phrasing and source in PHRASED else _SOURCES[source]
