"""Tagged tokens: three parallel files (``seq.in``, ``seq.out`` and ``label``), or CoNLL's columns."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby, islice

from raf_core.data.examples import DEFAULT_DOMAIN, Example
from raf_core.data.frames import Frame
from raf_core.errors import FormatError, FrameError
from raf_core.formats.annotations.spans import NO_INTENT, bare_name, nest, outer_slots
from raf_core.formats.annotations.tags import TAG, join_tokens, slots_from_tags, tag_tokens
from raf_core.formats.collector import Collector, split_named
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.sources import Source
from raf_core.formats.text.decoding import filled_lines, numbered_lines
from raf_core.formats.text.delimited import unguarded_tabs
from raf_core.formats.text.json_documents import json_text, parse_json

_PARTS = ("seq.in", "seq.out", "label")
_PART = re.compile(r"(.*)(seq\.in|seq\.out|label)(\.txt)?", re.IGNORECASE)
_FIELD = re.compile(r"#[ \xa0]+([\w-]+)[ \xa0]*[=:](.*)")


def is_bio_part(source: Source) -> bool:
    part = _PART.fullmatch(source.filename)
    return part is not None and (part[2].lower() != "label" or any(_parts(source)[:2]))


def _parts(source: Source) -> list[Source | None]:
    prefix, own = part.group(1, 2) if (part := _PART.fullmatch(source.filename)) else ("", "")

    def find(name: str) -> Source | None:
        spellings = (name, f"{name}.txt", name.upper(), name[:4] + name[4:].upper())
        return next(filter(None, (source.neighbour(prefix + spelling) for spelling in spellings)), None)

    return [source if name == own.lower() else find(name) for name in _PARTS]


def read_bio(out: Collector) -> None:
    trio = _parts(out.source)
    out.companions = parts = [part for part in trio if part]
    if missing := [name for name, part in zip(_PARTS, trio, strict=True) if not part]:
        raise FormatError(f"BIO data is three files, and there is no {' or '.join(missing)} beside it. Give all three.")
    out.source, *out.companions = parts
    folder = posixpath.basename(posixpath.dirname(out.source.path))
    out.names.insert(1, split_named(folder) or "")
    columns = [list(filled_lines(part.text)) for part in parts]
    if len(set(map(len, columns))) > 1:
        counts = ", ".join(f"{part.filename} {len(lines):,}" for part, lines in zip(parts, columns, strict=True))
        columns = [list(numbered_lines(part.text.rstrip())) for part in parts]
        if len(set(map(len, columns))) > 1:
            raise FormatError(f"The three files must have the same number of lines, but have: {counts}. Match them up.")

    def read(row: tuple[str, str, str]) -> None:
        words, tags, intent = row
        if not intent.strip():
            raise FrameError(f"This line of {parts[2].filename} is empty. Give it an intent.")
        text = join_tokens(words)
        out.add(text, nest(text, intent, slots_from_tags(text, words.split(), tags.split())))

    rows = ((line, (words, tags, intent)) for (line, words), (_, tags), (_, intent) in zip(*columns, strict=True))
    out.each((row for row in rows if "".join(row[1]).strip()), read)


def is_conll(text: str) -> bool:
    """Whether most lines are a token, perhaps some more columns, and a tag."""
    rows = [_columns(line) for _, line in islice(filled_lines(text), 300) if not _is_comment(line)]
    widths = [len(row) for row in rows if len(row) > 1 and TAG.fullmatch(row[-1]) and " " not in row[0]]
    return bool(widths) and max(map(widths.count, set(widths))) * 2 >= len(rows)


def _columns(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t")] if "\t" in line.strip() else line.split()


def _is_comment(line: str) -> bool:
    return bool(_FIELD.match(line)) or (line.startswith("#") and not TAG.fullmatch(_columns(line)[-1]))


def read_conll(out: Collector) -> None:
    def blocks() -> Iterator[tuple[int, list[str]]]:
        text = unguarded_tabs(out.source.text) if out.source.suffix == ".tsv" else out.source.text
        for filled, group in groupby(numbered_lines(text), lambda row: bool(row[1].strip())):
            if filled:
                rows = list(group)
                yield rows[0][0], [line for _, line in rows]

    def read(lines: list[str]) -> None:
        fields, rows = _sentence(lines)
        if not rows:
            if "text" in fields or "intent" in fields:
                raise FrameError("The utterance has no tokens. Remove any blank line between them and its comments.")
            return
        if not fields.get("intent"):
            if has_intents:
                raise FrameError("The utterance has no intent, though others have. Add a line: # intent = NAME")
            out.note(
                f"The file names no intents, so the intent is IN:{NO_INTENT}. Rename it, or add # intent = NAME lines."
            )
        if short := [row for row in rows if len(row) < 2]:
            raise FrameError(f"The token {short[0][0][:40]!r} has no tag. Add one.")
        numbered = all(len(row) > 2 and row[0] == str(number) for number, row in enumerate(rows, 1))
        tokens = [row[numbered] for row in rows]
        text = fields.pop("text", "").strip()
        if "text_json" in fields:
            text = str(parse_json(fields.pop("text_json"), "The text"))
        spelled = join_tokens(" ".join(tokens))
        if "".join(text.split()) != "".join(spelled.split()):
            if text:
                out.note("The tokens do not spell the text in the comment. The tokens were taken.")
            text = spelled
        frame = nest(
            text, fields.pop("intent", None) or NO_INTENT, slots_from_tags(text, tokens, [row[-1] for row in rows])
        )
        split, domain = fields.pop("split", None), fields.pop("domain", None)
        out.add(text, frame, split=split, domain=domain, meta=fields)

    has_intents = any(_sentence(lines)[0].get("intent") for _, lines in blocks())
    out.each(blocks(), read)


def _sentence(lines: list[str]) -> tuple[dict[str, str], list[list[str]]]:
    """What a sentence's comments say, with its intent wherever that stood, and the columns of its tokens."""
    fields = {field[1].lower(): field[2].strip() for line in lines if (field := _FIELD.match(line))}
    rows = [_columns(line) for line in lines if not _is_comment(line)]
    if not fields.get("intent") and rows:
        if rows[0][0] == "-DOCSTART-":
            rows = rows[1:]
        elif len(rows) > 1 and 1 in (len(rows[0]), len(rows[-1])):
            fields["intent"] = rows.pop(-1 if len(rows[-1]) == 1 else 0)[0]
        elif len(rows[0]) == 4 and rows[0][0] == "1" and all(row[2:3] == rows[0][2:3] for row in rows):
            fields["intent"] = rows[0][2]
    return fields, rows


