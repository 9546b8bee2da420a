import pytest

from raf_core import Example, Frame, RafError
from raf_core.pipeline.entity_groups import GROUPS, GroupTagger

SLOTS = {"small": "size", "large": "size", "ham": "topping", "olives": "topping", "corn": "topping", "now": "time"}


def order(marked, split="train"):
    """``large/1`` is a slot in group 1."""
    text, leaves = "", []
    for token in marked.split():
        word, _, group = token.partition("/")
        if word in SLOTS:
            meta = {"group": group} if group else None
            leaves.append(Frame(f"SL:{SLOTS[word]}", (), len(text), len(text) + len(word), meta=meta))
        text += word + " "
    return Example(text.strip(), Frame("IN:order", tuple(leaves)), split)


def test_groups_are_learned_and_survive_a_folder(tmp_path):
    taught = [
        "a large/1 with ham/1 and olives/1",
        "a small/1 with corn/1 and a large/2 with ham/2 now",
        "one with ham/1 and another with corn/2",
        "a large/1 with olives/1 and a small/2 with corn/2 and ham/2 and a large/3 with corn/3",
    ]
    GroupTagger.fit(map(order, taught)).write(tmp_path)
    tagger = GroupTagger.read(tmp_path)
    for marked in (
        "now a small/1 with ham/1 and corn/1 and olives/1 and a small/2 with olives/2 and ham/2",
        "a small/1 with corn/1 and another with olives/2",
        "a small/1 and a large/2 and a small/3",
    ):
        asked = order(marked)
        leaves = asked.gold.leaves()
        assert tagger.tag(asked.text, leaves) == [(leaf.meta or {}).get("group", "") for leaf in leaves]


def test_held_out_rows_teach_nothing_and_damage_is_named(tmp_path):
    GroupTagger.fit([order("a large with ham"), order("a large/1 with ham/1", "eval")]).write(tmp_path)
    assert list(tmp_path.iterdir()) == []
    asked = order("a small")
    assert GroupTagger.read(tmp_path).tag(asked.text, asked.gold.leaves()) == [""]
    assert GroupTagger.fit([order("a large/a")]).tag(asked.text, asked.gold.leaves()) == ["a"]
    (tmp_path / GROUPS).write_text("[")
    with pytest.raises(RafError, match="damaged"):
        GroupTagger.read(tmp_path)
