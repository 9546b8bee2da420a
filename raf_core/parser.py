"""The parser: the only way to a parse, whichever recipe made its model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from raf_core.analysis.coverage import share_with_more_rows
from raf_core.blas import one_blas_thread
from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, check_text
from raf_core.data.expectations import NOTHING, Expectation
from raf_core.data.frames import Frame, worded
from raf_core.data.words import Span
from raf_core.encoder.cache import nothing_cached
from raf_core.errors import ModelError
from raf_core.knowledge.resolving import read_now
from raf_core.live import Live
from raf_core.model.ridge.reasons import Explanation, explain
from raf_core.model.ridge.views import word_vectors
from raf_core.model.scorer import Model
from raf_core.pipeline.answers import reply_in
from raf_core.pipeline.decide import DEFAULT_THRESHOLD, answer
from raf_core.pipeline.grammar import Grammar, Match
from raf_core.pipeline.mentions import Sentences
from raf_core.pipeline.model_folder import write_model_folder
from raf_core.pipeline.normalise import as_written, with_cues
from raf_core.pipeline.predictions import Parse, Prediction
from raf_core.pipeline.scorer import Scorer
from raf_core.pipeline.split import Splitter
from raf_core.pipeline.stated import Stated
from raf_core.pipeline.track_record import DEFAULT_PRECISION, TrackRecord
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.recipes import load_scorer

_CHUNK = 256


@dataclass(frozen=True, eq=False, repr=False)
class Parser:
    """Turns utterances into frames. Open one with ``Parser.load``, or make one with ``Parser.fit``.

    It declines a request whose familiarity is below ``threshold``. If ``strict``, it keeps to the bank's scenarios.
    It marks an answer as sure if answers like it are right at least ``precision`` of the time.
    A text has one parse, alone or in any batch. Several threads may use one parser at once.
    """

    recipe: str
    encoder: str
    threshold: float
    strict: bool
    _scorer: Scorer
    _config: Config
    _stated: Stated
    _live: Live | None = None
    precision: float = DEFAULT_PRECISION
    _splitter: Splitter = field(init=False)

    def __post_init__(self) -> None:
        ridge = self._scorer.ridge if isinstance(self._scorer, Model) else None
        object.__setattr__(self, "_splitter", Splitter(self._config, ridge.reluctance if ridge else 0.0))

    @classmethod
    def load(cls, folder: str | PathLike[str], cache: Path | None = None) -> Parser:
        """Open a package or a run's folder. Raises ``RafError`` if it is missing, damaged or from a newer version.

        ``cache`` is a folder where a run may keep encoder features.
        """
        scorer, manifest, config = load_scorer(Path(folder), cache)
        # Older formats were shipped without exact matching, and keep their parses.
        stated = (
            Stated.read(Path(folder), scorer.bank, config.stated, _sentences(scorer))
            if manifest.version >= 3
            else Stated(scorer.bank, Grammar(Bank(())))
        )
        settings = manifest.details.get("threshold", DEFAULT_THRESHOLD), manifest.details.get("strict", False)
        precision = manifest.details.get("precision", DEFAULT_PRECISION)
        return cls(manifest.recipe, manifest.encoder, *settings, scorer, config, stated, precision=precision)

    @classmethod
    def fit(
        cls,
        rows: Iterable[Example],
        bank: Bank,
        *,
        encoder: str | None = None,
        run: Path | None = None,
        cache: Path | None = None,
        previous: Parser | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        strict: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> Parser:
        """The live parser of these labelled train rows, which may be none, with the trained weights in ``run``.

        ``encoder`` is used without a run, and for held-out predictions beside a paper's model. The result does not
        depend on the order of the rows, and ``previous`` only saves time.
        """
        live = Live(list(rows), bank, encoder, run, cache, previous._live if previous else None, on_progress)
        with one_blas_thread():
            stated = Stated.fit(live.rows, live.scorer.bank, live.config.stated, _sentences(live.scorer))
        return cls(live.recipe, live.encoder, threshold, strict, live.scorer, live.config, stated, live)

    def with_settings(
        self, *, threshold: float | None = None, strict: bool | None = None, precision: float | None = None
    ) -> Parser:
        threshold, strict = (
            self.threshold if threshold is None else threshold,
            self.strict if strict is None else strict,
        )
        return replace(self, threshold=threshold, strict=strict, precision=precision or self.precision)

    def refit(self, rows: Iterable[Example], bank: Bank) -> Parser:
        """A parser of other rows, over the same untuned encoder and with no trained weights."""
        parser = Parser.fit(rows, bank, encoder=self.encoder, cache=self._fitted.cache, previous=self)
        return parser.with_settings(threshold=self.threshold, strict=self.strict, precision=self.precision)

    @property
    def bank(self) -> Bank:
        return self._scorer.bank

    @property
    def record(self) -> TrackRecord:
        """How the model did on held-out rows."""
        return self._scorer.record

    @cached_property
    def sure_from(self) -> float:
        """The least confidence of a sure answer. At 1, only exact matches are sure."""
        return self.record.sure_from(self.precision, self._config)

    def sure_share(self, times: int) -> float:
        """An estimate of the share of requests that would be sure with so many ``times`` the train rows."""
        return share_with_more_rows(self.record, self.precision, times, self._config)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The bank, in bracket form."""
        return self.bank.scenarios

    @property
    def rows(self) -> Sequence[Example]:
        """The train rows of a parser that was fitted. One that was loaded has none."""
        return self._live.rows if self._live else ()

    def parse(
        self,
        text: str,
        *,
        abstain: bool = True,
        now: datetime | str | None = None,
        expect: Iterable[str] = (),
        intents: Iterable[str] = (),
    ) -> Parse:
        """Parse one utterance. The frame is None for a blank one, and, if ``abstain``, for one that is declined.

        Dates are resolved against ``now``, a ``datetime`` or its ISO 8601 text; without it, against the clock.
        ``expect`` names the slots that the bot has just asked for, and ``intents`` those that are open.
        """
        return self.parse_many([text], abstain=abstain, now=now, expect=expect, intents=intents)[0]

    def parse_many(
        self,
        texts: Iterable[str],
        *,
        abstain: bool = True,
        now: datetime | str | None = None,
        expect: Iterable[str] = (),
        intents: Iterable[str] = (),
    ) -> list[Parse]:
        """Parse utterances in batches, which is several times faster than one by one."""
        if isinstance(texts, str):
            raise TypeError("parse_many takes a list of utterances; use parse for one.")
        texts, moment, meta = list(texts), read_now(now), self.bank.expecting(expect or (), intents or ()).into(None)
        matches = {check_text(text): self._stated.grammar.matches(text) for text in texts if text.strip()}
        predictions = {text: None if meta else self._stated.without_the_model(text, it) for text, it in matches.items()}
        rest = [Example(text, meta=meta) for text, prediction in predictions.items() if not prediction]
        with nothing_cached():
            predictions.update((each.text, each) for each in self._predict(rest, matches))
        return [
            self.answer(own, abstain=abstain, now=moment) if (own := predictions.get(text)) else Parse(text, None, 0.0)
            for text in texts
        ]

    def answer(self, prediction: Prediction, *, abstain: bool = True, now: datetime | str | None = None) -> Parse:
        """The parse for one of this parser's predictions."""
        return answer(prediction, self.bank, self.threshold, self.sure_from, abstain=abstain, now=now)

    def predict(
        self,
        rows: Sequence[str] | Sequence[Example],
        *,
        held_out: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> list[Prediction]:
        """Every stage but the last, for any number of texts or examples. An example is parsed in its own context.

        A labelled example also gets its ``oracle``.
        With ``held_out``, each is predicted by the ridge alone, as if no example had its text, and has ``evidence``.
        """
        return self._predict(rows, {}, held_out, on_progress)

    @one_blas_thread()
    def _predict(
        self,
        rows: Sequence[str] | Sequence[Example],
        matches: Mapping[str, list[Match]],
        held_out: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> list[Prediction]:
        """``matches`` has what the phrasings are known to match in some of the texts."""
        ridge = self._fitted.held_out(on_progress) if held_out else None
        stated = replace(self._stated, held_out=held_out)
        texts = [row if isinstance(row, str) else row.text for row in rows]
        contexts = [NOTHING if isinstance(row, str) else self.bank.opened(row.expectation) for row in rows]
        predictions: dict[int, Prediction] = {}
        # Texts of like length make larger batches.
        order = sorted(range(len(texts)), key=lambda at: texts[at].count(" "))
        for first in range(0, len(order), _CHUNK):
            on_progress(Progress("Predicting held-out rows" if held_out else "Parsing", first, len(order)))
            pieces = {at: self._splitter.pieces(texts[at]) for at in order[first : first + _CHUNK]}
            asked = [(at, piece) for at, own in pieces.items() for piece in own]
            frames = (getattr(rows[at], "frame", None) if piece == texts[at] else None for at, piece in asked)
            gold = [frame and worded(frame) for frame in frames]
            clauses, wholes = [piece for _, piece in asked], [texts[at] for at, _ in asked]
            expected = [self._weighed(piece, contexts[at]) for at, piece in asked]
            if ridge:
                scored = (each for each, _ in ridge.predict(clauses, wholes, gold, expected, self.strict))
            elif isinstance(self._scorer, Model):
                scored = (each for each, _ in self._scorer.judge(clauses, gold, expected, strict=self.strict))
            else:
                scored = (each for each in self._scorer.predict(clauses, gold, strict=self.strict))
            for at, own in pieces.items():
                found = {piece: matches[piece] if piece in matches else stated.grammar.matches(piece) for piece in own}
                requests = {piece: stated.request(next(scored), found[piece]) for piece in own}
                if contexts[at]:
                    requests = {piece: stated.in_context(each, contexts[at]) for piece, each in requests.items()}
                divided = self._splitter.split(texts[at], requests, stated.example)
                predictions[at] = stated.uncut(divided, requests[texts[at]])
        return [predictions[at] for at in range(len(texts))]

    def _weighed(self, text: str, expected: Expectation) -> Expectation:
        """A mere yes or no is scored without its context, so that an author's own intent for it is found."""
        return NOTHING if expected and (reply := reply_in(text, self.bank.locale)) and not reply.rest else expected

    @one_blas_thread()
    def explain(self, text: str, limit: int = 5, *, gold: Frame | None = None, held_out: bool = False) -> Explanation:
        """The text's prediction, and what separates it from ``gold`` if that differs, else from the runner-up."""
        (prediction,) = self.predict([check_text(text)], held_out=held_out)
        return explain(self._fitted.untuned(), prediction, limit, gold=gold, held_out=held_out)

    def package(self, folder: Path, *, int8: bool = False) -> None:
        """Write a model folder that needs no other file, and from which ``load`` gives this parser."""
        folder.mkdir(parents=True, exist_ok=True)
        manifest = self._scorer.export(folder, int8)
        # A folder's place on this machine is of no use where the package is going.
        encoder = Path(manifest.encoder).name if Path(manifest.encoder).is_absolute() else manifest.encoder
        details = {**manifest.details, "threshold": self.threshold, "strict": self.strict, "precision": self.precision}
        bank = replace(self.bank, values={})  # They are words of train rows, which only fitting needs.
        write_model_folder(folder, replace(manifest, encoder=encoder, details=details), bank, self._config)
        self._stated.write(folder)

    @one_blas_thread()
    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """``[texts, width]``: where the trained model puts these utterances; without one, where the encoder does."""
        chunks = [self._scorer.vectors(texts[first : first + _CHUNK]) for first in range(0, len(texts), _CHUNK)]
        return np.concatenate(chunks) if chunks else np.zeros((0, 0), np.float32)

    def scenario_vectors(self) -> np.ndarray | None:
        """``[scenarios, width]`` in the space of ``vectors``; None for a model that retrieves no scenarios."""
        return self._scorer.scenario_vectors()

    def sentence_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """``[texts, width]``: the untuned encoder's unit vectors, which no edit or training moves."""
        return self._fitted.untuned().ridge.normaliser.encoder.sentences(texts)

    def word_vectors(self, texts: Sequence[str]) -> list[tuple[Sequence[Span], np.ndarray]]:
        """Each text's words, and their ``[words, width]`` unit vectors as the ridge's tagger compares them."""
        normaliser = self._fitted.untuned().ridge.normaliser
        utterances = as_written(texts, normaliser.speller.cut, normaliser.encoder)
        return [(it.words, word_vectors(with_cues(it, normaliser.reader), self._config.fitted)) for it in utterances]

    @property
    def _fitted(self) -> Live:
        if not self._live:
            raise ModelError("A saved model does not keep its train rows, which this needs. Use the live parser.")
        return self._live


def _sentences(scorer: Scorer) -> Sentences | None:
    return scorer.encoder.sentences if isinstance(scorer, Model) else None
