import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from raf_core.audit.findings import Finding
from raf_core.data.examples import Example, make_example
from raf_core.data.frames import Frame
from raf_workspace.audit.decisions import dismiss, list_decisions, take_back
from raf_workspace.data.contents import read_contents
from raf_workspace.data.edits import add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.intents import set_intent
from raf_workspace.data.labels import get_label, list_labels, rename_label, set_label
from raf_workspace.data.phrasings import add_phrasings, list_phrasings
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.data.values import Value, add_values, find_values, remove_values, set_slot
from raf_workspace.errors import Conflict, WorkspaceError
from raf_workspace.storage.history import undo
from raf_workspace.sync.syncing import sync
from raf_workspace.workspace import Workspace
from tests.workspace.contents import annotated, assert_counts_are_true, content
from tests.workspace.sync.sides import CITIES, change, files, held, retype, row, settle


def test_everything_travels_and_equal_content_gives_equal_files(filled, other, folder, tmp_path):
    valued = Frame("IN:a/b [c]", (Frame("SL:時間", (), 5, 8, {"at": 1.0}),))
    add_examples(filled, [make_example('say \u2028"x", "y" \\', valued, count=3, meta={"b": 1, "a": 2}), Example("hm")])
    (tmp_path / "nlu.yml").write_text("nlu:\n- intent: con\n  examples: |\n    - hi\nresponses:\n  utter_hi: [hi]\n")
    Workspace(filled).import_files(tmp_path / "nlu.yml")
    add_scenarios(filled, ["[IN:PLANNED [SL:WHEN ] ]"], "later")
    set_label(filled, "SL:WHEN", description="two\nlines", values=["now"])
    set_label(filled, "IN:DECLARED")
    add_values(filled, "SL:WHEN", [Value("soon", "SOON"), Value("soon", "LATER"), Value("never")])
    set_slot(filled, "SL:WHEN", type="datetime", closed=True, pattern=r"\d+h")
    add_phrasings(filled, "IN:PLANNED", ["(do|make) it {WHEN}"])
    set_intent(filled, "IN:con", off_topic=True)
    pin_examples(filled, ["2"])
    dismiss(filled, Finding("split_leak", "split_leak:1", 0.5, "why", "how", tuple(list_examples(filled)[:5])))
    assert sync(filled, folder).change is None
    taken = sync(other, folder)
    assert (taken.files, other.revision(), held(other)) == ([], 1, held(filled))
    assert read_contents(other).extras
    sync(other, tmp_path / "second")
    assert files(tmp_path / "second") == files(folder)
    take_back(other, list_decisions(other)[0])
    delete_examples(other, [row(other, "hm")])
    settle(other, filled, folder)
    assert ("inbox.jsonl" in files(folder), list_decisions(filled)) == (False, [])


def test_edits_to_different_parts_merge_and_a_sync_is_one_step(pair, folder):
    mine, theirs = pair
    change(mine, "Oslo", split="eval")
    change(theirs, "Oslo", domain="travel")
    pin_examples(theirs, [row(theirs, "Oslo").id])
    delete_examples(theirs, [row(theirs, "Rome")])
    sync(theirs, folder)
    before, id = content(mine), row(mine, "Oslo").id
    done = sync(mine, folder)
    oslo = row(mine, "Oslo")
    assert (done.conflicts, done.files) == ([], ["intents/go.jsonl"])
    assert (oslo.id, oslo.split, oslo.domain, oslo.pinned) == (id, "eval", "travel", True)
    undo(mine, done.change.id)
    assert content(mine) == before


def test_true_conflicts_are_shown_with_both_sides_and_lose_nothing(pair, folder):
    for store, intent in zip(pair, ("IN:fly", "IN:drive"), strict=True):
        change(store, "Oslo", frame=replace(row(store, "Oslo").frame, label=intent))
        set_label(store, "SL:city", description=f"where to {intent[3:]}")
    delete_examples(pair[0], [row(pair[0], "Rome")])
    change(pair[1], "Rome", count=2)
    oslo, rome, city = settle(*pair, folder)
    assert (oslo.kept, oslo.workspace[0]["frame"][:9], oslo.folder[0]["frame"][:7]) == ("both", "[IN:drive", "[IN:fly")
    assert (rome.kept, rome.folder, row(pair[0], "Rome").count) == ("workspace", [], 2)
    assert (city.kept, city.workspace[0]["description"]) == ("folder", "where to drive")
    assert len(list_examples(pair[0], ExampleFilter(search="Oslo"))) == 2


