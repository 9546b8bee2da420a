"""A domain made of phrasings, types and a catalog alone, with the default encoder."""

from tests.fixtures.servers import running, slim

NOW = "2026-03-04T10:00"
AUTHORING = [
    ("slot", "set", "degrees", "--type", "number"),
    ("slot", "set", "length", "--type", "duration"),
    ("slot", "set", "start", "--type", "datetime"),
    ("values", "import", "room", "rooms.txt"),
    ("phrasing", "add", "set_heating", "(set|turn) the (heating|thermostat) to {degrees} [degrees] [in the {room}]"),
    ("phrasing", "add", "start_timer", "(start|set) a timer for {length} [at {start}]"),
]
# No template has these wordings.
ASKED = {
    "make it twenty two degrees": [("IN:set_heating", 22)],
    "I want the LOUNEG heated to 19": [("IN:set_heating", "living_room", 19)],
    "count down ninety minutes for me": [("IN:start_timer", 5400)],
    "I need a ten minute timer at 6 pm": [("IN:start_timer", 600, "2026-03-04T18:00:00")],
    "put the thermostat on twenty two and start a timer for an hour and a half": [
        ("IN:set_heating", 22),
        ("IN:start_timer", 5400),
    ],
}


def meaning(answer):
    return [(frame["label"], *(leaf.get("value") for leaf in frame["children"])) for frame in answer["frames"]]


def test_new_wordings_resolve_alike_in_the_workbench_and_in_the_package(raf, tmp_path):
    (tmp_path / "rooms.txt").write_text("living room\tliving_room\nlounge\tliving_room\nkitchen\nbedroom\n")
    for command in AUTHORING:
        raf(*command)
    assert {text: meaning(raf("parse", text, "--live", "--now", NOW, "--json").json) for text in ASKED} == ASKED

    raf("train")
    raf("package", "model")
    with running("serve", "--model", "model", prelude=slim()) as client:
        answers = client.post("/parse", json={"texts": list(ASKED), "now": NOW}).json()
    assert list(map(meaning, answers)) == list(ASKED.values())
