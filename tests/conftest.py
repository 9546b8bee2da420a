"""Fixtures for every test: an offline encoder, and data that it learns in seconds."""

import os
import random
from pathlib import Path

import pytest
from hypothesis import settings

from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.encoder import choice
from raf_core.garbage import collect_rarely
from tests.encoders import write_tiny_encoder

# Tests run side by side, and tiny models gain nothing from threads. Processes that tests start inherit this.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# A developer's own settings must not reach the tests.
for variable in ("RAF_WORKSPACE", "RAF_CACHE", "RAF_TOKEN", "RAF_PASSWORD", "RAF_DEBUG", "RAF_ENCODER"):
    os.environ.pop(variable, None)
os.environ["RAF_ENCODERS"] = str(Path(__file__).resolve().parents[1] / ".pytest_cache" / "encoders")

collect_rarely()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.fixtures.workspaces", "tests.fixtures.commands", "tests.fixtures.machines"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TEMPLATES = {
    "weather": [
        "[IN:GET_WEATHER will it rain in [SL:LOCATION {city} ] ]",
        "[IN:GET_WEATHER forecast for [SL:LOCATION {city} ] [SL:DATE_TIME {day} ] ]",
        "[IN:GET_WEATHER is it cold [SL:DATE_TIME {day} ] ]",
    ],
    "errands": [
        "[IN:GET_DIRECTIONS drive to [SL:DESTINATION {city} ] ]",
        "[IN:GET_DIRECTIONS drive to [SL:DESTINATION [IN:GET_HOME the house of [SL:CONTACT {name} ] ] ] ]",
        "[IN:CALL ring [SL:CONTACT {name} ] and [SL:CONTACT {other} ] ]",
    ],
}
FILLERS = {
    "city": ["Oslo", "Rome", "Lima", "New York", "Cairo", "Perth"],
    "day": ["today", "tomorrow", "on friday", "next week", "tonight", "on monday"],
    "name": ["mum", "dad", "grandma", "my boss", "the doctor", "my sister"],
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if "tiny_encoder" in item.fixturenames:
            item.add_marker(pytest.mark.encoder)


@pytest.fixture(autouse=True)
def _no_large_download(monkeypatch):
    """A test that sets a locale must not fetch the multilingual encoder."""
    monkeypatch.setitem(choice.MULTILINGUAL, choice.FAST, choice.ENGLISH[choice.FAST])


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def small_examples():
    """90 distinct rows in six scenarios, one of them nested: 72 train and 18 eval."""
    chance = random.Random(0)
    examples = []
    for domain, templates in TEMPLATES.items():
        for template in templates:
            head, body = template.split(" ", 1)
            sources = [
                f"{head} {opening} {body}".format(
                    other=FILLERS["name"][index - 1], **{key: values[index] for key, values in FILLERS.items()}
                )
                for index in range(6)
                for opening in ("", "please", "hey")
            ]
            for rank, source in enumerate(chance.sample(sources, 15)):
                split = "eval" if rank < 3 else "train"
                examples.append(make_example(*read_annotated(source), split=split, domain=domain))
    return examples


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, small_examples):
    """The folder of a random two-layer BERT."""
    return write_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"), [example.text for example in small_examples])
