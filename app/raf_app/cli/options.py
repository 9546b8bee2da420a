"""Options and arguments that several commands take."""

from collections.abc import Iterable
from typing import Annotated, Literal

import typer

from raf_core.errors import RafError

SplitName = Literal["train", "eval", "test"]
OnlyDomain = Annotated[str | None, typer.Option("--domain", metavar="D", help="Only this domain.")]
Expect = Annotated[
    list[str] | None, typer.Option("--expect", metavar="SLOT", help="A slot that the bot has asked for. Repeatable.")
]
OpenIntents = Annotated[
    list[str] | None, typer.Option("--intent", metavar="INTENT", help="An intent that is open. Repeatable.")
]
RunOption = Annotated[str | None, typer.Option("--run", metavar="RUN", help="A run as it was saved, by id or name.")]
LiveOption = Annotated[bool, typer.Option("--live", help="The workspace as it is now, which is the default.")]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A run's id or name.")]
LabelArgument = Annotated[str, typer.Argument(metavar="LABEL", help="IN:NAME for an intent, SL:NAME for a slot.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="Show at most this many.")]


def pairs(flag: str, shape: str, given: Iterable[str] | None) -> dict[str, str]:
    """The values of a repeatable ``KEY=VALUE`` option."""
    settings = {}
    for item in given or ():
        key, sign, value = item.partition("=")
        if not sign or not key.strip():
            raise RafError(f"{flag} takes {shape}, but was given {item!r}.")
        settings[key.strip()] = value
    return settings
