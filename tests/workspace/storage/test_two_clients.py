"""Two clients edit from what they last saw. Every acknowledged edit is there afterwards, or its author was told."""

import re
import shutil
import tempfile
from collections import Counter
from dataclasses import replace

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from raf_core.data.frames import relabel
from raf_workspace.data.edits import add_example, add_examples, delete_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import list_labels, rename_label
from raf_workspace.errors import Conflict, NotFound
from raf_workspace.storage.history import undo
from raf_workspace.storage.store import Store
from tests.workspace.contents import annotated, assert_counts_are_true

clients, picks = st.sampled_from([0, 1]), st.integers(0, 3)


class Client:
    """A tab: its own connection, and the rows as they were when it last looked."""

    def __init__(self, folder):
        self.store, self.changes = Store.open(folder), []
        self.look()

    def look(self):
        self.view, self.rows = self.store.as_seen(self.store.revision()), list_examples(self.store)

    def pick(self, index):
        return self.rows[index % len(self.rows)]


class TwoClients(RuleBasedStateMachine):
    """The model is a dict of facts, (id, part): value, which only an acknowledged edit changes.

    A label is modelled as the thing that it names, which has a name of its own, so no fact holds a name.
    """

    def __init__(self, empty_folder, outcomes):
        super().__init__()
        self.folder = shutil.copytree(empty_folder, tempfile.mkdtemp(), dirs_exist_ok=True)
        self.store, self.outcomes, self.turn = Store.open(self.folder), outcomes, 0
        add_examples(self.store, [annotated(f"[IN:A [SL:s{index % 2} a ] b c {index} ]") for index in range(4)])
        self.facts = {("name", thing): f"SL:{thing}" for thing in ("s0", "s1")}
        self.facts |= {key: value for row in list_examples(self.store) for key, value in self.facts_of(row).items()}
        self.clients = [Client(self.folder), Client(self.folder)]

    def teardown(self):
        assert_counts_are_true(self.store)
        for store in (self.store, *(client.store for client in self.clients)):
            store.close()
        shutil.rmtree(self.folder)

    @staticmethod
    def thing(label):
        return re.match(r"SL:(s\d)", label)[1]

    def facts_of(self, row):
        (slot,) = row.frame.children
        frame = (self.thing(slot.label), slot.end)
        return {(row.id, "frame"): frame, (row.id, "domain"): row.domain, (row.id, "split"): row.split}

    def attempt(self, client, kind, edit, facts):
        """``facts`` are what the edit promises if it is acknowledged; None stands for a fact that is gone."""
        self.turn += 1
        self.outcomes["stale"] += client.view.seen != self.store.revision()
        try:
            change = edit()
        except (Conflict, NotFound):
            self.outcomes[f"{kind} refused"] += 1
            return
        self.outcomes[kind] += 1
        if change:
            client.changes.append((change.id, {key: self.facts.get(key) for key in facts}))
        self.facts = {key: value for key, value in (self.facts | facts).items() if value is not None}

    @rule(who=clients)
    def look(self, who):
        self.clients[who].look()

    @rule(who=clients, index=picks, part=st.sampled_from(["domain", "split", "span", "label"]))
    def save(self, who, index, part):
        client = self.clients[who]
        row = client.pick(index)
        (slot,) = row.frame.children
        edited = {
            "domain": replace(row, domain=f"domain {self.turn}"),
            "split": replace(row, split=("train", "eval", "test")[self.turn % 3]),
            "span": replace(row, frame=replace(row.frame, children=(replace(slot, end=(1, 3, 5)[self.turn % 3]),))),
            "label": replace(
                row, frame=relabel(row.frame, {slot.label: client.pick(index + 1).frame.children[0].label})
            ),
        }[part]
        typed = dict(self.facts_of(edited).items() - self.facts_of(row).items())
        self.attempt(client, "save", lambda: update_examples(client.view, [edited]), typed)

    @rule(who=clients, index=picks)
    def add(self, who, index):
        client = self.clients[who]
        self.turn += 1
        label = client.pick(index).frame.children[0].label
        added = add_example(client.view, annotated(f"[IN:A [{label} a ] b c new {self.turn} ]"))
        assert self.thing(added.frame.children[0].label) == self.thing(label)
        self.facts |= self.facts_of(added)

    @rule(who=clients, index=picks)
    def delete(self, who, index):
        client = self.clients[who]
        if len(list_examples(self.store)) > 1:
            row = client.pick(index)
            self.attempt(
                client, "delete", lambda: delete_examples(client.view, [row]), dict.fromkeys(self.facts_of(row))
            )

    @rule(who=clients, index=picks)
    def rename(self, who, index):
        client = self.clients[who]
        old = client.pick(index).frame.children[0].label
        new = f"SL:{self.thing(old)}_{self.turn}"
        self.attempt(client, "rename", lambda: rename_label(client.view, old, new), {("name", self.thing(old)): new})

    @rule(who=clients, index=picks)
    def undo(self, who, index):
        client = self.clients[who]
        if client.changes:
            id, before = client.changes[-1 - index % len(client.changes)]
            self.attempt(client, "undo", lambda: undo(client.view, id), before)

    @invariant()
    def the_workspace_is_what_was_acknowledged(self):
        stored = {key: value for row in list_examples(self.store) for key, value in self.facts_of(row).items()}
        assert stored == {key: value for key, value in self.facts.items() if key[0] != "name"}
        for info in list_labels(self.store):
            assert info.is_intent or info.label == self.facts["name", self.thing(info.label)]


def test_every_acknowledged_edit_is_there_or_its_author_was_told(empty_folder):
    outcomes = Counter()
    chosen = settings(max_examples=20, stateful_step_count=30, derandomize=True, phases=[Phase.generate])
    run_state_machine_as_test(lambda: TwoClients(empty_folder, outcomes), settings=chosen)
    assert all(outcomes[name] for name in ("stale", "save", "save refused", "delete", "rename", "undo")), outcomes
