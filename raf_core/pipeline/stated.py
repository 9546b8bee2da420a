"""What the author states, laid over the model's predictions: examples, phrasings, free text and implied values."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from raf_core.config import StatedConfig
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame, extent, fit_frame, same_frame, worded
from raf_core.errors import reading_model
from raf_core.knowledge.phrasings import generate_examples
from raf_core.knowledge.teaching import worded_rows
from raf_core.pipeline.answers import asked_boolean, bare_answers, is_same_answer, reply_in
from raf_core.pipeline.free_text import FreeText
from raf_core.pipeline.grammar import Grammar, Match
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.implied import Implications
from raf_core.pipeline.match import Matches
from raf_core.pipeline.mentions import Mentions, Sentences
from raf_core.pipeline.predictions import Candidate, Prediction, Source
from raf_core.pipeline.reading import respelled, tokens_of
from raf_core.pipeline.suggestions import carrier_words, is_accepted, open_spans

STATED = "stated.json"


@dataclass(frozen=True, eq=False)
class Stated:
    """``carriers`` has the words that train rows have outside their slots, if there are phrasings to weigh.

    If ``held_out``, nothing is taken from an example with the very text that is parsed.
    """

    bank: Bank
    grammar: Grammar
    examples: Matches = field(default_factory=Matches)
    free_text: FreeText = field(default_factory=FreeText)
    implications: Implications = field(default_factory=Implications)
    carriers: Hashed = field(default_factory=lambda: Hashed.of(()))
    held_out: bool = False

    @classmethod
    def fit(cls, rows: Sequence[Example], bank: Bank, config: StatedConfig, sentences: Sentences | None) -> Stated:
        """``rows`` have their implied values, ``bank`` is the scorer's, and ``sentences`` gives its vectors."""
        made = generate_examples(bank)
        return cls(
            bank,
            Grammar(bank, config),
            Matches.of(rows, bank),
            FreeText.fit(worded_rows(rows), worded_rows(made), bank, config),
            Implications.fit([*rows, *made], Mentions(bank, sentences, config), sentences, config),
            carrier_words([*rows, *made] if made else []),
        )

    def write(self, folder: Path) -> None:
        data: dict[str, object] = {"examples": self.examples.to_dict(), "free_text": self.free_text.to_dict()}
        data |= {"implications": self.implications.write(folder), "carriers": {"hashes": self.carriers.to_text()}}
        data["matches_phrasings"] = self.grammar.bank != Bank(())  # One that was read from an older format does not.
        (folder / STATED).write_text(json.dumps(data, separators=(",", ":")), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path, bank: Bank, config: StatedConfig, sentences: Sentences | None) -> Stated:
        with reading_model(folder):
            data = json.loads((folder / STATED).read_bytes())
            return cls(
                bank,
                Grammar(bank if data["matches_phrasings"] else Bank(()), config),
                Matches.from_dict(data["examples"]),
                FreeText.from_dict(data["free_text"]),
                Implications.read(folder, data["implications"], Mentions(bank, sentences, config)),
                Hashed.from_text(data["carriers"]["hashes"]),
            )

    def without_the_model(self, text: str, matches: Sequence[Match]) -> Prediction | None:
        """The prediction of a text that is an example or has one best exact match, with no runners-up or vector.

        A match with free text needs the model's reading, since that text may hide a typo or a filler.
        """
        bare = Prediction(text, (), 0.0, np.empty(0, np.float32))
        if len(_best(matches)) > 1 or (matches and matches[0].rank.free):
            return None
        stated = self.example(self.request(bare, matches) if matches else bare)
        return stated if stated.frame else None

    def example(self, prediction: Prediction) -> Prediction:
        """The prediction with the example's frame first, if its text is an example's."""
        if self.held_out or not (frame := self._example_frame(prediction)):
            return prediction
        # A phrasing that agrees also has the values of its ranges and lists, such as -20 for "down by 20".
        agrees = (
            prediction.confidence == 1 and prediction.phrasing and same_frame(prediction.text, prediction.frame, frame)
        )
        return _led_by(prediction, prediction.candidates[0].frame if agrees else frame, 1.0, "example")

    def _example_frame(self, prediction: Prediction) -> Frame | None:
        """An example without context holds in any, unless its text is a plain answer to the question."""
        text, expected = prediction.text, prediction.expected
        own = self.examples.find(text, expected)
        return own or (None if not expected or bare_answers(text, expected, self.bank) else self.examples.find(text))

    def in_context(self, prediction: Prediction, expected: Expectation) -> Prediction:
        """A request's prediction, led by its bare answer or with its yes or no."""
        prediction, text, bank = replace(prediction, expected=expected), prediction.text, self.bank
        if frames := bare_answers(text, expected, bank):
            best = max(frames, key=lambda frame: _support(prediction, frame))
            best = next((it.frame for it in prediction.candidates if is_same_answer(text, it.frame, best)), best)
            return _led_by(prediction, best, 1 / len(frames), "model")
        if not ((reply := reply_in(text, bank.locale)) and (frame := prediction.frame)):
            return prediction
        if (slot := asked_boolean(expected, bank)) and slot in bank.takes.get(frame.label, ()):
            others = (
                it for it in frame.children if it.label != slot and (extent(it) or reply.span)[0] >= reply.span[1]
            )
            answered = fit_frame(text, replace(frame, children=(Frame(slot, (), *reply.span), *others)))
            return _led_by(prediction, answered, prediction.confidence, "model")
        # A mere "no" must not become a call of the intent that it turns down.
        is_empty = not reply.rest and frame.label in expected.intents and prediction.source == "model"
        return replace(prediction, candidates=(), confidence=0.0) if is_empty else prediction

    def request(self, prediction: Prediction, matches: Sequence[Match]) -> Prediction:
        """The model's prediction for a text as one request, given the exact matches of that text."""
        text, config, is_guaranteed = prediction.text, self.grammar.config, bool(matches)
        if self.grammar.bank.phrasings and (not matches or matches[0].rank.free):
            written = tokens_of(text)
            tokens = respelled(written, prediction.reading) if prediction.reading else written
            if not matches:
                matches = self.grammar.matches(text, tokens, open_spans(prediction, self.carriers))
            elif tokens and tokens != written:
                # What the model skipped at the end may belong to the free text.
                tokens += [token for token in written if token.start >= tokens[-1].end]
                if _is_plainer(others := self.grammar.matches(text, tokens), matches[0]):
                    matches, is_guaranteed = others, False
        own = self._completed(prediction)
        if not (tied := _best(matches)):
            return own
        # The model breaks a tie.
        best = max(tied, key=lambda match: _support(own, match.frame))
        if best.rank.unlisted:
            if not is_accepted(best, own, self.grammar.bank, config):
                return own
            agrees = same_frame(text, best.frame, own.frame)
            led = _led_by(own, best.frame, own.confidence if agrees else config.suggested / len(tied), "model")
            familiarity = own.familiarity and max(own.familiarity, config.suggested_familiarity)
            return replace(led, familiarity=familiarity, phrasing=best.template, problems=best.problems)
        confidence = (1.0 if is_guaranteed else config.respelled) / len(tied)
        return replace(
            _led_by(own, best.frame, confidence, "phrasing" if len(tied) == 1 else "model"), phrasing=best.template
        )

    def uncut(self, divided: Prediction, whole: Prediction) -> Prediction:
        """The divided utterance without any cut after a request that ends in free text.

        Sentences that give one intent different slots of its signature are one request, too.
        """
        frames = [worded(each.frame) for each in divided.requests if each.frame]
        said = [slot for frame in frames for slot in {child.label for child in frame.children}]
        is_signed = whole.frame and self.bank.signatures.keys() & {whole.frame.label} == {it.label for it in frames}
        if frames and is_signed and len(said) == len(set(said)):
            return whole
        for at, request in enumerate(divided.requests[:-1]):
            plain = whole.frame and worded(whole.frame) if not at else None
            if not (
                request.frame and (frame := self.free_text.uncut(whole.text, worded(request.frame), request.end, plain))
            ):
                continue
            if frame is plain:
                return whole
            last = _led_by(
                request,
                self._implied(request, frame)[0],
                min(request.confidence, self.grammar.config.suggested),
                "model",
            )
            last = replace(last, candidates=last.candidates[:1], familiarity=request.familiarity, end=len(whole.text))
            if not at:
                return replace(
                    whole, candidates=last.candidates, confidence=last.confidence, familiarity=last.familiarity
                )
            return replace(
                divided, requests=(*divided.requests[:at], last), confidence=min(divided.confidence, last.confidence)
            )
        return divided

    def _completed(self, prediction: Prediction) -> Prediction:
        """The scorer's prediction with its free text whole and its implied values."""
        if not prediction.frame or not (self.free_text.slots or self.implications.heads or self.bank.signatures):
            return prediction
        text, bank, config = prediction.text, self.grammar.bank, self.grammar.config
        whole = self.free_text.whole(text, prediction.frame, bank, config, use_lead_ins=not self.held_out)
        if not same_frame(text, whole, prediction.frame):
            familiarity = prediction.familiarity and max(prediction.familiarity, config.suggested_familiarity)
            prediction = replace(_led_by(prediction, whole, config.suggested, "model"), familiarity=familiarity)
        implied = [self._implied(prediction, each.frame) for each in prediction.candidates]
        return replace(
            prediction,
            candidates=tuple(replace(a, frame=b[0]) for a, b in zip(prediction.candidates, implied, strict=True)),
            confidence=prediction.confidence * implied[0][1],
            oracle=prediction.oracle and self._implied(prediction, prediction.oracle)[0],
        )

    def _implied(self, prediction: Prediction, frame: Frame) -> tuple[Frame, float]:
        config = self.grammar.config
        return self.implications.apply(prediction.text, frame, prediction.vector, config, held_out=self.held_out)


