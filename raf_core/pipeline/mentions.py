"""Where a request mentions an argument that no list matches: "with a garage" for ``has_garage``, "purchase" for buy.

This is what a signature's booleans and choices imply before any example has shown them.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.descriptions import automatic_description
from raf_core.data.frames import Frame
from raf_core.data.locales import language_of
from raf_core.knowledge.lexicon import is_function_word, word_lists
from raf_core.pipeline.reading import Token, tokens_of

Sentences = Callable[[Sequence[str]], np.ndarray]
NO_VALUE = "[]"
_CLAUSE_END = regex.compile(r"[.,;!?。，]")


class Mention(NamedTuple):
    """``choice`` is the JSON list of what the slot implies. ``term`` tells apart mentions that may mean otherwise."""

    choice: str
    term: str


class Mentions:
    def __init__(self, bank: Bank, sentences: Sentences | None, config: StatedConfig) -> None:
        self._bank, self._config, self._language = bank, config, language_of(bank.locale)
        self._vector = sentences and lru_cache(maxsize=8192)(lambda words: sentences([words])[0])
        self._lists = word_lists().get(self._language, {})

    def cues(self, intent: str) -> dict[str, Mapping[str, Sequence[str]]]:
        """For each of the intent's booleans and short closed lists: what it may imply, and the words that mean that."""
        signature, cues = self._bank.signatures.get(intent), dict[str, Mapping[str, Sequence[str]]]()
        for argument in signature.arguments if signature else ():
            spec = self._bank.slots.get(argument.slot)
            if spec and spec.type == "boolean":
                words = automatic_description(f"SL:{argument.keys[-1]}").split()
                cues[argument.slot] = {"[true]": [it for it in words if self._tells(it)], "[false]": []}
            elif spec and spec.type == "text" and spec.closed and 0 < len(spec.phrases) <= self._config.most_choices:
                cues[argument.slot] = {json.dumps([it]): [it.replace("_", " ")] for it in spec.phrases.values() if it}
        return cues

    def find(self, text: str, node: Frame) -> dict[str, Mention]:
        """By slot. Words in other slots mention nothing, nor do those of the intent's description mention a choice."""
        if not (cues := self.cues(node.label)):
            return {}
        tokens, spans = tokens_of(text), [(leaf.start or 0, leaf.end or 0) for leaf in node.leaves()]
        free = [
            at for at, it in enumerate(tokens) if self._tells(it.key) and not any(a <= it.start < b for a, b in spans)
        ]
        topic, mentions = {token.key.rstrip("s") for token in tokens_of(self._bank.describe(node.label))}, {}
        for slot, meanings in cues.items():
            is_boolean = "[true]" in meanings
            places = [at for at in free if is_boolean or tokens[at].key.rstrip("s") not in topic]
            pairs = ((at, choice, cue) for at in places for choice, own in meanings.items() for cue in own)
            found = ((self._likeness(tokens[at].key, cue), at, choice, cue) for at, choice, cue in pairs)
            likeness, at, choice, cue = max(found, default=(0, 0, "", ""))
            if likeness >= self._config.mention_similarity:
                stance = self._stance(text, tokens, at)
                choice = choice if stance == "yes" else "[false]" if stance == "no" and is_boolean else NO_VALUE
                mentions[slot] = Mention(choice, f"{slot} {cue} {stance}")
        return mentions

    def _tells(self, word: str) -> bool:
        return word.isalpha() and not is_function_word(word, self._language)

    def _likeness(self, word: str, cue: str) -> float:
        if word == cue.casefold() or not self._vector:
            return float(word == cue.casefold())
        return float(self._vector(word) @ self._vector(cue))

    def _stance(self, text: str, tokens: Sequence[Token], at: int) -> str:
        """Whether the clause wants the thing, turns it down, or does not mind."""
        start = max((end.end() for end in _CLAUSE_END.finditer(text, 0, tokens[at].start)), default=0)
        end = stop.start() if (stop := _CLAUSE_END.search(text, tokens[at].end)) else len(text)
        clause = " ".join(text[start:end].casefold().replace("’", "'").split())
        if any(regex.search(rf"\b{regex.escape(each)}\b", clause) for each in self._lists.get("indifferent", ())):
            return "either"
        first = max(tokens[max(at - self._config.negation_reach, 0)].start, start)
        before = regex.findall(r"[\w']+", text[first : tokens[at].start].casefold().replace("’", "'"))
        after = [
            token.key for token in tokens[at + 1 : at + 2] if token.start < end and token.key in ("off", "disabled")
        ]
        denials = {*self._lists.get("no", ()), *self._lists.get("negating", ())}
        said = [*before, *after]
        last = max((place for place, word in enumerate(said) if word in denials), default=None)
        # The "no" of "no garage but with a pool" is spent, and that of "not with a pool" is not.
        return "yes" if last is None or not {*said[last + 2 :]}.isdisjoint(self._lists.get("turning", ())) else "no"