def _tagged(example: Example, losses: Losses, *, spaces_allowed: bool) -> list[tuple[str, str]]:
    slots: list[Frame] = [slot for slot in outer_slots(example.gold) if slot.start != slot.end]
    if len(slots) < len(example.gold.children):
        losses.add("Slots without words were left out", example)
    if any(slot.children for slot in example.gold.children):
        losses.add("Nested frames were flattened to their outer slots", example)
    losses.without_data(example)
    names = {slot.label: bare_name(slot.label) for slot in slots}
    if not spaces_allowed and any(len(name.split()) > 1 for name in names.values()):
        losses.add("Spaces in slots' names became underscores", example)
        names = {label: "_".join(name.split()) for label, name in names.items()}
    return [
        (token, f"{tag}-{names[slot.label]}" if slot else tag) for token, tag, slot in tag_tokens(example.text, slots)
    ]


def write_bio(contents: Contents, losses: Losses) -> dict[str, list[str]]:
    """Three files, in a folder for each split if there are several."""
    examples = list(losses.labelled(contents.examples))
    in_folders = any(example.split != "train" for example in examples)
    files: dict[str, list[str]] = {} if in_folders else {name: [] for name in _PARTS}
    for example in examples:
        tokens, tags = zip(*_tagged(example, losses, spaces_allowed=False), strict=True)
        words = " ".join(tokens)
        if join_tokens(words) != example.text:
            losses.add(
                "The spacing of utterances changed, since tokens end wherever a slot does. CoNLL keeps it", example
            )
        repeats = losses.repeats(example)
        for name, line in zip(_PARTS, (words, " ".join(tags), bare_name(example.gold.label)), strict=True):
            # At the start of a file these would be taken for a byte-order mark or a code fence.
            line = f" {line}" if line.startswith(("\ufeff", "```")) else line
            files.setdefault(f"{example.split}/{name}" if in_folders else name, []).append(f"{line}\n" * repeats)
    losses.without_domains(examples)
    losses.examples_only(contents)
    return files


def write_conll(contents: Contents, losses: Losses) -> Iterator[str]:
    for example in losses.labelled(contents.examples):
        text = example.text
        plain = text == text.strip() and len(text.splitlines()) == 1
        lines = [f"# text = {text}" if plain else f"# text_json = {json_text(text)}"]
        lines += [f"# intent = {bare_name(example.gold.label)}", f"# split = {example.split}"]
        if example.domain != DEFAULT_DOMAIN:
            lines.append(f"# domain = {example.domain}")
        lines += map("\t".join, _tagged(example, losses, spaces_allowed=True))
        yield ("\n".join(lines) + "\n\n") * losses.repeats(example)
    losses.examples_only(contents)
