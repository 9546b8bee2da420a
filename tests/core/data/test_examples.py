from dataclasses import replace

import pytest

from raf_core.data.examples import identity, make_example
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.errors import FrameError

TEXT, BRACKET = "rain in Oslo", "[IN:GET_WEATHER [SL:LOCATION Oslo ] ]"


def test_a_notebook_shows_an_example_as_a_tree_of_plain_text():
    shown = make_example("play <b>", "[IN:PLAY [SL:TRACK <b> ] ]")._repr_html_()
    assert shown == "<pre>play &lt;b&gt;\n<b>IN:PLAY</b>\n└─ <b>SL:TRACK</b>  &lt;b&gt;</pre>"


def test_a_frame_may_be_a_tree_its_json_or_a_bracket_string():
    example = make_example(TEXT, BRACKET)
    assert make_example(TEXT, example.frame) == make_example(TEXT, example.frame.to_dict()) == example


def test_the_utterance_is_untouched():
    text = " Cafe\u0301\xa0 at\t9 \n"
    assert make_example(text).text == text


def test_an_unlabelled_example_has_no_gold_frame():
    with pytest.raises(FrameError, match="no frame yet"):
        _ = make_example(TEXT).gold


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "a" * (MAX_UTTERANCE_LENGTH + 1)}, "the limit is 2,000"),
        ({"text": "a\0"}, r"U\+0000"),
        ({"text": "a\ud83c"}, r"U\+D83C"),
        ({"split": "dev"}, "split 'dev'"),
        ({"domain": " "}, "domain"),
        ({"domain": "a\nb"}, "domain"),
        ({"count": 0}, "count"),
        ({"count": True}, "count"),
        ({"meta": {"a": ["\ud83c"]}}, "cannot be stored"),
        ({"meta": {"a": float("inf")}}, "cannot be stored"),
        ({"frame": {"label": "IN:A", "value": "\ud83c"}}, "cannot be stored"),
    ],
)
def test_what_cannot_be_stored_is_refused(change, message):
    with pytest.raises(FrameError, match=message):
        make_example(**{"text": TEXT} | change)


def test_identity_is_text_frame_split_and_domain():
    example = make_example(TEXT, BRACKET)
    others = [
        make_example(f"{TEXT} ", BRACKET),
        make_example(TEXT, "[IN:GET_WEATHER ]"),
        make_example(TEXT, "[IN:GET_WEATHER [SL:LOCATION in Oslo ] ]"),
        make_example(TEXT),
        replace(example, split="test"),
        replace(example, domain="weather"),
    ]
    assert len({identity(it) for it in [example, *others]}) == 7
    assert identity(replace(example, count=3, meta={"a": 1}, id="7")) == identity(example)


def test_inner_spans_do_not_count_towards_identity():
    full = make_example("to my house", "[IN:GO to [SL:TO [IN:HOME [SL:WHO my ] house ] ] ]")
    bare = make_example("to my house", "[IN:GO [SL:TO [IN:HOME [SL:WHO my ] ] ] ]")
    assert full != bare
    assert identity(full) == identity(bare)


def test_the_digest_that_workspaces_store_does_not_change():
    assert (
        identity(make_example("rain in Malmö", "[IN:GET_WEATHER [SL:LOCATION Malmö ] ]"))
        == "37c02297c4687f2666bd39ca09fa8a8c"
    )
