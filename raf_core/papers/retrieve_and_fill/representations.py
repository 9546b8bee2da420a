"""The strings that the ``finetune`` recipe's encoder reads for a scenario (Retrieve-and-Fill, Table 11)."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from raf_core.config import PapersConfig
from raf_core.data.bank import Bank
from raf_core.data.descriptions import automatic_description
from raf_core.data.frames import Frame, escape_label
from raf_core.data.notation import read_scenario

CANONICAL = "canonical"
REPRESENTATIONS = (
    "type-only",
    "automatic-span",
    "automatic-type-span",
    "automatic-type-span-exs",
    "curated-span",
    "curated-type-span",
    "curated-type-span-exs",
)
"""The paper's names: a ``span`` is a description, ``curated`` means handmade, and ``exs`` adds example values."""

DEFAULT_REPRESENTATION = "curated-type-span-exs"


@dataclass(frozen=True)
class Representation:
    """A scenario as a string. ``nodes`` says where each intent and slot stands in it, parents first."""

    text: str
    nodes: tuple[tuple[int, int], ...]


def represent(
    scenario: str, bank: Bank, config: PapersConfig, kind: str = DEFAULT_REPRESENTATION, random: Random | None = None
) -> Representation:
    """One representation of a scenario. Example values are drawn with ``random``; without it they are the first."""
    if kind != CANONICAL and kind not in REPRESENTATIONS:
        raise ValueError(f"There is no representation {kind!r}.")
    text = ""
    nodes = []

    def visit(node: Frame) -> None:
        nonlocal text
        name = escape_label(node.label) if kind == CANONICAL else " " + _describe(node, bank, config, kind, random)
        opening = f"[{name}"
        nodes.append((len(text), len(text) + len(opening)))
        text += f"{opening} "
        for child in node.children:
            visit(child)
        text += "] "

    visit(read_scenario(scenario))
    return Representation(text.rstrip(), tuple(nodes))


def all_representations(scenario: str, bank: Bank) -> dict[str, str]:
    """The seven strings of a scenario, by name, as a new model would read them."""
    return {kind: represent(scenario, bank, PapersConfig(), kind).text for kind in REPRESENTATIONS}


def _describe(node: Frame, bank: Bank, config: PapersConfig, kind: str, random: Random | None) -> str:
    parts = []
    if "type" in kind:
        parts.append("intent" if node.is_intent else "slot")
    if "span" in kind:
        parts.append(bank.describe(node.label) if kind.startswith("curated") else automatic_description(node.label))
    if kind.endswith("exs") and node.is_leaf and (values := bank.values.get(node.label)):
        count = min(len(values), config.values_shown)
        shown = random.sample(values, count) if random else values[:count]
        parts.append(" / ".join(_shorten(value, config.longest_value) for value in shown))
    return " ".join(" | ".join(parts).split())


def _shorten(value: str, longest: int) -> str:
    """The whole words among the value's first ``longest`` code points."""
    return value if len(value) <= longest else value[: longest + 1].rsplit(" ", 1)[0]
