"""Which format a file is in, going by its contents first and its name second."""

import re
from itertools import islice
from typing import Any

from raf_core.errors import FormatError, FrameError
from raf_core.formats.bio import is_bio_part, is_conll
from raf_core.formats.contents import NotData
from raf_core.formats.domain_folder import EXTRA_KEYS
from raf_core.formats.platforms.alexa import model_place
from raf_core.formats.platforms.dialogflow import is_dialogflow
from raf_core.formats.platforms.dialogflow_cx import is_dialogflow_cx
from raf_core.formats.platforms.home_assistant.files import is_home_assistant
from raf_core.formats.platforms.lex import is_lex
from raf_core.formats.platforms.luis import azure_format
from raf_core.formats.platforms.rasa import HAS_NLU, MARKDOWN_HEADING, NO_NLU
from raf_core.formats.platforms.snips import is_snips
from raf_core.formats.platforms.watson import is_watson
from raf_core.formats.platforms.wit import is_wit
from raf_core.formats.sources import Source
from raf_core.formats.tables import datasets
from raf_core.formats.tables.cells import is_frame
from raf_core.formats.tables.columns import plain_name
from raf_core.formats.tables.grids import header_score
from raf_core.formats.tables.json_tables import is_table
from raf_core.formats.tables.lists import is_structured
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.delimited import find_separator
from raf_core.formats.text.json_documents import json_lines, parse_json
from raf_core.formats.tools.definitions import SIGNATURE_KEYS, is_definition, tools_place
from raf_core.formats.tools.logs import is_logged

_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|authors|contributing|code_of_conduct|requirements)"
    r"|(make|docker|proc|pip)file",
    re.IGNORECASE,
)
_LOG = re.compile(r"\.(log|jsonl)\b", re.IGNORECASE)
_SERVED = re.compile(rb'\{"text": .*"served": \{')
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_YAML_SUFFIXES = (".yml", ".yaml")
_CONLL_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_DATA_SUFFIXES = (*_TABLE_SUFFIXES, *_LINES_SUFFIXES, *_CONLL_SUFFIXES, *_WORKBOOK_SUFFIXES, ".json")
_TEXT_SUFFIXES = (*_YAML_SUFFIXES, ".md", ".txt", "", ".train", ".dev", ".valid", ".eval", ".test")
_LIST_SUFFIXES = (*_TEXT_SUFFIXES, ".text", ".log", ".list", ".lst", ".in", ".dat")
_ADVICE = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar"), "Unpack it, and import what is inside."),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".rtf", ".html", ".xml"), "Save its utterances as plain text or CSV."),
    ".spacy": "Write each Doc's to_json() to a line of a .jsonl file.",
    ".lu": "Export the LUIS app as JSON.",
    ".blob": "Export the Dialogflow CX agent as a JSON package.",
}
_AS_TEXT = "If it lists utterances, end its name in .txt, or choose that format (--format text)."
# What a format's files are detected as, where that is not its own name.
_DETECTED_AS = dict.fromkeys(("tsv", "topv2", "top", "mtop", "descriptions", "scenarios"), "csv")
_DETECTED_AS |= dict.fromkeys(("values", "slots", "phrasings", "rules", "settings", "intents"), "csv")


def detect(source: Source, wanted: str | None, columns: list[str], *, alone: bool) -> str:
    """The name of the reader for a file. ``alone`` says that no file beside it holds labelled data.

    A file that was named is read as ``wanted``, if that is given. In a folder, ``wanted`` picks the files to read.
    """
    if wanted and source.named:
        return "conll" if wanted == "bio" and not is_bio_part(source) else wanted
    if not source.named and source.filename in ("dataset_info.json", "dataset_dict.json", "state.json"):
        raise NotData("it describes a data set, and holds none of its rows")
    name = source.filename.partition(".")[0] if source.named else re.split("[-.]", source.filename)[0]
    if _PAPERWORK.fullmatch(name) and source.suffix not in _DATA_SUFFIXES:
        raise NotData("it is a licence, a README or the like")
    detected = _format_of(source, columns, alone or wanted == "text")
    if wanted in (None, detected) or (wanted, detected) == ("bio", "conll"):
        return detected
    if wanted and _DETECTED_AS.get(wanted) == detected:
        return wanted
    raise NotData(f"it is not in the format {wanted}")


def _refuse(source: Source, what: str, advice: str) -> Exception:
    return FormatError(f"It is {what}. {advice}") if source.named else NotData(f"it is {what}")