def _best(matches: Sequence[Match]) -> list[Match]:
    """The matches that share the best rank, one for each frame."""
    best: dict[Frame, Match] = {}
    for match in (match for match in matches if match.rank == matches[0].rank):
        best.setdefault(match.frame, match)
    return list(best.values())


def _is_plainer(respelled: Sequence[Match], written: Match) -> bool:
    """Whether free text has swallowed a typo or a greeting, without which another scenario fits better."""
    best = next(iter(respelled), written)
    return best.rank.free < written.rank.free and best.frame.scenario != written.frame.scenario


def _support(prediction: Prediction, frame: Frame) -> tuple[float, ...]:
    """The model's probability of this frame, of its worded scenario, and of its intent."""
    views = (
        lambda each: same_frame(prediction.text, each, frame),
        lambda each: worded(each).scenario == worded(frame).scenario,
        lambda each: each.label == frame.label,
    )
    return tuple(sum(each.probability for each in prediction.candidates if is_like(each.frame)) for is_like in views)


def _led_by(prediction: Prediction, frame: Frame, confidence: float, source: Source) -> Prediction:
    """The prediction with this frame first. The others share what its confidence leaves."""
    others = [each for each in prediction.candidates if not same_frame(prediction.text, each.frame, frame)]
    best = Candidate(frame, max((each.score for each in prediction.candidates), default=0.0), confidence)
    kept = others[: max(len(prediction.candidates) - 1, 0)]
    candidates = best, *(replace(each, probability=each.probability * (1 - confidence)) for each in kept)
    changed = replace(prediction, candidates=candidates, confidence=confidence, familiarity=1.0, malformed=0)
    return replace(changed, source=source, phrasing=None, problems=())
