"""Reading all of an import's Home Assistant files at once, since each uses what others define."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from raf_core.data.frames import check_label
from raf_core.data.locales import check_locale
from raf_core.data.rules import SKIP_WORDS
from raf_core.data.templates import Scalar, check_template, implied_reference, with_implied
from raf_core.errors import FormatError, FrameError, KnowledgeError
from raf_core.formats.annotations.spans import bare_name, intent_label, slot_label
from raf_core.formats.collector import Collector, Where
from raf_core.formats.platforms.home_assistant.files import Document, gather, is_schema, reading, with_lines
from raf_core.formats.platforms.home_assistant.lists import Values, inline_range, read_list, scalars
from raf_core.formats.platforms.home_assistant.names import NAMES, domain_list, listed_names, name_domains
from raf_core.formats.platforms.home_assistant.tests import read_tests
from raf_core.formats.platforms.home_assistant.translation import (
    Translation,
    as_text,
    lists_in,
    localised,
    rules_under,
    unused_name,
)
from raf_core.formats.text.json_documents import member
from raf_core.wording import listed, plural

_FILE_KEYS = {"language", "intents", "data", "lists", "expansion_rules", "skip_words", "tests", *NAMES}
_BLOCK_KEYS = {"sentences", "lists", "expansion_rules", "slots", "inferred_domain", "name_domains"}


@dataclass(frozen=True)
class _Sentence:
    """A template in hassil's syntax that uses only shared rules and lists, with the values that its block fixes."""

    document: Document
    line: Where
    intent: str
    template: str
    fixed: Mapping[str, list[Scalar]]
    name_domains: frozenset[str]


def read_home_assistant(out: Collector) -> None:
    language, documents = gather(out)
    reader = _Reader(out)
    for step in (reader.define, reader.read_sentences):
        for document in documents:
            with reading(out, document):
                step(document)
    if not reader.sentences and any("tests" in document.body for document in documents):
        raise FormatError("Tests are matched to their sentences to find their slots. Import both folders together.")
    with suppress(KnowledgeError):
        out.contents = replace(out.contents, locale=check_locale(language))
    names = listed_names(out, documents)
    reader.take_unused()
    reader.tell_names_apart(names)
    reader.read_lists(names)
    reader.add_all()
    read_tests(out, documents, reader.left_out, names.keys() - NAMES.values())
    slots = {*reader.translation.slots, *(slot for sentence in reader.sentences for slot in sentence.fixed)}
    for document in documents:
        if is_schema(document.body):
            with reading(out, document):
                _describe(out, document.body, slots)
    if reader.left_out:
        out.note(f"These keys were left out: {listed(sorted(key[:40] for key in reader.left_out)[:30])}.")


