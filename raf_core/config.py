"""The numbers and word lists that decide a parse.

Those of ``Fitted`` come from a script, and the others are set by hand. A model is saved with its own copy, in
``config.json`` and a ``language-xx.json`` for each language. So changing a default here changes new models, and never
one that was shipped. A pair such as ``(0.3, 0.6)`` is usually a ramp: an effect starts at the first value and is
complete at the second.
"""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, get_type_hints

CONFIG = "config.json"
Ramp = tuple[float, float]


@dataclass(frozen=True)
class Language:
    """One language's word lists."""

    conjunctions: tuple[str, ...] = ()  # Where one request may end and the next begin.
    unspaced_conjunctions: tuple[str, ...] = ()  # The same, in a script without spaces.
    continuations: tuple[str, ...] = ()  # A clause that starts with one goes on with the request before it.
    links: tuple[str, ...] = ()  # What may stand between an intent's description and a slot's value.


@dataclass(frozen=True)
class Fitted:
    """The prior's numbers, which ``benchmarks/fit_prior.py`` writes to ``prior/fitted.json``."""

    # Each kernel is an RBF of a mean of cosines, with a weight for each view.
    sentence_gamma: float
    word_gamma: float
    sentence_views: Mapping[str, float]
    word_views: Mapping[str, float]
    # How loosely each kind of instance is fitted. A phrasing's count as examples.
    sentence_penalties: Mapping[str, float]
    word_penalties: Mapping[str, float]
    # A label's targets shrink by this power of its count, so that one with many rows does not swamp the rest.
    intent_balance: float
    slot_balance: float
    # How the regressions' outputs, which run from about 0 to 1, become logits before the weigher corrects them.
    intent: float
    intent_share: float  # The weight of an intent's corrected logit beside the tags'.
    marks: float
    tag: float
    slot: float  # A tag also gets the output of its whole slot.
    outside: float  # What a word loses outside the slots,
    inside: float  # what it gains by going on with one,
    bare_value: float  # and what more it loses outside them if the utterance is only a known value.
    context: float
    change: float
    # A scenario's prior: its order of slots, its intent's number of scenarios, being in the bank, and each slot.
    order: float
    breadth: float
    outside_bank: float
    leaf: float
    bank_rows: float  # How many rows being in the bank counts for.
    smoothing: float
    # Weights for a constant, the best frame's lead, its fit, the log familiarity, the best intent's output and the
    # share of unknown letters. Held-out rows move them.
    confidence: tuple[float, ...]


@dataclass(frozen=True)
class NormaliseConfig:
    typo_lengths: tuple[int, int] = (3, 30)  # Only words of these lengths are corrected.
    first_letter_length: int = 5  # A shorter word keeps its first letter, where typos are rare: "ahem" is not "them".
    cased_share: float = 0.02  # Case is kept if more than this share of the instances has a capital inside.
    longest_filler: int = 5  # In words.
    # Thanks make the word before them look like a filler too, so each word but the last needs these further log odds.
    further_filler: float = 3.0
    filler_margin: float = 0.1  # A filler is kept if it brings the utterance this much nearer to a train row.


@dataclass(frozen=True)
class RidgeConfig:
    """What the two kernel regressions are fitted on. The limits bound a fit's time and memory."""

    max_rows: int = 2_400
    max_sentences: int = 3_000
    max_words: int = 4_500
    # Examples with slots teach the tagger most, so they get most of its words.
    word_shares: Mapping[str, float] = field(default_factory=lambda: {"slots": 0.6, "plain": 0.2, "made": 0.2})
    values_per_slot: int = 20
    sketches_per_slot: int = 8
    few_rows: int = 10  # A slot with fewer rows has its values put beside a description.
    enough_rows: int = 100  # A slot with fewer rows has its values spliced into them.
    calibration_rows: int = 240
    open_slots: int = 100  # In a bank with more slots, only those of an utterance's likeliest intents are scored.
    # Slots of two tools are twins if their descriptions are this similar. Each then has the other's score, less a cost.
    twin_similarity: float = 0.5
    twin_cost: float = 0.5
    weighed_slots: int = 12  # For how many of an utterance's likeliest slots the weigher corrects the logits.
    # An utterance that is only a known value, as an answer to a question is, and is not itself a train row.
    bare_value_familiarity: float = 0.1
    bare_value_similarity: float = 0.9


