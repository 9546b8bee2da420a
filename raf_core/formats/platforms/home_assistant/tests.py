"""Home Assistant's tests as test rows. A test gives its slots' values, and its templates show where their words are."""

from functools import partial
from typing import Any

from raf_core.formats.collector import Collector
from raf_core.formats.platforms.home_assistant.files import Document, reading
from raf_core.formats.platforms.home_assistant.lists import Values, plain_wordings
from raf_core.formats.text.json_documents import member

NAMES = {"areas": "area", "floors": "floor", "entities": "name"}
"""The keys under which a test lists the things in its home, and the lists that they fill."""


def listed_names(out: Collector, documents: list[Document], left_out: set[str]) -> dict[str, Values]:
    """The names that the tests use, by list. Only tests in the older layout use those of ``_fixtures.yaml``."""
    tests = [test for it in documents if isinstance(it.body.get("tests"), list) for test in it.body["tests"]]
    use_fixtures = not tests or any(isinstance(test, dict) and "intent" in test for test in tests)
    names: dict[str, dict[tuple[str, str], None]] = {}

    def take(name: str, thing: Any) -> None:
        said = plain_wordings(member(thing, "name", str), {})
        names.setdefault(name, {}).update(dict.fromkeys((words, said[0]) for words in said))

    for document in documents:
        with reading(out, document):
            for key in NAMES.keys() & document.body.keys() if use_fixtures or "tests" in document.body else ():
                things = member(document.body, key, list, [])
                out.each(((getattr(it, "line", None), it) for it in things), partial(take, NAMES[key]))
    return {name: Values(list(pairs), is_open=True) for name, pairs in sorted(names.items())}


def read_tests(out: Collector, documents: list[Document], left_out: set[str]) -> None:
    return
