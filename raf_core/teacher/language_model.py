"""Calls to a language model at an OpenAI-compatible address.

This does not use OpenAI's client, which adds the accounts and headers in ``OPENAI_*`` variables to any request.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from raf_core.errors import RafError
from raf_core.wording import quoted

if TYPE_CHECKING:
    import requests

KEY_VARIABLE, URL_VARIABLE = "RAF_DRAFTING_KEY", "RAF_DRAFTING_URL"
TIMEOUT_SECONDS = 180
_RETRIES, _LONGEST_PAUSE_SECONDS = 2, 60
_PASSING_FAULTS = (429, 500, 502, 503, 504)
_REFUSED_OPTION, _LONGEST_REPLY = (400, 422), 8000
_LIMITS = ("max_tokens", "max_completion_tokens")
_OPTIONS = (*(("response_format", limit) for limit in _LIMITS), *((limit,) for limit in _LIMITS), ())


class DraftingError(RafError):
    """The language model is not set up, cannot be reached, or gave nothing usable."""


@dataclass(frozen=True)
class Drafter:
    """Where to ask: a base address such as ``http://localhost:11434/v1``, and a model's name there."""

    address: str
    model: str

    @property
    def key(self) -> str:
        """The environment's key, if the environment names this address beside it. Anyone can set an address."""
        return os.environ.get(KEY_VARIABLE, "").strip() if self.address == trusted_address() else ""


@dataclass(frozen=True)
class Reply:
    """What a model wrote. One that ``is_cut`` reached the server's limit on length.

    ``tokens`` counts the prompt's too, and is 0 if the server does not say.
    """

    text: str
    is_cut: bool
    tokens: int = 0


def trusted_address() -> str:
    """The only address that gets the key; empty if the environment names none."""
    return _tidied(os.environ.get(URL_VARIABLE, ""))


def check_address(address: str) -> str:
    """The base address, tidied, or ``DraftingError``."""
    address = _tidied(address)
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


class Connection:
    """Servers differ in the options that they refuse, so it tries fewer in turn, and remembers which were taken."""

    def __init__(self, drafter: Drafter) -> None:
        self._drafter, self._choices = drafter, list(_OPTIONS)

    def ask(self, message: str, schema: Mapping[str, Any], most_tokens: int) -> Reply:
        """The model's reply, after waiting out a rate limit or a server's passing fault. Raises ``DraftingError``."""
        form = {"type": "json_schema", "json_schema": {"name": "examples", "strict": True, "schema": schema}}
        options = {"response_format": form} | dict.fromkeys(_LIMITS, min(most_tokens, _LONGEST_REPLY))
        while True:
            response = _post(self._drafter, message, {name: options[name] for name in self._choices[0]})
            if response.status_code not in _REFUSED_OPTION or len(self._choices) == 1:
                return _reply(self._drafter, response)
            del self._choices[0]


def _reply(drafter: Drafter, response: requests.Response) -> Reply:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = response.text
    if response.status_code != 200:
        raise DraftingError(_status_error(drafter, response, _said(drafter, body)))
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            raise DraftingError(f"{drafter.address} reported an error, {_said(drafter, error)}. Try again later.")
        case {"choices": [{"message": {"refusal": refusal}}, *_]} if refusal:
            raise DraftingError(f"{drafter.model} refused, saying {_said(drafter, refusal)}. Try another model.")
        case {"choices": [{"finish_reason": "content_filter"}, *_]}:
            raise DraftingError(f"A content filter refused the reply of {drafter.model}. Try another model.")
        case {"choices": [{"message": dict(written)} as choice, *_]}:
            tokens = usage.get("total_tokens") if isinstance(usage := body.get("usage"), dict) else 0
            is_cut = choice.get("finish_reason") == "length"
            return Reply(_text(written.get("content")), is_cut, max(tokens, 0) if type(tokens) is int else 0)
    raise DraftingError(
        f"{drafter.address} did not answer with a chat completion. Check that the address is that of the API, which "
        "often ends in /v1."
    )


def _tidied(address: str) -> str:
    return address.strip().rstrip("/").removesuffix("/chat/completions")


def _post(drafter: Drafter, message: str, options: Mapping[str, Any]) -> requests.Response:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    if not re.fullmatch(r"[!-~]*", key := drafter.key):  # The error for a bad header would quote it.
        raise DraftingError(f"{KEY_VARIABLE} holds a space or another character that no key has. Copy the key again.")

    def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given even without a key, so that no password is taken from ``~/.netrc``."""
        request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
        return request

    # A request that got no answer is not sent again: the model may still be writing it, at the user's cost.
    retry = Retry(
        _RETRIES,
        read=False,
        allowed_methods=None,
        status_forcelist=_PASSING_FAULTS,
        backoff_factor=1,
        retry_after_max=_LONGEST_PAUSE_SECONDS,
        raise_on_status=False,
    )
    parts = urlsplit(drafter.address)
    try:
        with requests.Session() as session:
            session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=retry))
            return session.post(
                f"{drafter.address}/chat/completions",
                json={"model": drafter.model, "messages": [{"role": "user", "content": message}], **options},
                auth=authorise,
                proxies=dict.fromkeys(("http", "https", "all"), "") if _is_this_machine(parts.hostname or "") else None,
                allow_redirects=False,
                timeout=TIMEOUT_SECONDS,
            )
    except requests.ReadTimeout:
        raise DraftingError(f"{drafter.address} did not answer in time. Try again, or with a smaller model.") from None
    except requests.exceptions.SSLError:
        raise DraftingError(
            f"{drafter.address} has no certificate that this machine trusts. Check the address, or name your own "
            "authority's certificate in the environment variable REQUESTS_CA_BUNDLE."
        ) from None
    except requests.RequestException:
        raise DraftingError(f"{drafter.address} cannot be reached. Start its server, or correct the address.") from None


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def _status_error(drafter: Drafter, response: requests.Response, said: str) -> str:
    status = response.status_code
    if response.is_redirect:
        return (
            f"{drafter.address} redirects to {_said(drafter, response.headers['Location'])}, and nothing was sent "
            "there. If that is where the model is, give it as the address."
        )
    if status in (401, 403):  # Such a reply often quotes a part of the key, and errors are kept in the workspace.
        return (
            f"{drafter.address} {'refused the key' if drafter.key else 'wants a key'} (status {status}). Put that "
            f"address in the environment variable {URL_VARIABLE} and its key in {KEY_VARIABLE}, then start the "
            "workbench again."
        )
    cures = {
        404: "Check the model's name, and that the address is that of the API, which often ends in /v1.",
        429: "Its rate limit or your quota is used up. Wait, or check your plan.",
    }
    cure = cures.get(status, "Try again later." if status >= 500 else "Check the model's name and the prompt.")
    return f"{drafter.address} answered with status {status}{f', {said}' if said else ''}. {cure}"


def _said(drafter: Drafter, body: Any) -> str:
    """The message in a server's error, in quotes."""
    for field in ("error", "message"):
        body = body.get(field, body) if isinstance(body, dict) else body
    said = str(body or "").replace(drafter.key, "…") if drafter.key else str(body or "")
    return said and quoted(said, 200)


def _text(content: Any) -> str:
    """A message's content is a text, or a list of parts, among which are the model's thoughts."""
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        return "".join(str(part.get("text", "")) for part in parts)
    return str(content or "")