@dataclass(frozen=True)
class HeadConfig:
    """How a trained head's logits are weighed, alone and with the ridge's."""

    context: float = 0.3
    retrieval: float = 0.8
    unseen_part: float = -4.0
    outside_bank: float = -4.0
    shift: float = 3.0  # A frame's score overstates its log odds about this many times.
    description_scale: float = 0.15
    lacking_tag: float = -10.0  # The ridge's logit for a slot that only the head knows.
    surest_tag: float = 8.0  # The most log odds that the head is granted under an intent that is new to it.
    new_label_share: float = 0.5  # The probability at which a label that the head never saw wins.
    at_home: float = 0.25  # From this familiarity, the head's intent beats the ridge's if the ridge has no rows.
    stranger: float = 0.02  # Below this familiarity, the head gives way to a ridge that finds the utterance familiar.
    # A correction is a train row that the head never saw and gets wrong. The ridge holds these before other rows.
    unseen_rows: int = 400  # How many unseen rows are tried.
    corrections: int = 100
    # An utterance is near a correction that is this similar, and is at most the margin behind the nearest row.
    correction_similarity: float = 0.6
    correction_margin: float = 0.03
    correction_share: float = 0.8  # The ridge's share there.


@dataclass(frozen=True)
class ListedConfig:
    """What slots' lists, patterns and types add to a word's logits."""

    match: float = 5.5
    miss: float = 2.5  # What a word loses without a match, in an open slot.
    closed_miss: float = 12.0
    named: float = 3.0  # What a value that a description names gains, in a slot with no rows.
    lone_word: float = 0.7  # One word matches by chance more often than a phrase does.
    untested: tuple[float, float] = (0.85, 0.3)  # The precision and recall of a list that no train row bears out.
    prior_words: float = 3.0


@dataclass(frozen=True)
class DecodeConfig:
    depth: int = 20  # How many retrieved scenarios are filled.
    candidates: int = 5
    composed_roots: int = 2  # Under how many of the best intents a new scenario is composed.
    compose_gap: float = 0.1  # How far the best filling must fall short of the words' own best for that.
    never_empty: float = 1e-13  # The probability that a slot is empty, if it never was in a train row.
    repeated_argument: float = 6.0  # What a frame loses for each further use of a tool's argument that is no list.


@dataclass(frozen=True)
class ContextConfig:
    """What the bot's question adds to a frame's score. They were chosen with ``benchmarks/context.py --split eval``."""

    open_intent: float = 2.0
    expected_slot: float = 4.0
    # A word's score for an expected slot is at most this far behind its score for any other of the same type or list.
    same_kind: float = 1.0
    answer_share: float = 0.1  # An utterance with this share of its text in expected slots is not declined.


@dataclass(frozen=True)
class ConfidenceConfig:
    # A head's weights before any eval row moves them: the first four of ``Fitted.confidence``.
    head_prior: tuple[float, ...] = (-0.5, 0.4, 0.3, 0.5)
    # Train rows are all good requests, so they may barely move the weights that mark out other traffic.
    ridge_firmness: tuple[float, ...] = (1, 1, 1, 100, 10, 10)
    pull: float = 4.0  # How hard fitted weights are pulled towards their prior.
    longest_lead: float = 12.0
    familiarity_floor: float = 0.003
    strange: float = 0.012  # Confidence fades below about this familiarity.
    # The most confidence with an unusual mark, with many unknown words, or with a known word under a new prefix.
    doubtful: float = 0.5
    usual_mark: float = 0.05  # A mark is usual for an intent if this share of its instances have it.
    rare_mark: float = 0.15  # With a smaller share, it is usual only near the instances that have it.
    ban: float = 5.0  # The logit that an unseen ban costs an intent. The prior's domains have too few bans to fit it.
    novelty: Ramp = (0.3, 0.6)
    prefix_lengths: tuple[int, ...] = (2, 3)
    shortest_stem: int = 4
    riskiest: float = 3.0  # A sure answer is at most this many times as likely to be wrong as the precision allows.
    foretold_rows: int = 60  # In a full track record, what the confidences foretell counts as this many rows.