def _format_of(source: Source, columns: list[str], alone: bool) -> str:
    suffix = source.suffix
    if is_bio_part(source):
        return "bio"
    if suffix in datasets.SUFFIXES:
        return "parquet"
    check_suffix(source)
    if _LOG.search(source.filename) and _SERVED.match(source.data):
        return "traffic"
    if not source.named and suffix not in (*_DATA_SUFFIXES, *_TEXT_SUFFIXES):
        raise NotData("it is not a data file")
    if source.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FormatError("It is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    if source.data.startswith(b"PK\x03\x04"):
        if suffix in _WORKBOOK_SUFFIXES or b"xl/workbook" in source.data:
            return "xlsx"
        raise _refuse(source, "a zip under another name", "End its name in .zip.")
    try:
        text = source.text
    except FormatError:
        if source.named or suffix:
            raise
        raise NotData("it is not a data file") from None
    if not text or text.isspace():
        raise NotData("it is empty")
    if suffix in _WORKBOOK_SUFFIXES and not find_separator(text, ".csv", header_score):
        return "xlsx"
    return _text_format(source, columns, alone)


def document_format(source: Source) -> str | None:
    """The format of a file that is JSON, or a platform's YAML or Markdown, whatever its name; else None."""
    text, suffix = source.text, source.suffix
    if suffix in _YAML_SUFFIXES:
        return "rasa" if HAS_NLU.search(text) else "home-assistant" if is_home_assistant(text) else None
    if re.match(r'\s*(\{\s*["}]|\[\s*([{\]]|\[\s*["\d]|"[^\n]*[,\]]\s*$))', text[:10_000], re.MULTILINE):
        return _json_format(source)
    if suffix in (".json", *_LINES_SUFFIXES):
        return _json_format(source)
    is_rasa = MARKDOWN_HEADING.search(text) or re.search(r"(?m)^nlu:\s*$|^ *- (synonym|lookup): ", text)
    return "rasa" if is_rasa and suffix not in _TABLE_SUFFIXES else None


def check_suffix(source: Source) -> None:
    """Refuse a kind of file that is known not to be readable, with what to do instead."""
    if source.suffix in _ADVICE:
        raise _refuse(source, f"a {source.suffix} file, which cannot be imported", _ADVICE[source.suffix])


def _text_format(source: Source, columns: list[str], alone: bool) -> str:
    text, suffix = source.text, source.suffix
    if format := document_format(source):
        if format == "json" and not (source.named or is_table(source.json.root)):
            raise NotData("it is JSON without examples")
        return format
    if suffix in _YAML_SUFFIXES:
        raise NotData(NO_NLU)
    if suffix == ".md":
        raise _refuse(source, "Markdown without Rasa's ## intent: headings", _AS_TEXT)
    lines = [line for _, line in islice(filled_lines(text), 200)]
    if suffix not in (*_TABLE_SUFFIXES, *_CONLL_SUFFIXES) and "\t" not in lines[0] and is_structured(lines):
        raise _refuse(source, "markup, code or settings, in no format that can be imported", _AS_TEXT)
    if suffix in _CONLL_SUFFIXES or is_conll(text):
        return "conll"
    if suffix in _TABLE_SUFFIXES or find_separator(text, suffix, lambda cells: header_score(cells, columns)):
        return "csv"
    if plain_name(lines[0]) in ("text", "utterance", "utterances"):
        return "csv"
    # In a name such as calls.2026-03, what follows the dot is no kind of file.
    if suffix not in _LIST_SUFFIXES and suffix[1:].isalpha() and not all(map(is_frame, lines)):
        raise _refuse(source, f"a {suffix} file, in no format that can be imported", _AS_TEXT)
    # Beside labelled data, a list of single words is a vocabulary or a lookup table.
    if source.named or (
        suffix and (alone or sum(len(line.split()) > 2 or is_frame(line) for line in lines) * 2 > len(lines))
    ):
        return "text"
    raise NotData("it does not look like a list of utterances; name it to import it as one")


def _json_format(source: Source) -> str:
    lines = [line for _, line in islice(json_lines(source.text), 20)] or [""]
    if source.suffix in _LINES_SUFFIXES and re.match(r'\[\s*".*\}\s*\]$', lines[0]):  # spaCy's pairs
        return "jsonl"
    # A document on one line may be large, and is better parsed once.
    records = [record for line in lines if (record := _object_on(line))] if lines[1:] else []
    in_lines = (
        bool(records)
        and not (lines[0].startswith("[") or lines[0].endswith("["))
        and (lines[0].strip() != "{" or len(records) > len(lines) / 2)
    )
    if in_lines and (_object_on(lines[0]) or source.suffix in _LINES_SUFFIXES or len(records) == len(lines) - 1):
        return "calls" if any(map(is_logged, records)) else _lines_format(records[0])
    try:
        root = source.json.root
    except FrameError:
        if source.suffix in _LINES_SUFFIXES and lines[0].strip() not in "[{":
            return "jsonl"
        raise
    if any(map(is_logged, root[:20] if isinstance(root, list) else [root])):
        return "calls"
    if tools_place(root) is not None or is_definition(root):
        return "tools"
    for name, fits in (("lex", is_lex), ("dialogflow-cx", is_dialogflow_cx), ("wit", is_wit)):
        if fits(source, root):
            return name
    if isinstance(root, dict):
        if is_watson(root):
            return "watson"
        if "rasa_nlu_data" in root:
            return "rasa"
        if model_place(root):
            return "alexa"
        if is_snips(root):
            return "snips"
        if (
            not lines[1:]
            and (source.suffix in _LINES_SUFFIXES or _lines_format(root) != "jsonl")
            and not azure_format(root)
        ):
            return _lines_format(root)
    if is_dialogflow(source, root):
        return "dialogflow"
    return azure_format(root) or "json"


def _object_on(line: str) -> dict[str, Any] | None:
    try:
        return parse_json(line) if line.lstrip().startswith("{") else None
    except FrameError:
        return None


def _lines_format(first: dict[str, Any]) -> str:
    if "text" in first and isinstance(first.get("served"), dict):
        return "traffic"
    if is_definition(first):
        return "tools"
    if {"intent", "takes"} <= first.keys() <= SIGNATURE_KEYS:
        return "signatures"
    return "massive" if first.keys() >= {"utt", "annot_utt"} else "extras" if first.keys() == EXTRA_KEYS else "jsonl"