@pytest.mark.parametrize("first", [0, 1])
def test_a_rename_reaches_what_the_other_side_did_meanwhile(pair, folder, first):
    renamer, writer = pair
    rename_label(renamer, "SL:city", "SL:place")
    add_examples(writer, [annotated("[IN:go [SL:city Kyiv ] ]")])
    change(writer, "Oslo", frame=annotated("[IN:go to [SL:city Oslo now ] ]").frame)
    set_label(writer, "SL:city", description="anywhere")
    add_phrasings(writer, "IN:go", ["off to {city}"])
    assert settle(pair[first], pair[1 - first], folder) == []
    assert [(info.label, info.examples) for info in list_labels(writer)][2:] == [("SL:place", 5)]
    assert (get_label(writer, "SL:place").description, list_phrasings(writer)[0].template) == (
        "anywhere",
        "off to {place}",
    )
    add_examples(writer, [annotated("[IN:go [SL:city a new meaning ] ]")])
    settle(writer, renamer, folder)
    assert get_label(renamer, "SL:city").examples == 1


def test_two_renames_of_one_label_are_a_conflict_and_leave_one_label(pair, folder):
    rename_label(pair[0], "SL:city", "SL:place")
    rename_label(pair[1], "SL:city", "SL:town")
    assert [conflict.kind for conflict in settle(*pair, folder)] == ["renamed"]
    assert [(info.label, info.examples) for info in list_labels(pair[1])][2:] == [("SL:place", 4)]


def test_files_that_were_edited_by_hand_are_read_and_tidied(pair, folder):
    go = folder / "intents" / "go.jsonl"
    added = '{"frame":"[IN:stop ]", "text":"halt"}\n'
    go.write_text(("\ufeff" + go.read_text().replace("Oslo", "Bergen") + added), newline="\r\n", encoding="utf-8")
    done = sync(pair[0], folder)
    assert (done.added, done.changed, done.removed, row(pair[0], "Bergen").frame.children[0].end) == (1, 1, 0, 9)
    assert "halt" in (folder / "intents" / "stop.jsonl").read_text()
    assert (sync(pair[0], folder).change, sync(pair[0], folder).files) == (None, [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"<<<<<<< HEAD", "line 2, has a conflict marker"),
        (b'{"text": "hi", "frame": "[IN:a [SL:b absent ] ]"}', "line 2: .*absent"),
        (b'{"text": "hi", "frame": 5}', "line 2: "),
        (b'{"text": "hi", "fram": "[IN:a ]"}', "no key 'fram'"),
        (b'{"text": "hi"', "line 2: "),
        (b'{"text": "hi", "frame": "[IN:a ]", "values": [5]}', "line 2: "),
        (b'{"text": "hi", "frame": {"label": 5}}', "line 2: "),
        (b'{"phrase": "x", "of": "IN:a"}', "starts with SL:"),
        (b'{"dismissed": "x", "finding": []}', "is damaged"),
        (b"[1]", "JSON object"),
        (b'{"text": "caf\xe9"}', "line 2, is not UTF-8"),
    ],
)
def test_a_bad_line_refuses_the_whole_sync(store, folder, line, message):
    add_examples(store, [Example("hello")])
    sync(store, folder)
    (folder / "inbox.jsonl").write_bytes(b'{"text": "fine"}\n' + line)
    before = content(store), files(folder)
    with pytest.raises(WorkspaceError, match=message):
        sync(store, folder)
    assert (content(store), files(folder)) == before


def test_a_folder_that_has_gone_is_made_again_and_deletes_nothing(pair, folder):
    before = files(folder)
    shutil.rmtree(folder)
    assert (sync(pair[0], folder).change, files(folder)) == (None, before)


def test_a_folder_that_changes_meanwhile_is_not_overwritten(pair, folder):
    change(pair[0], "Oslo", count=2)

    def meddle(step):
        if step.stage == "Merging":
            change(pair[1], "Rome", count=3)
            sync(pair[1], folder)

    with pytest.raises(Conflict, match="changed during the sync"):
        sync(pair[0], folder, meddle)
    assert settle(*pair, folder) == []
    assert (row(pair[1], "Oslo").count, row(pair[0], "Rome").count) == (2, 3)


def facts(store):
    """What the random edits are about, each with its value. A label counts by the first letter of its name."""
    known = {("description", info.label[3]): info.description for info in list_labels(store) if not info.is_intent}
    for one in list_examples(store):
        known |= {(one.text, "domain"): one.domain, (one.text, "count"): one.count, (one.text, "pinned"): one.pinned}
        known[one.text, "frame"] = (*known.get((one.text, "frame"), ()), one.frame.label)
    return known | {("phrase", value.phrase): True for value in find_values(store, slot_of(store), limit=None).items}


