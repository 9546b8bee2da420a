"""Finding the files that belong together: those of one language, and those beside them that define what they use."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from raf_core.errors import FormatError, FrameError
from raf_core.formats.collector import Collector, Where
from raf_core.formats.sources import Source
from raf_core.formats.text.yaml_documents import load_yaml
from raf_core.wording import listed

_SUFFIXES = (".yaml", ".yml")
_LANGUAGE = re.compile(r"""^language: *["']?([\w-]+)""", re.MULTILINE)
_DEFINITIONS = ("lists", "expansion_rules", "skip_words")


@dataclass(frozen=True)
class Document:
    """A file's mapping. One that ``is_borrowed`` was not asked for, and only lends its definitions to the others."""

    source: Source
    body: dict[str, Any]
    language: str
    is_borrowed: bool = False

    @property
    def intent(self) -> str:
        """The repository names a file's intent by the file's folder."""
        folders = PurePosixPath(self.source.path).parts[-3:-1]
        if "/" in self.source.name or _code(folders[0]) == _code(self.language):
            return folders[-1]
        raise FrameError("Its folder names its intent. Import it in that folder, as in sentences/en/HassTurnOn.")


def is_home_assistant(text: str) -> bool:
    has = partial(re.search, string=text, flags=re.MULTILINE)
    if has("^language:") and has(r"^(lists|expansion_rules|skip_words|responses|entities|areas|floors):"):
        return True
    return bool(
        (has("^(intents|data|tests):") and has(r"^ *(- +)*(\{.*)?sentences:"))
        or (has("^lists:") and has(r"\b(values|range|wildcard):"))
        or has(r"^(expansion_rules|skip_words| +slot_combinations):")
    )


@contextmanager
def reading(out: Collector, document: Document) -> Iterator[None]:
    """Place remarks in this file. A fault that no row has taken refuses the rest of the file."""
    first, out.source = out.source, document.source
    try:
        yield
    except FrameError as error:
        out.each([(None, error)], bool, counted=False)
    finally:
        out.source = first


def with_lines(items: list[Any]) -> list[tuple[Where, Any]]:
    return [(getattr(item, "line", None), item) for item in items]


def gather(out: Collector) -> tuple[str, list[Document]]:
    """The language, and its files in the whole import, of which a later one overrides an earlier one's definitions."""
    sources = [it for it in out.source.imported.values() if it is out.source or _is_ours(it)]
    out.companions += (source for source in sources if source is not out.source)
    languages = {source: _language(source) for source in sources}
    language = _choose(out, languages)
    documents = []
    for source in sources:
        if languages[source] in ("", language):
            with reading(out, Document(source, {}, language)):
                documents.append(Document(source, _mapping(source), languages[source]))
        if source is not out.source:
            source.release()
    borrowed = []
    for source in _neighbours(documents, language):
        with suppress(FrameError):
            if _is_ours(source) and (its := _language(source)) in ("", language):
                body = _mapping(source)
                kept = body if is_schema(body) else {key: body[key] for key in _DEFINITIONS if key in body}
                borrowed.append(Document(source, kept, its, is_borrowed=True))
    return language, sorted(borrowed + documents, key=lambda document: bool(document.language))


def is_schema(body: dict[str, Any]) -> bool:
    """Whether this is ``intents.yaml``, which describes the intents."""
    return any(isinstance(intent, dict) and "slot_combinations" in intent for intent in body.values())


def _is_ours(source: Source) -> bool:
    try:
        return source.suffix in _SUFFIXES and is_home_assistant(source.text)
    except FormatError:  # It is reported when its own turn comes.
        return False


def _mapping(source: Source) -> dict[str, Any]:
    try:
        documents = load_yaml(source.text)
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise FormatError("It is not a mapping with intents or lists, as Home Assistant's files are. Check it.")
    except FormatError as error:
        raise FrameError(str(error)) from None
    return documents[0]


def _code(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


def _language(source: Source) -> str:
    """What the file says, or the variant of that which its folder names. Files for every language say nothing."""
    said = _LANGUAGE.search(source.text)
    folders = PurePosixPath(source.path).parts[-3:-1]
    variants = (it for it in folders if re.fullmatch(r"[a-z]{2,3}(-\w{2,4})?", it))
    return next((it for it in variants if _code(it) == _code(said[1])), said[1]) if said else ""


def _choose(out: Collector, languages: dict[Source, str]) -> str:
    present = set(languages.values()) - {""}
    # The folder of lists holds every language, also when one language's sentences are named with it.
    offered = sorted({its for source, its in languages.items() if its and "sentences:" in source.text} or present)
    if wanted := out.language.replace("_", "-").lower():
        fitting = [it for it in offered if it.lower() == wanted] or [it for it in offered if it == _code(wanted)]
        if offered and not fitting:
            raise FormatError(f"There are no files in the language {out.language!r}. Choose from {listed(offered)}.")
        offered = fitting
    if offered[1:]:
        raise FormatError(f"Home Assistant's files are in {listed(offered)}. Choose one language (--language).")
    if others := sorted(present - set(offered)):
        out.note(f"Only the language {offered[0]} was read, and not {listed(others)}.")
    return offered[0] if offered else ""


def _neighbours(documents: list[Document], language: str) -> Iterator[Source]:
    """The files outside the import where Home Assistant would look for these sentences' rules and lists."""
    seen: set[Path] = set()
    for document in documents:
        source, folder = document.source, Path(document.source.path).parent
        if source.archive or not document.body.keys() & {"intents", "data"}:
            continue
        places = ["."]
        if folder.parent.name == language:
            places += ["..", "../../..", "../../../lists", f"../../../lists/{language}", f"../../../rules/{language}"]
        elif folder.parent.name == "sentences":
            places += ["../..", "../../lists", f"../../lists/{language}", f"../../rules/{language}"]
        for place in places:
            if (path := Path(posixpath.normpath(folder / place))) not in seen:
                seen.add(path)
                for file in sorted(path.glob("[!.]*.y*ml")):
                    if file.as_posix() not in source.imported and (other := source.neighbour(f"{place}/{file.name}")):
                        yield other
