"""Asking a language model for varied utterances of a scenario."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import check_text
from raf_core.data.notation import read_scenario
from raf_core.errors import FrameError
from raf_core.knowledge.folding import phrase_key
from raf_core.knowledge.language_model import Drafter, DraftingError, Reply, ask
from raf_core.wording import quoted

MAX_DRAFTS = 200
SHOWN_EXAMPLES, SHOWN_VALUES = 8, 10
_BATCH = 20
_FRUITLESS = 2  # replies in a row that add nothing, before giving up
_LONGEST = 400  # characters; anything longer is the model talking
# Some chat templates put the opening tag in the prompt, and a reply that was cut may lack the closing one.
_THOUGHTS = re.compile(r"\A.*(</think(ing)?>|\[/THINK\])|(<think(ing)?>|\[THINK\]).*", re.DOTALL)
_LIST = r'(?=\[\s*")'


def write_prompt(bank: Bank, scenario: str, examples: Sequence[str]) -> str:
    """All that the model is told of the domain: a scenario's labels, some of their values, and some examples."""
    lines = [
        "Write things that different people might say to an assistant, all making the request below. Vary the "
        "length, tone, word order and values. Each must mention every slot of the frame, and nothing that would be "
        "another slot. Write plain words with no markup, in the language of the examples if there are any.",
        "",
        f"Frame: {scenario}",
    ]
    for label in dict.fromkeys(node.label for node in read_scenario(scenario).walk()):
        facts = [bank.describe(label)]
        if (spec := bank.slots.get(label)) and spec.is_typed:
            facts.append(f"a {spec.type}")
        if values := bank.values.get(label, ())[:SHOWN_VALUES]:
            facts.append(f"{'one of' if spec and spec.closed else 'such as'} {json.dumps(values, ensure_ascii=False)}")
        lines.append(f"{label}: {'; '.join(facts)}")
    if examples:
        lines += ["", "Examples, not to be repeated:", *(f"- {text}" for text in examples[:SHOWN_EXAMPLES])]
    return "\n".join([*lines, "", 'Reply with JSON alone: {"utterances": ["...", "..."]}'])


def draft_batches(drafter: Drafter, prompt: str, count: int, known: Iterable[str] = ()) -> Iterator[list[str]]:
    """New utterances, a reply at a time, until there are ``count``. None repeats a ``known`` one.

    Raises ``DraftingError`` with the reason if fewer come.
    """
    seen = {phrase_key(text) for text in known}
    drafts: list[str] = []
    fruitless = 0
    while len(drafts) < count:
        message = f"{prompt}\nWrite {min(_BATCH, count - len(drafts))}."
        if drafts:
            message += f" Make them unlike these: {json.dumps(drafts[-2 * _BATCH :], ensure_ascii=False)}"
        reply = ask(drafter, message)
        answer = _THOUGHTS.sub("", reply.text).strip()
        offered = list(_utterances(_cut_list(answer) if reply.is_cut else _whole_list(answer)))
        fresh = {key: text for text in offered if (key := phrase_key(text)) not in seen}
        batch = list(fresh.values())[: count - len(drafts)]
        seen.update(fresh)
        drafts += batch
        if (fruitless := 0 if batch else fruitless + 1) == _FRUITLESS:
            raise DraftingError(_why_none(drafter, Reply(answer, reply.is_cut), offered))
        yield batch


def _why_none(drafter: Drafter, reply: Reply, offered: Sequence[str]) -> str:
    if offered:
        return f"{drafter.model} only repeated utterances that you have. Reword the prompt, or try another model."
    if reply.is_cut:
        return (
            f"The reply of {drafter.model} was cut off at its length limit, before any utterance. Raise its server's "
            "limit on tokens, ask for fewer, or try a model that reasons less."
        )
    said = quoted(reply.text, 200) if reply.text else "nothing"
    return f"{drafter.model} said {said} in place of a list of utterances. Reword the prompt, or try another model."


def _whole_list(answer: str) -> list[Any]:
    """The last JSON list named ``utterances``, else the first list of texts, whatever is around it."""
    named = re.finditer(rf'"utterances"\s*:\s*{_LIST}', answer)
    for opening in (*reversed(list(named)), *re.finditer(_LIST, answer)):
        with suppress(ValueError, RecursionError):
            return list(json.JSONDecoder().raw_decode(answer, opening.end())[0])
    return []


def _cut_list(answer: str) -> list[Any]:
    """The whole items of the list that a cut reply begins with. One that begins otherwise may still be thinking."""
    from pydantic_core import from_json

    if opening := re.match(rf'(?:```\w*\s*)?(?:\{{\s*"\w+"\s*:\s*)?{_LIST}', answer):
        with suppress(ValueError):
            return list(from_json(answer[opening.end() :], allow_partial=True))
    return []


def _utterances(items: Iterable[Any]) -> Iterator[str]:
    for item in items:
        if isinstance(item, str) and len(item) <= _LONGEST and item.strip(". …") and not re.search(r"\[(IN|SL):", item):
            with suppress(FrameError):
                yield check_text(" ".join(item.split()))