def slot_of(store):
    (label,) = (info.label for info in list_labels(store) if not info.is_intent)
    return label


def edit_at_random(store, chance, mark):
    one, slot = chance.choice(list_examples(store)), slot_of(store)
    chance.choice(
        [
            lambda: add_examples(store, [annotated(f"[IN:go [{slot} new {mark} ] ]")]),
            lambda: len(list_examples(store)) > 3 and delete_examples(store, [one]),
            lambda: update_examples(store, [replace(one, domain=f"d{mark}")]),
            lambda: update_examples(store, [replace(one, count=mark + 2)]),
            lambda: update_examples(store, [replace(one, frame=replace(one.frame, label=f"IN:i{mark}"))]),
            lambda: pin_examples(store, [one.id], not one.pinned),
            lambda: set_label(store, slot, description=f"said {mark}"),
            lambda: add_values(store, slot, [Value(f"p{mark}")]),
            lambda: remove_values(store, slot, find_values(store, slot, limit=1).items),
            lambda: rename_label(store, slot, f"SL:city{mark}"),
        ]
    )()


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_on_both_sides_end_equal_with_each_present_or_reported(pair, folder, seed):
    chance, marks = random.Random(seed), iter(range(10**6))
    for _ in range(5):
        before, edits = facts(pair[0]), []
        for store in pair:
            for _ in range(chance.randint(1, 5)):
                edit_at_random(store, chance, next(marks))
            after = facts(store)
            edits += [
                (key, after.get(key)) for key in before.keys() | after.keys() if before.get(key) != after.get(key)
            ]
        conflicts = settle(*chance.sample(pair, 2), folder)
        reported = {conflict.name if conflict.kind == "example" else "description" for conflict in conflicts}
        now = facts(pair[0])
        assert [(key, value) for key, value in edits if now.get(key) != value and key[0] not in reported] == []
        touched = {key[0] for key, _ in edits}
        assert all(now.get(key) == value for key, value in before.items() if key[0] not in touched)
        assert_counts_are_true(pair[0])


@pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
def test_two_git_branches_merge(store, other, raf, tmp_path):
    def git(folder, *arguments, check=True):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *who, "-C", folder, *arguments], check=check, capture_output=True).returncode

    def commit(workspace, folder):
        result = raf("sync", folder, "--workspace", workspace.folder, "--json").json
        git(folder, "add", "-A")
        git(folder, "commit", "-m", "Sync", check=False)
        return result

    trunk, branch = tmp_path / "trunk", tmp_path / "branch"
    add_examples(store, [annotated(f"[IN:go to [SL:city {city} ] ]") for city in CITIES])
    add_examples(store, [annotated("[IN:stay in [SL:room 7 ] ]")])
    git(tmp_path, "init", "-b", "trunk", "trunk")
    commit(store, trunk)
    git(trunk, "worktree", "add", "-b", "feature", branch)
    commit(other, branch)

    change(store, "Bern", split="eval")
    rename_label(store, "SL:room", "SL:suite")
    set_label(store, "IN:go", description="travel")
    change(other, "Lima", count=2)
    retype(branch, '"to Oslo"', '"to Oslo, and be quick about it"')
    delete_examples(other, [row(other, "Rome")])
    add_values(other, "SL:room", [Value("the attic")])
    commit(store, trunk), commit(other, branch)
    change(store, "Oslo", count=4)
    git(trunk, "merge", "--no-edit", "feature")
    assert commit(store, trunk)["conflicts"] == []
    git(branch, "merge", "--ff-only", "trunk")
    commit(other, branch)
    assert held(store) == held(other)
    assert (row(other, "Bern").split, row(store, "Lima").count, len(list_examples(store))) == ("eval", 2, 4)
    assert (row(other, "Oslo").text, row(other, "Oslo").count) == ("to Oslo, and be quick about it", 4)
    assert [(info.label, info.phrases) for info in list_labels(other)][2:] == [("SL:city", 0), ("SL:suite", 1)]

    set_label(store, "IN:go", description="leave"), set_label(other, "IN:go", description="depart")
    commit(store, trunk), commit(other, branch)
    assert git(trunk, "merge", "--no-edit", "feature", check=False)
    assert "go.jsonl, line 1, has a conflict marker" in raf("sync", trunk, "--workspace", store.folder, code=1).err
    go = trunk / "intents" / "go.jsonl"
    go.write_text("\n".join(line for line in go.read_text().splitlines() if line.startswith("{")))
    shown = raf("sync", trunk, "--workspace", store.folder).out
    assert all(piece in shown for piece in ("Conflict: Both sides changed the label", "leave", "depart"))
