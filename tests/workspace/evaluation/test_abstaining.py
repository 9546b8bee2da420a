import pytest

from raf_workspace.data.edits import delete_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.abstaining import Outcome, Probe, TradeOff, off_topic, read_trade_off, set_off_topic
from raf_workspace.evaluation.refreshing import keep_rows_current
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.settings import set_parser_settings


def measured(store):
    live_parser(store)
    assert not keep_rows_current(store, read_trade_off(store).wanted).waiting
    return read_trade_off(store)


def test_a_threshold_trades_good_requests_for_others():
    good = (Probe("a", 0.01, False), Probe("b", 0.3, True), Probe("c", 0.5, True), Probe("d", 0.9, False))
    trade = TradeOff(good, (Probe("x", 0.0, None), Probe("y", 0.4, None)))
    assert [trade.at(threshold) for threshold in (0, 0.02, 1)] == [
        Outcome(0, 0, 0.5),
        Outcome(0.25, 0.5, 2 / 3),
        Outcome(1, 1, None),
    ]
    assert TradeOff((), ()).at(0.02) == Outcome(None, None, None)


def test_the_parser_does_as_shown(trained):
    set_off_topic(trained, ["xkq", "zzv plf", "will it rain in Oslo"])
    assert read_trade_off(trained).good == ()
    trade = measured(trained)
    assert (len(trade.good), len(trade.others)) == (18, 3)
    outcome = trade.at(0.05)
    assert outcome.others_declined > outcome.good_declined + 0.4
    set_parser_settings(trained, threshold=0.05)
    parses = live_parser(trained).parse_many([probe.text for probe in trade.others])
    assert [parse.frame is None for parse in parses] == [probe.familiarity < 0.05 for probe in trade.others]


def test_the_live_parser_is_measured_with_no_eval_rows_and_on_off_topic_intents(trained):
    delete_examples(trained, list_examples(trained, ExampleFilter(split="eval")))
    set_intent(trained, "IN:CALL", off_topic=True)
    set_off_topic(trained, [])
    trade = measured(trained)
    assert (trade.split, len(trade.good), len(trade.others)) == ("train", 60, 12)
    assert all("ring" in probe.text for probe in trade.others)
    outcome = trade.at(0)
    assert outcome.others_declined > 0.8 > 0.2 > outcome.good_declined
    assert trade.best([0, 1]) == 0


def test_the_off_topic_list_is_kept_and_checked(store):
    set_off_topic(store, [" why ", "", "why", "how"])
    with pytest.raises(WorkspaceError, match="Line 2"):
        set_off_topic(store, ["fine", "x" * 5000])
    assert off_topic(store) == ["why", "how"]
