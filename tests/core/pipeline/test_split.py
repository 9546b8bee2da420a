"""Several requests in one utterance, over a scorer with scripted answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core import Parser
from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.notation import read_annotated
from raf_core.pipeline.decide import DEFAULT_THRESHOLD
from raf_core.pipeline.predictions import Candidate, Prediction
from raf_core.pipeline.split import Splitter
from raf_core.pipeline.stated import Stated
from raf_core.pipeline.track_record import TrackRecord
from tests.core.parsers import annotated

ALARM, JAZZ = "[IN:ALARM wake me at [SL:TIME six ] ]", "[IN:PLAY play [SL:GENRE jazz ] ]"
CONFIG = Config()


class Scripted:
    """A scorer that is sure of the given frames, and takes any other text for a doubtful IN:OTHER."""

    def __init__(self, *sources, off_topic=(), unfamiliar=()):
        self.bank, self.frames = Bank((), off_topic=off_topic), dict(map(read_annotated, sources))
        self.unfamiliar, self.asked, self.record = unfamiliar, [], TrackRecord()

    def predict(self, texts, gold=None, **_):
        self.asked += texts
        return [self._predict(text) for text in texts]

    def _predict(self, text):
        frame = self.frames.get(text) or read_annotated("[IN:OTHER x ]")[1]
        confidence, familiarity = (0.98, 0.7) if text in self.frames else (0.2, 0.1)
        familiarity *= text not in self.unfamiliar
        return Prediction(text, (Candidate(frame, 0, 1),), confidence, np.zeros(1), familiarity=familiarity)


def parser_of(scorer, *examples):
    return Parser(
        "live",
        "none",
        DEFAULT_THRESHOLD,
        False,
        scorer,
        CONFIG,
        Stated.fit(annotated(*examples), scorer.bank, CONFIG.stated, None),
    )


def requests(parse):
    return [(frame.label, *(leaf.text_in(parse.text) for leaf in frame.leaves())) for frame in parse.frames]


def test_each_request_has_its_frame_with_offsets_into_the_whole_text():
    scorer = Scripted(ALARM, JAZZ, "[IN:BUY buy [SL:ITEM salt and pepper ] ]")
    parse = parser_of(scorer).parse("play jazz, buy salt and pepper and then wake me at six")
    assert requests(parse) == [("IN:PLAY", "jazz"), ("IN:BUY", "salt and pepper"), ("IN:ALARM", "six")]
    assert parse.frame == parse.frames[0] == parse.candidates[0].frame
    assert 0.5 < parse.confidence < 0.98**3
    assert len(parse.to_dict()["frames"]) == 3


def test_a_whole_that_is_sure_of_one_request_does_not_hide_the_other():
    scorer = Scripted(ALARM, JAZZ, "[IN:ALARM wake me at [SL:TIME six ] and play jazz ]")
    assert len(parser_of(scorer).parse("wake me at six and play jazz").frames) == 2


@pytest.mark.parametrize(
    "sources",
    [
        ("[IN:A rain in [SL:X Oslo ] and [SL:X Rome ] ]", "[IN:A rain in [SL:X Oslo ] ]", "[IN:B [SL:X Rome ] ]"),
        ("[IN:A get [SL:X tea ] and a big [SL:X pie ] ]", "[IN:A get [SL:X tea ] ]", "[IN:A a big [SL:X pie ] ]"),
        ("[IN:PLAY hello there, play [SL:GENRE jazz ] ]", "[IN:GREET hello there ]", JAZZ),
    ],
)
def test_a_further_value_a_further_item_and_a_greeting_are_not_requests(sources):
    text, frame = read_annotated(sources[0])
    assert parser_of(Scripted(*sources)).parse(text).frames == (frame,)


def test_an_unfamiliar_clause_is_no_request():
    parse = parser_of(Scripted(ALARM, JAZZ, unfamiliar=["play jazz"])).parse("wake me at six and play jazz")
    assert len(parse.frames) == 1


def test_an_off_topic_request_is_declined_alone_or_beside_another():
    parser = parser_of(Scripted(ALARM, JAZZ, off_topic=("IN:PLAY",)))
    assert (parser.parse("play jazz").frame, parser.parse("play jazz").frames) == (None, ())
    assert parser.parse("play jazz", abstain=False).frame.label == "IN:PLAY"
    assert requests(parser.parse("play jazz and wake me at six")) == [("IN:ALARM", "six")]


def test_an_example_is_never_split_but_may_be_one_request_of_several():
    scorer, whole = Scripted(ALARM, JAZZ), "[IN:ALARM wake me at [SL:TIME six ] and play [SL:SOUND jazz ] ]"
    assert requests(parser_of(scorer, whole).parse("wake me at six and play jazz")) == [("IN:ALARM", "six", "jazz")]
    parse = parser_of(scorer, "[IN:RADIO play [SL:STATION jazz ] ]").parse("wake me at six and play jazz")
    assert requests(parse) == [("IN:ALARM", "six"), ("IN:RADIO", "jazz")]


def test_an_utterance_without_a_conjunction_is_predicted_once():
    parser_of(scorer := Scripted(JAZZ)).parse("play jazz")
    assert scorer.asked == ["play jazz"]


@given(st.lists(st.sampled_from(["a", "and", ",", ". ", " ", "then", "然后", "\n"]), min_size=1).map("".join))
def test_clauses_stand_in_order_and_their_runs_are_few(text):
    splitter = Splitter(CONFIG)
    edges = [edge for span in splitter.clauses(text) for edge in span]
    assert edges == sorted(edges) and len(splitter.pieces(text)) <= 22
    if text.strip():
        assert parser_of(Scripted()).parse(text).text == text
