"""Calls and context, from a package of a workspace that has imported tools and logs."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raf_core import Parser, RafError
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.data.schemas import Property
from raf_core.data.signatures import Argument, Signature
from raf_core.data.slots import SlotSpec
from raf_core.data.tools import slot_spec
from raf_core.knowledge.calls import make_call
from raf_core.knowledge.resolving import read_now, resolve_frame
from tests.fixtures.servers import running, slim
from tests.fixtures.tools import NOW, TOOLS, taught, text, tool, write

BOOKING = {"intents": ["book_table"], "now": NOW}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = taught(tmp_path_factory.mktemp("tools") / "workspace")
    answers = [("the usual", "guests", {"value": 6}), ("the usual", "cuisine", {"value": "Thai"})]
    rows = [
        {
            "text": said,
            "frame": {"label": "IN:book_table", "children": [{"label": f"SL:{slot}"} | leaf]},
            "expect": [slot],
        }
        for said, slot, leaf in answers
    ]
    assert not workspace.import_files(write(workspace.folder.parent / "answers.jsonl", rows)).conflicts
    workspace.package(workspace.folder.parent / "model")
    return workspace


@pytest.fixture(scope="module")
def parser(workspace):
    return Parser.load(workspace.folder.parent / "model")


def test_a_request_becomes_a_call(parser, workspace):
    said = "book italian food in LA for six on friday at 8 pm, on the terrace"
    parse = parser.parse(said, now=NOW)
    arguments = {"city": "Los Angeles, CA", "guests": 6, "date": "2026-03-06", "time": "20:00", "cuisine": "Italian"}
    assert parse.to_dict()["calls"] == [{"name": "book_table", "arguments": arguments | {"terrace": True}}]
    assert not parse.problems and not parse.is_new
    assert workspace.parse(said, now=NOW).to_dict() == parse.to_dict()
    assert parser.with_settings(strict=True).parse(said, now=NOW).calls == parse.calls
    assert parser.parse("a table for 2 in Oslo, not on the terrace").calls[0].arguments["terrace"] is False


@pytest.mark.parametrize(
    ("said", "problem"),
    [
        ("book a table in Oslo", ("SL:guests", "missing")),
        ("table for 40 in Rome", ("SL:guests", "out_of_range")),
        ("send 20 euros to Ann", ("SL:amount", "unresolved")),
        ("table for 3 in Rome next week", ("SL:date", "unresolved")),
        ("make a jazz, rock and folk playlist", ("SL:genres", "out_of_range")),
    ],
)
def test_what_is_missing_or_wrong_is_a_problem_and_no_argument(parser, said, problem):
    parse = parser.parse(said, now=NOW, abstain=False)
    assert parse.problems == (problem,) and not parse.sure
    assert problem[0][3:] not in parse.calls[0].arguments


PIECES = "book a table|for 3|for two|for 99|for 2.5|in Oslo|in LA|tomorrow|next week|every monday|at 7 pm|thai|italian"
PIECES += "|on the terrace|send|$20|$0|-5 dollars|to Ann|to Wolfeschlegelsteinhausen|make a playlist|jazz|rock|folk"
PIECES += "|of 7 minutes|of 2 hours|and|no|😀"


@settings(max_examples=120)
@given(st.lists(st.sampled_from(PIECES.split("|")), min_size=1, max_size=6).map(" ".join))
def test_every_call_fits_its_schema_but_for_what_is_said_to_be_missing(parser, said):
    parse, schemas = parser.parse(said, now=NOW, abstain=False), {each["name"]: each["inputSchema"] for each in TOOLS}
    assert len(parse.calls) == len(parse.frames) > 0
    for name, arguments in parse.calls:
        named = {problem.slot.split(":")[1] for problem in parse.problems}
        required = [each for each in schemas[name]["required"] if each not in named]
        jsonschema.validate(arguments, schemas[name] | {"required": required})


@pytest.mark.parametrize(
    ("said", "slot", "arguments", "confirmed"),
    [
        ("4", "guests", {"guests": 4}, None),
        ("7 pm", "time", {"time": "19:00"}, None),
        ("7 pm", "date", {"time": "19:00"}, None),
        ("Lisbon", "city", {"city": "Lisbon"}, None),
        ("Yes, please", "terrace", {"terrace": True}, True),
        ("nope", "terrace", {"terrace": False}, False),
        ("no, 8 pm instead", "time", {"time": "20:00"}, False),
        ("the usual", "guests", {"guests": 6}, None),
        ("the usual", "cuisine", {"cuisine": "Thai"}, None),
    ],
)
def test_an_answer_fills_the_slot_that_was_asked_for(parser, said, slot, arguments, confirmed):
    parse = parser.parse(said, expect=[slot], **BOOKING)
    assert (parse.calls, parse.confirmed, parse.problems) == ((("book_table", arguments),), confirmed, ())


def test_a_mere_no_is_no_call_and_another_subject_is_recognised(parser):
    refusal = parser.parse("no", **BOOKING)
    assert (refusal.calls, refusal.confirmed, refusal.sure) == ((), False, False)
    assert parser.parse("send $15 to Bo", expect=["guests"], **BOOKING).calls[0].name == "send_money"
    assert parser.parse("4", expect="SL:guests").sure
    with pytest.raises(RafError, match="Did you mean guests"):
        parser.parse("4", expect=["guest"])


def test_the_command_the_service_and_the_scores_take_context(parser, workspace, raf, tmp_path):
    wanted = parser.parse("five", expect=["guests"], **BOOKING).to_dict()
    flags = "--expect", "guests", "--intent", "book_table", "--now", NOW
    assert raf("--workspace", workspace.folder, "--json", "parse", "five", *flags).json == wanted
    with running(
        "serve", "--model", workspace.folder.parent / "model", "--log", tmp_path / "log", prelude=slim()
    ) as client:
        assert client.post("/parse", json={"text": "five", "expect": ["guests"], **BOOKING}).json() == wanted
        assert client.post("/parse", json={"text": "five", "expect": ["nothing"]}).status_code == 422
    assert '"expect": ["SL:guests"]' in (tmp_path / "log").read_text()
    assert workspace.evaluate(split="train").scores.exact_match == 1


def called(source, bank):
    said, frame = read_annotated(source)
    frame, problems = resolve_frame(frame, said, bank, read_now(f"{NOW}+01:00"))
    return make_call(frame, said, bank, problems)


def test_without_a_schema_a_call_has_values_or_words():
    source = "[IN:GO [SL:to [IN:HOME of [SL:who Ann ] ] ] with [SL:who Bo ] [SL:who Cy ] [SL:when next week ] ]"
    bank = build_bank([make_example(*read_annotated(source))], slots={"SL:when": SlotSpec("datetime")})
    assert called(source, bank)[0].arguments == {
        "to": {"name": "HOME", "arguments": {"who": "Ann"}},
        "who": ["Bo", "Cy"],
        "when": {"from": "2026-03-09", "to": "2026-03-15"},
    }


@pytest.mark.parametrize(
    ("schema", "words", "value"),
    [
        (text("", format="date-time"), "tomorrow at 5 pm", "2026-03-05T17:00:00+01:00"),
        (text("", format="date-time"), "tomorrow", None),
        (text("As DD/MM/YYYY."), "tomorrow morning", "05/03/2026"),
        (text("", enum=["1", "2"]), "two", "2"),
        (text("", enum=["True", "False"]), "yes", "True"),
        ({"type": "integer", "description": "The wait, in minutes."}, "2 hours", 120),
        ({"type": "integer"}, "2.5", None),
        (text("", pattern="^(a+)+$"), "a" * 40 + "b", None),
    ],
)
def test_a_value_is_written_as_its_schema_asks(schema, words, value):
    signature = Signature((Argument("SL:x", path=("x",)),), tool("f", "", x=schema))
    bank = build_bank([], slots={"SL:x": slot_spec(Property("x", schema))}, signatures={"IN:f": signature})
    assert called(f"[IN:f [SL:x {words} ] ]", bank)[0].arguments.get("x") == value
