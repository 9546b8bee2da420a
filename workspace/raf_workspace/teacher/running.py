"""Asking the teacher. Its frames wait in the inbox as proposals, and no example changes until a person accepts one."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.proposals import PROPOSAL, WRITTEN_BY, labelled_by
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.teacher.language_model import Connection, Drafter, DraftingError
from raf_core.teacher.questions import Question, tokens_in
from raf_core.teacher.replies import Checked, check_reply
from raf_core.wording import listed, plural
from raf_workspace.data.bank import read_bank
from raf_workspace.data.drafts import same_text
from raf_workspace.data.examples import get_examples, read_examples
from raf_workspace.inbox.actions import intent_domain
from raf_workspace.jobs.queue import DRAFTING, Job, submit
from raf_workspace.storage.editor import editing
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store
from raf_workspace.teacher.opinions import Opinion, add_opinions
from raf_workspace.teacher.planning import Plan, hidden_texts
from raf_workspace.teacher.settings import required_teacher

_FRUITLESS = 2  # Replies in a row with nothing usable, before it gives up.


@dataclass
class Taught:
    """How many utterances were ``written``, inbox rows ``labelled`` and ``opinions`` given, and the ``tokens`` taken.

    ``refused`` counts the items that failed a check, by what they had. ``note`` says why it stopped early, if it did.
    """

    written: int = 0
    labelled: int = 0
    opinions: int = 0
    tokens: int = 0
    refused: dict[str, int] = field(default_factory=dict)
    note: str = ""
    changes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.written + self.labelled + self.opinions

    def __str__(self) -> str:
        deeds = [f"wrote {plural(self.written, 'utterance')}"] * bool(self.written)
        deeds += [f"labelled {plural(self.labelled, 'inbox row')}"] * bool(self.labelled)
        deeds += [f"gave {plural(self.opinions, 'second opinion')}"] * bool(self.opinions)
        faults = listed([f"{count:,} had {fault}" for fault, count in self.refused.items()])
        said = f"The teacher {listed(deeds) or 'gave nothing usable'}, in about {plural(self.tokens, 'token')}."
        return " ".join(filter(None, [said, faults and f"Left out: {faults}.", self.note]))


def queue_teaching(store: Store, plan: Plan) -> Job:
    """Just the plan's questions are sent, as they were shown."""
    if not plan.questions:
        raise DraftingError("There is nothing to ask. Ask for more rows, or raise the budget.")
    return submit(store, "teaching", asdict(plan), lane=DRAFTING)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    questions = [Question(**each) for each in job.params["questions"]]
    return asdict(teach(store, Plan(Drafter(**job.params["teacher"]), questions, job.params["budget"]), on_progress))


def teach(store: Store, plan: Plan, on_progress: OnProgress = ignore_progress) -> Taught:
    """Keep what each reply gives as it comes, so that it stays however this ends. Raises if the first gives nothing."""
    if required_teacher(store) != plan.teacher:
        raise DraftingError("The teacher has been changed since this was planned. Look at what will be sent again.")
    done, connection, fruitless = Taught(), Connection(plan.teacher), 0
    for at, question in enumerate(plan.questions):
        on_progress(Progress(f"Asking {plan.teacher.model}", at, len(plan.questions)))
        if done.tokens + question.tokens > plan.budget:
            done.note = f"The budget ran out with {plural(len(plan.questions) - at, 'question')} left."
            break
        if not hidden_texts(store).isdisjoint(map(fold, question.texts)):  # It was held out after the plan was made.
            continue
        try:
            reply = connection.ask(
                question.prompt, question.schema, plan.budget - done.tokens - tokens_in(question.prompt)
            )
            done.tokens += reply.tokens or tokens_in(question.prompt + reply.text)
            checked = check_reply(plan.teacher.model, question, reply, read_bank(store))
        except DraftingError as error:
            if not done.rows:
                raise
            done.note = f"It stopped early. {error}"
            break
        before = done.rows
        _keep(store, plan.teacher.model, question, checked, done)
        done.refused = dict(Counter(done.refused) + checked.refused)
        if (fruitless := 0 if done.rows > before else fruitless + 1) == _FRUITLESS and plan.questions[at + 1 :]:
            done.note = "It was stopped after two replies with nothing usable. Try another model."
            break
    return done


def _keep(store: Store, model: str, question: Question, checked: Checked, done: Taught) -> None:
    asked = dict(zip(question.ids, question.texts, strict=False))
    rows = [
        row for row in get_examples(store, question.ids) if row.text == asked[row.id] and row.text in checked.frames
    ]
    if question.kind == "audit":
        add_opinions(store, {row.asked: Opinion(model, checked.frames[row.text]) for row in rows})
        done.opinions += len(rows)
        return
    written = [
        labelled_by(
            Example(text, None, "train", intent_domain(store, frame.label), 1, {WRITTEN_BY: model}), model, frame
        )
        for text, frame in checked.frames.items()
        if frame and question.kind == "write" and not same_text(store, text)
    ]
    with editing(store, "") as edit:
        today = {row.id: row for row in read_examples(edit.db, [int(row.id) for row in rows]) if not row.frame}
        rows = [today[row.id] for row in rows if row.id in today and today[row.id].text == row.text]
        # A row that fits no intent is marked too, so that it is not asked about again.
        edit.update(
            labelled_by(row, model, frame)
            if (frame := checked.frames[row.text])
            else replace(row, meta={**(row.meta or {}), PROPOSAL: {"model": model}})
            for row in rows
        )
        added = len(edit.add(written))
        deed = f"write {plural(added, 'utterance')}" if written else f"label {plural(len(rows), 'inbox row')}"
        edit.summary = f"Have {model} {deed}"
    done.written, done.labelled = done.written + added, done.labelled + len(rows)
    done.changes += [edit.change.id] if edit.change else []
    if question.kind == "write" and len(checked.frames) > added:
        checked.refused["a text that is here already"] += len(checked.frames) - added
