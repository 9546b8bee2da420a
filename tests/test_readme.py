"""The README's commands as written, with the default encoder on the demo's data."""

import re
import shlex
from contextlib import closing
from pathlib import Path

from raf_core import Frame
from raf_core.data.frames import same_frame
from raf_core.formats.contents import Contents
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import write_path
from raf_workspace.data.edits import add_examples
from raf_workspace.demo import DEMO_DATA
from raf_workspace.storage.store import Store
from tests.fixtures.servers import running, slim
from tests.fixtures.tools import CALLS, TOOLS, write

README = Path(__file__).parents[1] / "README.md"
FLOOR = 0.8  # Exact match on the test rows, where the default recipe gets 0.84.


def blocks_under(heading):
    return re.findall(r"(?s)```\w+\n(.*?)```", README.read_text(encoding="utf-8").partition(f"## {heading}\n")[2])


def commands_under(heading, block=0):
    return [words for line in blocks_under(heading)[block].splitlines() if (words := shlex.split(line, comments=True))]


def demo_rows(domains, splits):
    rows = read_paths([DEMO_DATA / f"{domain}.jsonl" for domain in domains]).contents.examples
    return [row for row in rows if row.split in splits]


def test_your_own_data_gives_a_service_above_the_accuracy_floor(raf, tmp_path):
    flat, nested = ["alarm", "music", "weather"], ["errands"]
    write_path("nlu.yml", Contents(demo_rows(flat, ["train", "eval"])))
    # Rasa's format cannot nest, so these rows are in the workspace beforehand.
    with closing(Store.open(tmp_path / "raf-workspace")) as store:
        add_examples(store, demo_rows(nested, ["train", "eval"]))
    unseen, answers = demo_rows(flat + nested, ["test"]), []

    for program, command, *arguments in commands_under("Your own data", 2):
        assert program == "raf"
        if command == "ui":
            with running(command, *arguments) as browser:
                assert browser.get("/_stcore/health").text == "ok"
        elif command == "serve":
            with running(command, *arguments, prelude=slim()) as client:
                answers = client.post("/parse", json={"texts": [row.text for row in unseen]}).json()
        else:
            raf(command, *arguments)
    assert raf("evaluate", "--json").json["exact_match"] >= FLOOR - 0.1  # The eval rows are few.

    frames = [answer["frame"] and Frame.from_dict(answer["frame"]) for answer in answers]
    right = [same_frame(row.text, row.gold, frame) for row, frame in zip(unseen, frames, strict=True)]
    assert sum(right) / len(right) >= FLOOR


def test_tools_and_logs_give_calls_and_leave_the_rest_to_the_model(raf, tmp_path):
    write(tmp_path / "tools.json", TOOLS), write(tmp_path / "calls.jsonl", CALLS)
    for _, command, *arguments in commands_under("Your own data"):
        if command != "ui":
            raf(command, *arguments)
    exec(blocks_under("Your own data")[1], program := {"ask_the_language_model": lambda text: "asked"})
    assert program["calls_for"]("send $20 to Ann") == (("send_money", {"amount": 20, "name": "Ann"}),)
    assert program["calls_for"]("send some money") == "asked"


def test_from_nothing_gives_a_parse_with_its_value(raf):
    for _, *arguments in commands_under("From nothing"):
        result = raf("--json", *arguments)
    text, (count, topping) = result.json["text"], result.json["frame"]["children"]
    assert (count["value"], text[topping["start"] : topping["end"]]) == (2, "pepperoni")