@dataclass(frozen=True)
class FamiliarityConfig:
    # How near these come shows where an encoder's similarities stop meaning anything.
    nonsense: tuple[str, ...] = (
        *("qwfp arst", "zzzz", "hjkl asdf ghj", "lorem ipsum dolor"),
        *("mnbv cxz 0x", "blip blop brrr", "?!", "kjh uyt"),
    )
    shares: tuple[float, ...] = (0, 0.02, 0.05, 0.1, 0.25, 0.5, 1)  # The quantiles kept; the second is "strange".
    references: int = 4000
    same_text: float = 0.995
    # Where the second quantile may lie between nonsense and 1. Otherwise a handful of rows would accept anything,
    # and rows made from templates would accept nothing new.
    cut_range: Ramp = (0.15, 0.37)
    # With enough off-topic rows, the cut rises to a margin above them. It never declines more than a share of the
    # other rows, and declining one of those costs several times what declining an off-topic one gains.
    enough_off_topic: int = 5
    off_topic_margin: float = 0.02
    most_declined: float = 0.1
    declining_cost: float = 3.0


@dataclass(frozen=True)
class SplitConfig:
    max_clauses: int = 6  # An utterance past either limit is taken for a list or a dictation, and left whole.
    max_length: int = 400
    least_familiarity: float = 0.02  # A stranger clause is no request of its own.
    unknown_familiarity: float = 0.3
    least_words: int = 3  # A shorter clause needs a slot and a word beside it, or a conjunction.
    confidence_range: Ramp = (0.03, 0.97)
    # A train row is one request. In a domain of long messages, such as customer support, a cut is made harder until
    # this share of the rows at most, or this many, would be split if held out. Only rows without slots are tried.
    rows_split: tuple[float, int] = (0.005, 1)
    rows_tried: int = 120
    # Log odds for each of ``split.Signals``. Weights fitted on the prior's episodes split far fewer joined requests.
    weights: Mapping[str, float] = field(
        default_factory=lambda: {
            "bias": -2.6,
            "least_confidence": 1.2,
            "joined_confidence": -0.6,
            "least_familiarity": 3.6,
            "most_familiarity": 5.8,
            "joined_familiarity": -6.0,
            "same_intent": -1.7,
            "same_opening": 1.7,
            "inside_a_leaf": -2.0,
            "only_values": -1.6,
            "conjunction": 0.9,
        }
    )


@dataclass(frozen=True)
class StatedConfig:
    """Matching phrasings, keeping free text whole, and learning implied values."""

    steps: int = 30_000  # The work that all templates together may do on one utterance. Most take under 1,000.
    longest_value: int = 24  # In words, of a listed or typed value.
    longest_unlisted: int = 6
    as_listed: float = 0.8  # The strength from which a catalog's match is no typo.
    respelled: float = 0.9  # The confidence of a match that needed a typo corrected or a filler skipped.
    suggested: float = 0.7  # The confidence of a frame that replaces the model's without being an exact match.
    # A match with unlisted words has its odds multiplied, and needs no support for its intent if little is unlisted.
    suggestion_odds: float = 20.0
    mostly_known: float = 0.6
    suggested_familiarity: float = 0.1
    # A slot holds free text if it has this many examples, mostly distinct, with this many words on average.
    free_rows: int = 3
    free_distinct: float = 0.8
    free_words: float = 3.0
    # It runs to the end of the utterance if its examples are longer still, and almost none has words after it.
    final_words: float = 3.5
    final_share: float = 0.95
    longest_lead_in: int = 12  # In words and slots.
    # Implied values are a ridge for each intent, on the sentence's vector, its words and its slots.
    implied_rows: int = 600
    implied_buckets: int = 2048
    implied_views: tuple[float, float, float] = (0.75, 0.2, 0.05)
    implied_penalty: float = 0.03
    implied_scale: float = 6.0
    # A word mentions a signature's boolean or choice if it is this like its name. The ridge then starts from that.
    mention_similarity: float = 0.7
    mention_output: float = 0.7
    mention_view: float = 1.0
    most_choices: int = 60
    negation_reach: int = 5  # In words.