class _Reader:
    def __init__(self, out: Collector) -> None:
        self.out = out
        self.schema: dict[str, Any] = {}
        self.rules: dict[str, Any] = {}
        self.lists: dict[str, list[tuple[Document, Where, Any]]] = {}
        self.own_rules: dict[str, tuple[Document, Where]] = {}
        self.skip_words: dict[str, None] = {}
        self.sentences: list[_Sentence] = []
        self.used_rules: dict[str, str] = {}
        self.translation = Translation()
        self.left_out: set[str] = set()

    def define(self, document: Document) -> None:
        if is_schema(document.body):
            self.schema |= document.body
            return
        self.left_out |= document.body.keys() - _FILE_KEYS
        for name, body in member(document.body, "expansion_rules", dict, {}).items():
            if self.rules.get(name, body) != body and not document.is_borrowed and name in self.own_rules:
                self.out.note(f"The rule <{name[:40]}> is defined twice. This one was taken.", where=name.line)
            self.rules[str(name)] = body
            if not document.is_borrowed:
                self.own_rules[str(name)] = document, name.line
        for name, definition in member(document.body, "lists", dict, {}).items():
            # A language's files add to each other's lists, and replace those that are for every language.
            earlier = [it for it in self.lists.get(name, []) if it[0].language == document.language]
            self.lists[str(name)] = [*earlier, (document, name.line, definition)]

    def read_sentences(self, document: Document) -> None:
        if is_schema(document.body):
            return
        words = member(document.body, "skip_words", list, [])
        self.out.each(with_lines(words), lambda it: self.skip_words.setdefault(self._used(as_text(it))))
        intents = member(document.body, "intents", dict, {})
        if "data" in document.body:
            intents = {**intents, document.intent: document.body}
        for intent, definition in intents.items():
            blocks = member(definition, "data", list, [])
            self.out.each(with_lines(blocks), partial(self._read_block, document, check_label(intent_label(intent))))

    def _read_block(self, document: Document, intent: str, block: Any) -> None:
        sentences, own_rules = member(block, "sentences", list), member(block, "expansion_rules", dict, {})
        self.left_out |= block.keys() - _BLOCK_KEYS
        slots = {"domain": block.get("inferred_domain"), **member(block, "slots", dict, {})}
        fixed = {check_label(slot_label(name)): values for name, value in slots.items() if (values := scalars(value))}
        domains, own_lists = name_domains(block, document, self.schema.get(bare_name(intent), {})), {}
        for name, definition in member(block, "lists", dict, {}).items():
            is_taken = partial(self._is_another_list, definition)
            shared = unused_name(name, is_taken)
            own_lists[str(name)] = partial("{{{}:{}}}".format, shared)
            self.lists[shared] = [(document, name.line, definition)]

        def read(sentence: Any) -> None:
            template = self._used(localised(as_text(sentence), self.rules, own_rules, own_lists))
            self.sentences.append(_Sentence(document, self.out.where, intent, template, fixed, domains))

        self.out.each(with_lines(sentences), read)

    def _is_another_list(self, definition: Any, name: str) -> bool:
        return name in NAMES.values() or [it[2] for it in self.lists.get(name, [])] not in ([], [definition])

    def _used(self, template: str) -> str:
        """The template, checked, with its rules and lists marked as used."""
        rules = rules_under(template := check_template(template), self.rules)
        for text in (template, *rules.values()):
            self.translation.use(text)
        self.used_rules |= rules
        return template

    def take_unused(self) -> None:
        """Rules and lists that come alone are all taken. Beside sentences, none is taken that would add a slot."""
        unused = []
        for name, (document, line) in self.own_rules.items():
            if not self.sentences:
                with reading(self.out, document):
                    self.out.each([(line, f"<{name}>")], self._used)
            elif name not in self.used_rules:
                with suppress(FrameError, KnowledgeError):
                    if not any(any(lists_in(it)) for it in rules_under(f"<{name}>", self.rules).values()):
                        self._used(f"<{name}>")
                unused += [f"<{name}>"] * (name not in self.used_rules)
        used = {name for names in self.translation.slots.values() for name in names}
        for name, definitions in self.lists.items():
            if name not in used and not definitions[-1][0].is_borrowed:
                if self.sentences:
                    unused.append(f"{{{name}}}")
                else:
                    self.translation.slots[check_label(slot_label(name))][name] = None
        if unused:
            names = ", ".join(name[:40] for name in unused[:12]) + "…" * (len(unused) > 12)
            self.out.note(f"No sentence uses these rules and lists, so they were left out: {names}.")

    def tell_names_apart(self, names: Mapping[str, Values]) -> None:
        """Let each sentence prefer the names of its domains. Blocks that differ only in those become one."""
        alike = defaultdict(list)
        for sentence in self.sentences:
            alike[sentence.intent, sentence.template, str(sentence.fixed)].append(sentence)
        self.sentences = []
        for first, *others in alike.values():
            domains = sorted(
                it for it in first.name_domains.union(*(it.name_domains for it in others)) if domain_list(it) in names
            )
            with suppress(FrameError, KnowledgeError):  # It has grown past a limit, and is better kept as it was.
                if domains:
                    template = localised(first.template, self.rules, {}, {"name": partial(self._name_rule, domains)})
                    first = replace(first, template=self._used(template))
            self.sentences.append(first)

    def _name_rule(self, domains: list[str], slot: str) -> str:
        body = "|".join(f"{{{name}:{slot}}}" for name in ("name", *map(domain_list, domains)))
        stem = "_or_".join(domains) if len(domains) <= 2 else f"{domains[0]}_and_{len(domains) - 1}_more"
        name = unused_name(f"{stem}_name", lambda it: self.rules.get(it, body) != body)
        self.rules[name] = body
        return f"<{name}>"

    def read_lists(self, names: Mapping[str, Values]) -> None:
        lists = self.translation.lists

        def read(name: str, definition: Any) -> None:
            before, filler = lists[name], read_list(self.out, definition, self.rules, self.left_out)
            if isinstance(before, Values) and isinstance(filler, Values):
                filler = Values(before.pairs + filler.pairs, is_open=name in NAMES.values())
            lists[name] = filler.with_first_values(self.out) if isinstance(filler, Values) else filler

        for name in dict.fromkeys(name for names in self.translation.slots.values() for name in names):
            lists[name] = inline_range(name) or names.get(name) or Values(is_open=True)
            for document, line, definition in self.lists.get(name, []):
                with reading(self.out, document):
                    self.out.each([(line, definition)], partial(read, name))
        used = sorted(names.keys() & lists.keys())
        if taken := [f"{plural(len(names[it].pairs), 'value')} of {it}" for it in used if it in NAMES.values()]:
            self.out.note(f"The names that the tests list became {listed(taken)}. Replace them with your own.")
        if by_domain := [name for name in used if name not in NAMES.values()]:
            self.out.note(f"Lists such as {by_domain[0]} repeat the names by domain, to settle ties between phrasings.")
        elif any(sentence.name_domains for sentence in self.sentences):
            self.left_out.add("name_domains")
        if empty := [name[:40] for name, it in lists.items() if isinstance(it, Values) and not it.pairs]:
            self.out.note(f"The files list no values for {listed(empty)}. Add them to the slots that take them.")

    def add_all(self) -> None:
        out, translate = self.out, self.translation.translate
        for name, template in self.used_rules.items():
            out.add_rule(name, translate(template))
        if self.skip_words:
            out.add_rule(SKIP_WORDS, f"({'|'.join(map(translate, self.skip_words))})")
        for label, entity in self.translation.entities():
            out.catalogs.give(label, entity)
        for sentence in self.sentences:
            with reading(out, sentence.document):
                out.each([(sentence.line, sentence)], self._add_sentence, counted=False)

    def _add_sentence(self, sentence: _Sentence) -> None:
        texts = (sentence.template, *rules_under(sentence.template, self.rules).values()) if sentence.fixed else ()
        worded = {slot for text in texts for _, slot in lists_in(text)}
        if both := worded & sentence.fixed.keys():
            self.out.note(f"Words fill {min(both)} here, so its fixed value was left out.", kind="fixed")
        fixed = {slot: values for slot, values in sentence.fixed.items() if slot not in worded}
        template = with_implied(self.translation.translate(sentence.template), {s: it[0] for s, it in fixed.items()})
        more = (implied_reference(slot, value) for slot, values in fixed.items() for value in values[1:])
        self.out.add_phrasing(sentence.intent, " ".join([template, *more]))


def _describe(out: Collector, schema: Mapping[str, Any], slots: set[str]) -> None:
    """Describe the labels that were read. Each intent describes its slots anew, and the commonest wording is taken."""
    intents = {intent for intent, _ in out.contents.phrasings}
    said: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, intent in schema.items():
        if intent_label(name) in intents:
            said[intent_label(name)][member(intent, "description", str, "")] += 1
            for slot, definition in member(intent, "slots", dict, {}).items():
                if slot_label(slot) in slots:
                    said[slot_label(slot)][member(definition, "description", str, "")] += 1
    for label, descriptions in said.items():
        if description := " ".join(descriptions.most_common(1)[0][0].split()):
            out.contents.descriptions[label] = description
