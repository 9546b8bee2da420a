"""Asking a language model, at an OpenAI-compatible address, for varied utterances of a scenario."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from raf_core.data.bank import Bank
from raf_core.data.examples import check_text
from raf_core.data.notation import read_scenario
from raf_core.errors import FrameError, RafError
from raf_core.knowledge.catalog import phrase_key
from raf_core.wording import quoted

if TYPE_CHECKING:
    import openai

KEY_VARIABLE = "RAF_DRAFTING_KEY"
MAX_DRAFTS = 200
SHOWN_EXAMPLES, SHOWN_VALUES = 8, 10
TIMEOUT_SECONDS = 180
_BATCH = 20
_FRUITLESS = 2  # replies in a row that add nothing, before giving up
_LONGEST = 400  # characters; anything longer is the model talking
_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)


class DraftingError(RafError):
    """The language model is not set up, cannot be reached, or gave nothing usable."""


@dataclass(frozen=True)
class Drafter:
    """Where to ask: a base address such as ``http://localhost:11434/v1``, and a model's name there."""

    address: str
    model: str
    key: str = field(default="", repr=False)


def check_address(address: str) -> str:
    """The base address, tidied, or ``DraftingError``."""
    address = address.strip().rstrip("/").removesuffix("/chat/completions")
    with suppress(ValueError):
        parts = urlsplit(address)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise DraftingError(
                "The address is kept in the workspace, so it may hold no password or key. Remove what is before @ or "
                f"after ?, and put the key in the environment variable {KEY_VARIABLE}."
            )
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", address):
            return address
    raise DraftingError(f"{quoted(address)} is not a web address. Give one such as http://localhost:11434/v1.")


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
        if (spec := bank.slots.get(label)) and spec.type != "text":
            facts.append(f"a {spec.type}")
        if values := bank.values.get(label, ())[:SHOWN_VALUES]:
            facts.append(f"{'one of' if spec and spec.closed else 'such as'} {json.dumps(values, ensure_ascii=False)}")
        lines.append(f"{label}: {'; '.join(facts)}")
    if examples:
        lines += ["", "Examples, not to be repeated:", *(f"- {text}" for text in examples[:SHOWN_EXAMPLES])]
    return "\n".join([*lines, "", 'Reply with JSON alone: {"utterances": ["...", "..."]}'])


def draft_batches(drafter: Drafter, prompt: str, count: int, known: Iterable[str] = ()) -> Iterator[list[str]]:
    """New utterances, a reply at a time, until there are ``count`` or the model runs dry. None repeats a ``known`` one.

    The client itself waits and retries after a rate limit or a server's fault. Raises ``DraftingError``.
    """
    import openai

    seen = {phrase_key(text) for text in known}
    drafts: list[str] = []
    fruitless = 0
    # Without a key of ours the client would send OPENAI_API_KEY, to whichever address this is.
    with openai.OpenAI(base_url=drafter.address, api_key=drafter.key or "none", timeout=TIMEOUT_SECONDS) as client:
        while len(drafts) < count and fruitless < _FRUITLESS:
            message = f"{prompt}\nWrite {min(_BATCH, count - len(drafts))}."
            if drafts:
                message += f" Make them unlike these: {json.dumps(drafts[-2 * _BATCH :], ensure_ascii=False)}"
            offered = _utterances(_ask(client, drafter, message))
            fresh = {key: text for text in offered if (key := phrase_key(text)) not in seen}
            batch = list(fresh.values())[: count - len(drafts)]
            seen.update(fresh)
            drafts += batch
            fruitless = 0 if batch else fruitless + 1
            yield batch
    if not drafts:
        raise DraftingError(
            f"The replies of {drafter.model} held no new utterances in the form asked for. Check that the address is "
            "that of the API, which often ends in /v1, or try another model."
        )


def _ask(client: openai.OpenAI, drafter: Drafter, message: str) -> str:
    import openai

    try:
        # Temperature, token limits and JSON mode are left out, since each is refused by some server or model.
        reply = client.chat.completions.create(model=drafter.model, messages=[{"role": "user", "content": message}])
    except openai.APITimeoutError:
        raise DraftingError(f"{drafter.address} did not answer in time. Try again, or with a smaller model.") from None
    except openai.APIConnectionError:
        raise DraftingError(f"{drafter.address} cannot be reached. Start its server, or correct the address.") from None
    except openai.APIStatusError as error:
        raise DraftingError(_refusal(drafter, error)) from None
    except (openai.APIResponseValidationError, json.JSONDecodeError):
        return ""
    try:
        return str(reply.choices[0].message.content or "")
    except (AttributeError, LookupError, TypeError):  # The client does not check that a reply is a completion.
        return ""


def _refusal(drafter: Drafter, error: openai.APIStatusError) -> str:
    status = error.status_code
    if status in (401, 403):  # Such a reply often quotes the key, and errors are kept in the workspace.
        return (
            f"{drafter.address} refused the key (status {status}). Set the environment variable {KEY_VARIABLE}, "
            "then start the workbench again."
        )
    said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or "")
    said = said.replace(drafter.key, "…") if drafter.key else said
    cures = {
        404: "Check the model's name, and that the address is that of the API, which often ends in /v1.",
        429: "Its rate limit or your quota is used up. Wait, or check your plan.",
    }
    cure = cures.get(status, "Try again later." if status >= 500 else "Check the address and the model's name.")
    return f"{drafter.address} answered with status {status}{f', {quoted(said, 200)}' if said else ''}. {cure}"


def _utterances(content: str) -> Iterator[str]:
    """The texts in a reply's first JSON list, whatever is around it. One that was cut short has none."""
    content = _THINKING.sub("", content)
    for opening in re.finditer(r'\[\s*"', content):
        with suppress(ValueError, RecursionError):
            items: list[Any] = json.JSONDecoder().raw_decode(content, opening.start())[0]
            for item in items:
                if isinstance(item, str) and len(item) <= _LONGEST and not re.search(r"\[(?:IN|SL):", item):
                    with suppress(FrameError):
                        yield check_text(" ".join(item.split()))
            return