@dataclass(frozen=True)
class PapersConfig:
    """What the papers' models use at parse time, beside their saved settings, such as the beam's size."""

    depth: int = 20  # How many retrieved scenarios are ranked and verified. Recall is reported up to 20.
    candidates: int = 5  # How many of those are filled. Each costs a row in the decoder's batch.
    retrieval_weight: float = 0.5  # In verification, the retriever's log-probability counts half the tagger's.
    untrained_scenario: float = -1e4  # Classify-and-fill has no weights for a new scenario, so it comes last.
    new_slot: float = -2.0  # For each word of a slot that the tagger never saw, added to the word's best tag.
    empty_slot: float = -2.0  # The score of leaving a slot empty, if a train row does.
    never_empty: float = -30.0  # The same if none does: a last resort, for when the words run out.
    # Example values in a scenario's string are few and short, or they would push the rest out of the encoder's window.
    values_shown: int = 3
    longest_value: int = 40  # In code points.
    # Confidence has weights for a constant, the log odds of the best candidate's share, and its log-probability.
    confidence_prior: tuple[float, ...] = (0.0, 0.5, 0.3)
    share_margin: float = 1e-3  # The share is kept this far from 0 and 1, where its log odds are infinite.
    least_log_probability: float = -10.0  # So that one hopeless row does not decide the fitted weights.
    # These bound the time that fitting confidence and familiarity takes after training.
    calibration_rows: int = 1000
    familiarity_rows: int = 2000


def _shipped_numbers() -> Any:
    return _build(Fitted, json.loads(files("raf_core.prior").joinpath("fitted.json").read_bytes()))


def _shipped_languages() -> dict[str, Language]:
    sources = (file for file in files("raf_core").joinpath("languages").iterdir() if file.name.endswith(".toml"))
    return {file.name[:-5]: _build(Language, tomllib.loads(file.read_text(encoding="utf-8"))) for file in sources}


@dataclass(frozen=True)
class Config:
    fitted: Fitted = field(default_factory=_shipped_numbers)
    normalise: NormaliseConfig = field(default_factory=NormaliseConfig)
    ridge: RidgeConfig = field(default_factory=RidgeConfig)
    head: HeadConfig = field(default_factory=HeadConfig)
    listed: ListedConfig = field(default_factory=ListedConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)
    context: ContextConfig = field(default_factory=ContextConfig)
    confidence: ConfidenceConfig = field(default_factory=ConfidenceConfig)
    familiarity: FamiliarityConfig = field(default_factory=FamiliarityConfig)
    split: SplitConfig = field(default_factory=SplitConfig)
    stated: StatedConfig = field(default_factory=StatedConfig)
    papers: PapersConfig = field(default_factory=PapersConfig)
    languages: Mapping[str, Language] = field(default_factory=_shipped_languages)

    @cached_property
    def words(self) -> Language:
        """The lists of all the languages together."""
        ordered = [asdict(self.languages[code]) for code in sorted(self.languages)]
        return Language(**{item.name: sum((each[item.name] for each in ordered), ()) for item in fields(Language)})

    def write(self, folder: Path) -> None:
        numbers = asdict(self)
        languages = numbers.pop("languages")
        contents = {f"language-{code}.json": {k: v for k, v in lists.items() if v} for code, lists in languages.items()}
        for name, data in {**contents, CONFIG: numbers | {"languages": sorted(languages)}}.items():
            (folder / name).write_text(json.dumps(data, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Config:
        """Raises ``OSError``, ``KeyError``, ``TypeError`` or ``ValueError`` if a file is missing or damaged."""
        data = json.loads((folder / CONFIG).read_bytes())
        lists = {code: json.loads((folder / f"language-{code}.json").read_bytes()) for code in data["languages"]}
        return cls.from_dict(data | {"languages": lists})

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Config:
        """From the form that ``asdict`` gives. Every number must be there, so that none comes from a default."""
        kinds = {name: kind for name, kind in get_type_hints(cls).items() if name != "languages"}
        today = asdict(cls(languages={}))
        sections = {name: _build(kind, _shaped(data[name], today[name])) for name, kind in kinds.items()}
        return cls(**sections, languages={code: _build(Language, each) for code, each in data["languages"].items()})


def _shaped(data: Any, model: Any) -> Any:
    """``data`` with the keys that ``model`` has, at every depth. Raises ``KeyError`` if it lacks one."""
    return {key: _shaped(data[key], each) for key, each in model.items()} if isinstance(model, Mapping) else data


def _build(kind: Any, data: Mapping[str, Any]) -> Any:
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in data.items()})
