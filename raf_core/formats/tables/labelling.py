"""The records of labelling tools and libraries, made flat: Label Studio, doccano, Prodigy, spaCy, Hugging Face.

Each becomes an object with a text, an intent and spans, which is then read as any table's row is.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from raf_core.errors import FrameError
from raf_core.formats.collector import Collector, Where
from raf_core.formats.tables.cells import is_spans
from raf_core.formats.tables.columns import usual_role
from raf_core.formats.text.json_documents import member

Record = dict[str, Any]
Note = Callable[[str], None]


def is_pair(row: Any) -> bool:
    """Whether a row is spaCy's ``[text, {"entities": […]}]``."""
    return isinstance(row, list) and len(row) == 2 and isinstance(row[0], str) and isinstance(row[1], dict)


def is_task(row: Any) -> bool:
    """Whether a row is a task of Label Studio."""
    has_results = isinstance(row, dict) and row.keys() & {"annotations", "completions", "predictions"}
    return bool(has_results) and isinstance(row.get("data"), dict)


def flattened(out: Collector, rows: Iterable[tuple[Where, Any]]) -> Iterator[tuple[Where, Any]]:
    for where, row in rows:
        try:
            for record in _records(row, partial(out.note, where=where)):
                yield where, record
        except FrameError as error:
            yield where, error


def _records(row: Any, note: Note) -> list[Any]:
    if row is None:
        note("An empty entry was passed over.")
        return []
    if is_pair(row):
        row = row[1] | {"text": row[0]}
    if not isinstance(row, dict):
        return [row]
    if is_task(row):
        return [_task(row, note)]
    if isinstance(row.get("paragraphs"), list):
        return [_categorised(_paragraph(paragraph)) for paragraph in row["paragraphs"]]
    if isinstance(row.get("data"), str) and not any(usual_role(key) == "text" for key in row):  # doccano 1.3 to 1.5
        row = {"text" if key == "data" else key: value for key, value in row.items()}
    return [_answered(_categorised(row), note)]


def _task(task: Record, note: Note) -> Record:
    """The ground truth, else the last annotation that was not skipped. A model's predictions are no labels."""
    done = [
        annotation
        for annotation in member(task, "annotations", list, None) or member(task, "completions", list, [])
        if member(annotation, "result", list, []) and not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    results = max(reversed(done), key=lambda it: it.get("ground_truth") is True)["result"] if done else []
    if done[1:]:
        note("A task has several annotations. The ground truth was taken, else the last.")
    elif not done:
        note("A task was skipped or has no annotation, so its utterance is unlabelled.")
    data = task["data"]
    texts = [key for key, value in data.items() if isinstance(value, str)]
    targets = [member(result, "to_name", str, "") for result in results]
    keys = [key for key in targets if key in texts] or [key for key in texts if usual_role(key) == "text"] or texts
    if len(set(keys)) != 1 and "text" not in keys:
        raise FrameError("It is not clear which field of the task's data is the utterance. Call it text.")
    record: Record = {"text": data["text" if "text" in keys else keys[0]]}
    for result in results:
        value = member(result, "value", dict, {})
        if "start" in value and "labels" in value:
            span = {key: value[key] for key in ("start", "end", "text") if key in value}
            record.setdefault("slots", []).extend(span | {"label": name} for name in member(value, "labels", list))
        elif "start" not in value and value.keys() & {"choices", "taxonomy"}:
            paths = [path[-1] for path in member(value, "taxonomy", list, []) if isinstance(path, list) and path]
            # Beside other questions, the one that is called intent counts.
            if "intent" not in record or usual_role(member(result, "from_name", str, "")) == "intent":
                record["intent"] = member(value, "choices", list, paths)
            else:
                note(f"The choices under {str(result.get('from_name'))[:40]!r} were left out.")
        else:
            note(f"Results of the type {str(result.get('type'))[:40]!r} were left out.")
    return record


def _paragraph(paragraph: Any) -> Record:
    """spaCy 2's training data, whose tokens carry BILUO tags."""
    tokens = [token for sentence in member(paragraph, "sentences", list) for token in member(sentence, "tokens", list)]
    words = [member(token, "orth", str) for token in tokens]
    cats = {member(cat, "label", str): cat.get("value") for cat in member(paragraph, "cats", list, [])}
    tags = [tag if (tag := member(token, "ner", str, "O")) != "-" else "O" for token in tokens]
    return {"text": paragraph.get("raw") or " ".join(words), "words": words, "tags": tags, "cats": cats}


def _categorised(record: Record) -> Record:
    """spaCy scores each category, and keeps spans in named groups."""
    if isinstance(cats := record.get("cats"), dict):
        chosen = [name for name, score in cats.items() if isinstance(score, int | float) and score >= 0.5]
        record = {key: value for key, value in record.items() if key != "cats"} | ({"cats": chosen} if cats else {})
    groups = record.get("spans")
    if isinstance(groups, dict) and all(isinstance(it, list) and is_spans(it) for it in groups.values()):
        record = record | {"spans": [span for group in groups.values() for span in group]}
    if isinstance(record.get("ents"), list) and isinstance(record.get("spans", []), list):
        record = {key: value for key, value in record.items() if key != "ents"} | {
            "spans": record["ents"] + record.get("spans", [])
        }
    return record


def _answered(record: Record, note: Note) -> Record:
    """A Prodigy record without the labels that its user rejected or ignored, for the row or for single spans."""
    if record.get("answer") not in ("accept", "reject", "ignore"):
        return record
    if record["answer"] != "accept":
        note("A row that was rejected or ignored is no label, so its utterance is unlabelled.")
        return {key: value for key, value in record.items() if usual_role(key) in ("text", "meta")}
    record = {key: value for key, value in record.items() if key != "answer" and not key.startswith("_")}
    spans = member(record, "spans", list, [])
    if len(good := [it for it in spans if member(it, "answer", str, "accept") == "accept"]) < len(spans):
        note("A span that was rejected or ignored was left out.")
        record["spans"] = good
    return record


def with_names(rows: Iterable[tuple[Where, Any]], features: Any) -> Iterator[tuple[Where, Any]]:
    """The rows with names for the numbers of each ``ClassLabel`` among ``features``. The number -1 is no label."""
    names = (
        {column: its for column, feature in features.items() if (its := _class_names(feature))}
        if isinstance(features, dict)
        else {}
    )
    for where, row in rows:
        if names and isinstance(row, dict):
            row = row | {column: _named(row[column], its) for column, its in names.items() if column in row}
        yield where, row


def _class_names(feature: Any) -> Mapping[int, Any]:
    while isinstance(feature, list | dict) and feature and "names" not in feature:
        feature = feature[0] if isinstance(feature, list) else feature.get("feature")
    names = feature.get("names") if isinstance(feature, dict) else None
    return {-1: None, **dict(enumerate(names))} if isinstance(names, list) else {}


def _named(value: Any, names: Mapping[int, Any]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    return names.get(value, value) if type(value) is int else value
