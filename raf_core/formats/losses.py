"""What a writer could not put in its format, counted by kind and told in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from raf_core.data.examples import DEFAULT_DOMAIN, Example
from raf_core.data.frames import Frame, worded
from raf_core.formats import limits
from raf_core.formats.contents import Contents
from raf_core.wording import plural

_QUOTED = 3


def knowledge_counts(contents: Contents, *, with_lists: bool = True) -> list[tuple[int, str, str]]:
    """How much there is of each kind, with its noun and the words after that."""
    specs = contents.slots.values()
    return [
        (with_lists * (sum(len(spec.phrases) for spec in specs) + len(contents.shared_phrases)), "listed phrase", ""),
        (with_lists * sum(bool(spec.pattern) for spec in specs), "pattern", ""),
        (sum(spec.type != "text" for spec in specs), "slot type", ""),
        (sum(spec.closed for spec in specs), "list", " being closed"),
        (sum(spec.min is not None or spec.max is not None for spec in specs), "range", ""),
        (sum(spec.prefer != "auto" for spec in specs), "preference", " for the past or future"),
        (len(contents.phrasings), "phrasing", ""),
        (len(contents.rules), "rule", ""),
        (int(bool(contents.locale)), "locale", ""),
        (len(contents.off_topic), "intent", " being off-topic"),
        (len(contents.signatures), "signature", ""),
    ]


class Losses:
    def __init__(self) -> None:
        self.left_out = 0
        self._counts: Counter[str] = Counter()
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._general: list[str] = []

    def add(self, what: str, example: Example) -> None:
        """Record that ``what``, a sentence without its full stop, happened to an example."""
        self._counts[what] += 1
        if len(self._texts[what]) < _QUOTED:
            self._texts[what].append(example.text if len(example.text) <= 60 else f"{example.text[:59]}…")

    def say(self, sentence: str) -> None:
        self._general.append(sentence)

    def leave_out(self, why: str, example: Example) -> None:
        self.left_out += 1
        self.add(why, example)

    def labelled(self, examples: Iterable[Example]) -> Iterator[Example]:
        """The examples that have a frame, without their implied values, for a format that only marks words."""
        for example in examples:
            if example.frame is None:
                self.leave_out("Unlabelled utterances were left out", example)
            elif (frame := worded(example.frame)) is example.frame:
                yield example
            else:
                self.add("Implied values were left out; JSON Lines, CSV and Excel keep them", example)
                yield replace(example, frame=frame)

    def repeats(self, example: Example) -> int:
        """How often to write an example in a format that has no count."""
        if example.count > limits.MAX_WRITTEN_REPEATS:
            self.add(f"Counts were cut to {limits.MAX_WRITTEN_REPEATS:,} repeated rows", example)
        return min(example.count, limits.MAX_WRITTEN_REPEATS)

    def without_data(self, example: Example) -> None:
        """Record the values and metadata of an example, for a format that holds neither."""
        nodes: list[Frame] = list(example.gold.walk())
        if any(node.value is not None for node in nodes):
            self.add("Slot values, such as synonyms, were left out", example)
        if example.meta or any(node.meta for node in nodes):
            self.add("Metadata was left out", example)

    def without_splits(self, examples: list[Example]) -> None:
        splits = sorted({example.split for example in examples})
        if len(splits) > 1:
            self.say(f"Splits are not kept: {' and '.join(splits)} rows are mixed. Export one split at a time.")
        elif splits not in ([], ["train"]):
            self.say(f"The split is not kept in the file. Keep the word {splits[0]} in its name.")

    def without_domains(self, examples: list[Example]) -> None:
        if domains := sorted({example.domain for example in examples} - {DEFAULT_DOMAIN}):
            self.say(f"Domains are not kept ({', '.join(domains[:8])}{'…' if domains[8:] else ''}).")

    def examples_only(self, contents: Contents, kept_extras: str | None = None) -> None:
        """Record what a file of examples cannot hold beside them. Rasa's holds its own items, lists and patterns."""
        used = {example.frame.scenario for example in contents.examples if example.frame} if contents.scenarios else ()
        extras = Counter(format for _, format, _ in contents.extras if format != kept_extras)
        unused = {bracket for bracket, _ in contents.scenarios if bracket not in used}
        kinds = [
            (len(unused), "scenario", " with no example"),
            (sum(map(bool, contents.descriptions.values())), "description", ""),
            (sum(map(len, contents.values.values())), "example value", ""),
            *((n, "item", f" kept from {format} files, such as responses") for format, n in extras.items()),
        ]
        self.only_in_a_domain(kinds + knowledge_counts(contents, with_lists=kept_extras != "rasa"))

    def only_in_a_domain(self, kinds: list[tuple[int, str, str]]) -> None:
        if parts := [plural(count, noun) + rest for count, noun, rest in kinds if count]:
            self.say(f"Only a whole-domain export holds the rest: {'; '.join(parts)}.")

    def sentences(self) -> list[str]:
        return [
            f"{what} ({plural(count, 'example')}: {', '.join(map(repr, self._texts[what]))}{'…' * (count > _QUOTED)})."
            for what, count in self._counts.items()
        ] + self._general
