"""The things in a home: areas, floors and entities. Home Assistant knows the user's own, and its tests list some.

A block may ask that ``{name}`` is of certain domains, so that "open" unlocks a lock but raises a blind. Here any
name matches, and a list of each domain's names settles which of two such phrasings is meant.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from raf_core.data.slots import check_phrase
from raf_core.data.templates import Scalar
from raf_core.errors import TemplateError
from raf_core.formats.collector import Collector
from raf_core.formats.platforms.home_assistant.files import Document, reading, with_lines
from raf_core.formats.platforms.home_assistant.lists import Values, plain_wordings, scalars
from raf_core.formats.text.json_documents import member

NAMES = {"areas": "area", "floors": "floor", "entities": "name"}
"""The keys under which a test lists the things in its home, and the lists that they fill."""


def domain_list(domain: str) -> str:
    return f"{domain}_entities"


def listed_names(out: Collector, documents: list[Document]) -> dict[str, Values]:
    """The names that the tests use, by list. Only tests in the older layout use those of ``_fixtures.yaml``."""
    tests = [test for it in documents if isinstance(it.body.get("tests"), list) for test in it.body["tests"]]
    use_fixtures = not tests or any(isinstance(test, dict) and "intent" in test for test in tests)
    names: defaultdict[str, dict[str, tuple[str, Scalar]]] = defaultdict(dict)

    def take(list_name: str, thing: Any) -> None:
        name = check_phrase(member(thing, "name", str))
        domain = member(thing, "domain", str, "") or member(thing, "id", str, "").rpartition(".")[0]
        try:
            said = plain_wordings(name, {})
        except TemplateError:
            said = [name]
        for words in said:
            pair = names[list_name].setdefault(words.casefold(), (words, name))
            if domain.isidentifier() and list_name == "name":
                names[domain_list(domain)][words.casefold()] = pair

    for document in documents:
        with reading(out, document):
            for key, list_name in NAMES.items() if use_fixtures or "tests" in document.body else ():
                out.each(with_lines(member(document.body, key, list, [])), partial(take, list_name))
    return {name: Values(list(pairs.values()), name in NAMES.values()) for name, pairs in sorted(names.items())}


def name_domains(block: Mapping[str, Any], document: Document, intent: Any) -> frozenset[str]:
    """The domains that a block asks of ``{name}``. ``intent`` is what ``intents.yaml`` says, which names groups."""
    domains = block.get("name_domains")
    if isinstance(domains, str):
        combination = member(
            member(intent, "slot_combinations", dict, {}), PurePosixPath(document.source.path).stem, dict, {}
        )
        domains = member(combination, "name_domain_groups", dict, {}).get(domains, domains)
    domains = domains or member(block, "requires_context", dict, {}).get("domain")
    return frozenset(map(str, scalars(domains.get("value") if isinstance(domains, dict) else domains)))
