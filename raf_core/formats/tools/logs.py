"""Reading logged calls: a request with its call, or a chat transcript in OpenAI's or Anthropic's form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from raf_core.data.examples import check_data
from raf_core.data.expectations import Expectation, typed_names
from raf_core.errors import FrameError
from raf_core.formats.annotations.spans import intent_label, slot_label
from raf_core.formats.collector import Collector, Where
from raf_core.formats.text.json_documents import json_lines, member, parse_json
from raf_core.formats.tools.definitions import take_tool

_CALL_KEYS = ("call", "calls", "tool_calls", "function_call")
_TIME_KEYS = ("now", "time", "timestamp", "created_at", "created")


def is_logged(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    has_call = "text" in item and any(isinstance(item.get(key), dict | list) for key in _CALL_KEYS)
    messages = _request(item).get("messages")
    return has_call or _is_message(item) or (isinstance(messages, list) and any(map(_is_message, messages)))


def _is_message(item: Any) -> bool:
    return isinstance(item, dict) and "role" in item and bool(item.keys() & {"content", "tool_calls"})


def _request(item: dict[str, Any]) -> dict[str, Any]:
    return item["request"] if isinstance(item.get("request"), dict) else item


def read_calls(out: Collector) -> None:
    """Lone messages, on lines or in a list, are one transcript."""
    loose = _Transcript(out, {})

    def read(item: Any) -> None:
        record = parse_json(item) if isinstance(item, str) else item
        if _is_message(record):
            loose.take(record)
        elif isinstance(record, dict) and "messages" in _request(record):
            _read_transcript(out, record)
        else:
            _add(out, member(record, "text", str), list(_calls_in(record)), record, "")

    rows: Iterator[tuple[Where, Any]] = json_lines(out.source.text)
    try:
        root = out.source.json.root
        rows = out.source.json.items() if isinstance(root, list) else iter([(1, root)])
    except FrameError:
        if out.source.text.lstrip().startswith(("[", "{\n", "{\r")):
            raise
    out.each(rows, read)
    out.each([(None, loose)], _Transcript.finish, counted=False)


def _read_transcript(out: Collector, record: dict[str, Any]) -> None:
    request, reply = _request(record), member(record, "response", dict, {})
    for tool in member(request, "tools", list, []):
        take_tool(out, tool)
    replies = [member(each, "message", dict) for each in member(reply, "choices", list, [])[:1]]
    transcript = _Transcript(out, {**reply, **request, **record})
    for message in (*member(request, "messages", list), *replies, *([reply] if _is_message(reply) else [])):
        transcript.take(message)
    transcript.finish()


class _Transcript:
    """Pairs each thing that the user said with the calls of the very next reply."""

    def __init__(self, out: Collector, record: Mapping[str, Any]) -> None:
        self._out, self._record, self._said, self._earlier = out, record, "", ""

    def take(self, message: Any) -> None:
        role, text = member(message, "role", str, ""), _text_of(message.get("content"))
        calls = list(_calls_in(message))
        if role == "user" and text.strip():
            self.finish()
            self._said = text
        elif role == "assistant" or calls:
            if calls and not self._said:
                self._out.note("A call that follows a tool's result, and no request, was passed over.")
            if calls or text.strip():
                self.finish(calls)
            self._earlier += f"\n{text}"

    def finish(self, calls: list[tuple[str, dict[str, Any]]] | None = None) -> None:
        said, earlier, self._said = self._said, self._earlier.strip(), ""
        if said:
            self._earlier += f"\n{said}"
            _add(self._out, said, calls or [], self._record, earlier)


def _text_of(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (each for each in content if isinstance(each, dict) and each.get("type") in ("text", "input_text"))
    return "\n".join(str(each.get("text", "")) for each in parts)


def _calls_in(record: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    given = [
        each for key in _CALL_KEYS if (own := record.get(key)) for each in (own if isinstance(own, list) else [own])
    ]
    blocks = content if isinstance(content := record.get("content"), list) else []
    given += [
        each
        for each in (record, *blocks)
        if isinstance(each, dict) and each.get("type") in ("tool_use", "function_call")
    ]
    for call in (member(each, "function", dict, each) for each in given):
        arguments: Any = next((call[key] for key in ("arguments", "input", "args", "parameters") if call.get(key)), {})
        arguments = parse_json(arguments, "The call's arguments") if isinstance(arguments, str) else arguments
        check_data(arguments, "The call")
        yield member(call, "name", str), member({"arguments": arguments}, "arguments", dict)


def _add(
    out: Collector, text: str, calls: list[tuple[str, dict[str, Any]]], record: Mapping[str, Any], earlier: str
) -> None:
    slots, intents = (typed_names(record.get(key), key) for key in ("expect", "intents"))
    meta = Expectation.of(map(slot_label, slots), map(intent_label, intents)).into(None)
    split, domain, model = (
        each if isinstance(each := record.get(key), str) else None for key in ("split", "domain", "model")
    )
    out.add(text, split=split, domain=domain, meta=meta)
    if len(calls) == 1:
        out.label_by_call(*calls[0], model=model or "a language model", now=_time_of(record), earlier=earlier)
    else:
        out.note(f"A request with {'several calls' if calls else 'no call'} waits in the inbox.")


def _time_of(record: Mapping[str, Any]) -> datetime | None:
    for said in (record.get(key) for key in _TIME_KEYS):
        with suppress(ValueError, TypeError, OverflowError, OSError):
            return datetime.fromisoformat(said) if isinstance(said, str) else datetime.fromtimestamp(said, UTC)  # type: ignore[arg-type]
    return None
