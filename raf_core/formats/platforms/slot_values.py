"""One slot's phrases, out of all that a platform's file defines."""

from dataclasses import replace

from raf_core.errors import FormatError
from raf_core.formats.annotations.spans import bare_name, entity_in
from raf_core.formats.catalogs import Catalogs, Entity, Placement
from raf_core.formats.contents import Contents, ImportedRows, Remark, catalog_rows
from raf_core.wording import listed


def platform_values(imported: ImportedRows, slot: str, file: str) -> ImportedRows:
    """The file's list for this slot, or else its only list. Raises ``FormatError`` if it has neither."""
    contents, entity = imported.contents, entity_in(bare_name(slot)).casefold()
    owners = sorted(label for label, spec in contents.slots.items() if spec.phrases)
    own = [slot] if slot in owners else [it for it in owners if entity_in(bare_name(it)).casefold() == entity]
    if not own and len({entity_in(bare_name(owner)) for owner in owners}) > 1:
        raise FormatError(f"It lists values for {listed(owners[:12])}, but not {slot}. Import it as data instead.")
    own = own or owners
    # Rasa's synonyms name no slot. Those that no list or example claims are this slot's, if no other could have them.
    unclaimed = [
        (phrase, item["synonym"])
        for *_, item in contents.extras
        for phrase in (item["examples"] if "synonym" in item else ())
        if isinstance(phrase, str) and phrase.strip()
    ]
    pairs = [(phrase, value) for label, phrase, value in catalog_rows(contents) if label in own]
    others = [owner for owner in owners if owner not in own]
    pairs += [] if others else unclaimed
    if not pairs:
        raise FormatError(f"No phrases for {slot} were found in it. It needs a list, a lookup or synonyms.")
    reasons = [f"The phrases are those of {listed(own)} in the file."] if own and own != [slot] else []
    if others or contents.examples or contents.phrasings or any(spec.pattern for spec in contents.slots.values()):
        reasons.append(f"Only the phrases of {slot} were read. Import the file as data to take the rest.")
    catalogs = Catalogs()
    catalogs.give(slot, Entity("", pairs))
    notes = [Remark(file, None, reason) for reason in reasons]
    return replace(imported, contents=Placement(catalogs, ()).into(Contents()), rows=len(pairs), notes=notes)
