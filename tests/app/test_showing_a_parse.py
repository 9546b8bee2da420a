"""Every part of a parse reaches the command's text, the notebook, the service's schema and a Rasa bot."""

from dataclasses import replace

from raf_app.cli.models import _parse_lines
from raf_app.server.bodies import Answer
from raf_app.server.rasa import rasa_response
from raf_core import Frame, Parse
from raf_core.data.bank import Bank
from raf_core.data.slots import Problem

TEXT = "pay 20 euros to <Bo> at 3 on Mondays until May"
FRAME = Frame(
    "IN:PAY",
    (
        Frame("SL:sum", (), 4, 12, 20, unit="EUR"),
        Frame("SL:who", (), 16, 20),
        Frame("SL:time", (), 21, 25, "2026-03-04T15:00", alternatives=("2026-03-05T03:00",)),
        Frame("SL:days", (), 26, 36, rrule="FREQ=WEEKLY;BYDAY=MO"),
        Frame("SL:end", (), 37, 46, period=(None, "2026-05-01")),
        Frame("SL:urgent", (), 46, 46, False),
    ),
)
PARSE = Parse(TEXT, FRAME, 1.0, source="phrasing", phrasing="pay <rest>", problems=(Problem("SL:who", "unlisted"),))


def test_the_command_says_it_all_in_words():
    assert [line.strip() for line in _parse_lines(PARSE, Bank(()))][1:] == [
        "SL:sum: 20 euros = 20 EUR",
        "SL:time: at 3 = 2026-03-04T15:00 (or 2026-03-05T03:00)",
        "SL:days: on Mondays = repeating by FREQ=WEEKLY;BYDAY=MO",
        "SL:end: until May = until 2026-05-01",
        "SL:urgent = false",
        "!  SL:who has words that are not among its listed values.",
        "Not sure.",
        "The frame is that of the phrasing pay <rest>",
    ]
    assert "The model decided" in list(_parse_lines(replace(PARSE, source="model"), Bank(())))[-1]


def test_a_unit_is_not_shown_as_the_value_of_a_number_that_is_out_of_range():
    refused = replace(
        PARSE, frame=(frame := Frame("IN:PAY", (Frame("SL:sum", (), 4, 12, unit="EUR"),))), frames=(frame,)
    )
    assert not any("EUR" in line for line in _parse_lines(refused, Bank(())))


def test_a_notebook_shows_it_escaped():
    html = PARSE._repr_html_()
    for part in ("<b>SL:urgent</b> = false", "20 euros = 20 EUR", "phrasing pay &lt;rest&gt;", "not among its listed"):
        assert part in html
    assert "<Bo>" not in html


def test_the_schema_describes_every_field():
    sent = PARSE.to_dict()
    assert Answer.model_validate(sent).model_dump(by_alias=True, exclude_unset=True) == sent


def test_a_bot_gets_an_implied_value_as_an_entity():
    paid, _, _, _, end, urgent = rasa_response(PARSE)["entities"]
    assert [urgent[key] for key in ("entity", "start", "end", "value")] == ["urgent", 46, 46, False]
    assert (paid["value"], paid["additional_info"]) == (20, {"unit": "EUR"})
    assert (end["value"], end["additional_info"]) == ("until May", {"period": {"from": None, "to": "2026-05-01"}})
