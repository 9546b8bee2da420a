"""Files as other tools write them, made without the writers under test.

A row is ``(text, intent, [(slot, start, end), …])``, and each spelling gives its files by name.
"""

import csv
import io
import json
import re
import zipfile
from itertools import pairwise
from pathlib import Path

import openpyxl

SAMPLES = Path(__file__).parent / "samples"


def rows_of(reading):
    """What was read, as rows."""
    return [
        (
            example.text,
            example.frame and example.frame.label[3:],
            [(node.label[3:], node.start, node.end) for node in example.frame.walk()][1:] if example.frame else [],
        )
        for example in reading.contents.examples
    ]


def notes_of(reading):
    return "\n".join(map(str, reading.notes))


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(sheets, merge=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _json(value):
    return json.dumps(value, ensure_ascii=False, indent=1)


def _lines(rows):
    return "".join((row if isinstance(row, str) else json.dumps(row, ensure_ascii=False)) + "\n" for row in rows)


def _csv(rows):
    csv.writer(buffer := io.StringIO()).writerows(rows)
    return buffer.getvalue()


def _pieces(text, slots):
    cuts = [0, *(at for _, start, end in slots for at in (start, end)), len(text)]
    named = [(text[a:b], slots[index // 2][0] if index % 2 else None) for index, (a, b) in enumerate(pairwise(cuts))]
    return [(piece, name) for piece, name in named if piece]


def _marked(text, slots, pattern):
    return "".join(pattern.format(piece, name) if name else piece for piece, name in _pieces(text, slots))


def _bracket(text, intent, slots, all_words=True):
    parts = [
        f"[SL:{name} {words} ]" if name else words * all_words
        for piece, name in _pieces(text, slots)
        for words in [re.sub(r"[\[\]]", r"\\\g<0>", piece)]
    ]
    return " ".join(["[IN:" + intent.replace(" ", "\\ "), *parts, "]"])


def _tagged(text, slots):
    return [
        (token, f"{'I' if at else 'B'}-{name}" if name else "O")
        for piece, name in _pieces(text, slots)
        for at, token in enumerate(piece.split())
    ]


def _units(text, offset):
    return len(text[:offset].encode("utf-16-le")) // 2 + max(0, offset - len(text))


def _entities(slots):
    return [{"start": start, "end": end, "entity": name} for name, start, end in slots]


def _by_intent(rows, spell):
    return {intent: [spell(text, slots) for text, its, slots in rows if its == intent] for _, intent, _ in rows}


def _chunks(key):
    return lambda text, slots: {
        "data": [{"text": it} | ({key: name} if name else {}) for it, name in _pieces(text, slots)]
    }


def _rasa(rows, heading, indent):
    groups = _by_intent(rows, lambda text, slots: f"{indent}- {_marked(text, slots, '[{}]({})')}")
    return "".join(heading.format(intent) + _lines(lines) for intent, lines in groups.items())


def _dialogflow(rows):
    files = {}
    for intent, phrases in _by_intent(rows, _chunks("alias")).items():
        stem = "intents/" + intent.replace("/", "_")
        files[f"{stem}.json"] = _json({"name": intent, "contexts": [], "responses": []})
        files[f"{stem}_usersays_en.json"] = _json(phrases)
    return files


def _native(text, intent, slots):
    children = [{"label": f"SL:{name}", "start": start, "end": end} for name, start, end in slots]
    return {"text": text, "frame": {"label": f"IN:{intent}", "children": children}}


def _luis(text, intent, slots):
    entities = [{"entity": n, "startPos": _units(text, a), "endPos": _units(text, b) - 1} for n, a, b in slots]
    return {"text": text, "intent": intent, "entities": entities}


def _clu(text, intent, slots):
    entities = [
        {"category": n, "offset": _units(text, a), "length": _units(text, b) - _units(text, a)} for n, a, b in slots
    ]
    return {"text": text, "intent": intent, "entities": entities}


def _mtop(text, intent, slots):
    offsets = ",".join(f"{start}:{end}:SL:{name}" for name, start, end in slots)
    return "\t".join(
        ["1", f"IN:{intent}", offsets, text, "default", "en_XX", _bracket(text, intent, slots, False), "{}"]
    )


def _conll(text, intent, slots):
    return _lines([f"# text = {text}", f"# intent = {intent}", *map("\t".join, _tagged(text, slots)), ""])


def _bio(rows):
    tagged = [_tagged(text, slots) for text, _, slots in rows]
    tokens, tags = (_lines(" ".join(pair[side] for pair in pairs) for pairs in tagged) for side in (0, 1))
    return {"seq.in": tokens, "seq.out": tags, "label": _lines(intent for _, intent, _ in rows)}


def _records(rows):
    return [{"text": text, "intent": intent, "entities": _entities(slots)} for text, intent, slots in rows]


def _frames(rows):
    return [("text", "frame"), *((row[0], _bracket(*row)) for row in rows)]


SPELLINGS = {
    "native": lambda rows: {"a.jsonl": _lines(_native(*row) for row in rows)},
    "csv": lambda rows: {"a.csv": _csv(_frames(rows))},
    "csv of spans": lambda rows: {
        "a.csv": _csv([("text", "intent", "entities"), *((t, i, json.dumps(_entities(s))) for t, i, s in rows)])
    },
    "xlsx": lambda rows: {"a.xlsx": workbook({"Sheet": _frames(rows)})},
    "json": lambda rows: {"a.json": _json(_records(rows))},
    "top": lambda rows: {"a.tsv": _lines(f"{row[0]}\t{row[0]}\t{_bracket(*row)}" for row in rows)},
    "topv2": lambda rows: {
        "a.tsv": _lines(["domain\tutterance\tseqlogical", *(f"default\t{row[0]}\t{_bracket(*row)}" for row in rows)])
    },
    "mtop": lambda rows: {"a.txt": _lines(_mtop(*row) for row in rows)},
    "massive": lambda rows: {
        "a.jsonl": _lines({"intent": i, "utt": t, "annot_utt": _marked(t, s, "[{1} : {0}]")} for t, i, s in rows)
    },
    "snips": lambda rows: {"a.json": _json(_by_intent(rows, _chunks("entity")))},
    "bio": _bio,
    "conll": lambda rows: {"a.conll": "".join(_conll(*row) for row in rows)},
    "rasa": lambda rows: {"a.yml": "nlu:\n" + _rasa(rows, "- intent: {}\n  examples: |\n", "    ")},
    "rasa markdown": lambda rows: {"a.md": _rasa(rows, "## intent:{}\n", "")},
    "rasa json": lambda rows: {"a.json": _json({"rasa_nlu_data": {"common_examples": _records(rows)}})},
    "dialogflow": _dialogflow,
    "luis": lambda rows: {"a.json": _json({"luis_schema_version": "7.0.0", "utterances": [_luis(*it) for it in rows]})},
    "clu": lambda rows: {
        "a.json": _json({"stringIndexType": "Utf16CodeUnit", "assets": {"utterances": [_clu(*row) for row in rows]}})
    },
}
WITH_OFFSETS = ["native", "csv of spans", "json", "rasa json", "luis", "clu"]
