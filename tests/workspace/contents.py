"""Short ways to make examples, and to see all that a workspace holds."""

from collections import Counter

from sqlalchemy import select

from raf_core.data.bank import example_values
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, read_scenario
from raf_workspace.data.labels import common_values, list_labels
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.data.transfer import read_contents
from raf_workspace.storage import tables


def annotated(bracket, **options):
    return make_example(*read_annotated(bracket), **options)


def content(store):
    """Every row of the content tables and the counts, without the revisions that wrote them."""
    wanted = [*tables.CONTENT.values(), tables.scenario_counts, tables.label_counts, tables.value_counts]
    wanted.append(tables.knowledge_counts)
    with store.read() as db:
        return {
            table.name: db.execute(
                select(*(c for c in table.c if c.name != "revision")).order_by(*table.primary_key)
            ).all()
            for table in wanted
        }


def assert_counts_are_true(store):
    """The maintained counts equal those counted from scratch."""
    held = read_contents(store)
    rows = [row for row in held.examples if row.frame]
    by_scenario = Counter((row.frame.scenario, row.split) for row in rows)
    by_label = Counter((label, row.split) for row in rows for label in {node.label for node in row.frame.walk()})
    scenarios, labels = find_scenarios(store, limit=None).items, list_labels(store)
    for infos, name, expected in ((scenarios, "scenario", by_scenario), (labels, "label", by_label)):
        kept = {(getattr(i, name), split): getattr(i, split) for i in infos for split in ("train", "eval", "test")}
        assert +Counter(kept) == expected
    assert {info.scenario for info in scenarios if info.authored} == {scenario for scenario, _ in held.scenarios}
    authored = {node.label for scenario, _ in held.scenarios for node in read_scenario(scenario).walk()}
    assert {info.label for info in labels if info.authored} == authored
    values = {info.label: tuple(text for text, _ in common_values(store, info.label)) for info in labels}
    assert {label: texts for label, texts in values.items() if texts} == example_values(
        r for r in rows if r.split == "train"
    )
