"""What a package holds of its train rows' words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raf_core.config import StatedConfig
from raf_core.data.words import count_words
from raf_core.model.files import HEAD, RIDGE, read_part
from raf_core.pipeline.entity_groups import GroupTagger
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.model_folder import read_model_folder
from raf_core.pipeline.stated import Stated


@dataclass(frozen=True)
class HeldWords:
    """Words that anyone can read in the files are ``spelled``. A word that is ``hashed`` can be found by guessing it.

    ``vectors`` counts the words in context that the ridge holds, from which sentences can be rebuilt with some work.
    """

    spelled: Sequence[str]
    hashed: Sequence[str]
    vectors: int


def held_words(folder: Path, texts: Sequence[str]) -> HeldWords:
    """Which words of these texts are in the package, going by its files."""
    (manifest, bank), words = read_model_folder(folder), count_words(texts).keys()
    ridge, head = (read_part(folder, manifest, part) for part in (RIDGE, HEAD))
    written = [*bank.descriptions.values(), *bank.templates]
    written += [text for each in bank.signatures.values() for text in each.prose()]
    written += [text for spec in bank.slots.values() for pair in spec.phrases.items() for text in pair]
    for details in (manifest.details, *(part[0] for part in (ridge, head) if part)):
        written += [*details.get("cuts", ()), *details.get("trained_as", {}).values()]
    spelled, arrays = words & count_words([*written, *GroupTagger.read(folder).words]).keys(), ridge[1] if ridge else {}
    known = Hashed(arrays["vocabulary"]) if ridge else Hashed.of(())
    stated = Stated.read(folder, bank, StatedConfig(), None)
    hashed = [word for word in words - spelled if word in known or word in stated.carriers]
    hashed += (words - spelled - {*hashed}) & count_words(map(stated.free_text.held_of, texts)).keys()
    return HeldWords(sorted(spelled), sorted(hashed), len(arrays.get("words.first", ())))
