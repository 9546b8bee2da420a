"""What authors say of an intent: the slots that it takes and needs, and whether it is off-topic."""

from __future__ import annotations

from collections.abc import Iterable

from raf_core.data.frames import SLOT, Frame
from raf_core.data.tools import with_paths
from raf_core.wording import listed
from raf_workspace.data.labels import read_labels, typed_label
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import get_signature, put_off_topic, put_signature
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store


def set_intent(
    store: Store,
    intent: str,
    *,
    off_topic: bool | None = None,
    slots: Iterable[str] | None = None,
    required: Iterable[str] | None = None,
) -> Change | None:
    """Change what is given. ``slots`` and ``required`` each replace the old list, and a required slot is taken too."""
    with editing(store, "") as edit:
        intent, deeds = edit.label(intent), []
        if off_topic is not None:
            put_off_topic(edit, intent, off_topic)
            deeds.append(f"mark {intent} as {'off' if off_topic else 'on'}-topic")
        if slots is not None or required is not None:
            if edit.seen is not None and edit.ledger.version("signature", intent) > edit.seen:
                raise StaleEdit(f"The slots of {intent} were changed elsewhere. Look at them again, then save.")
            old, known = get_signature(edit, intent), read_labels(edit.db)
            own = {each.name: each.slot for each in old.arguments}

            def meant(names: Iterable[str] | None) -> list[str] | None:
                names = [names] if isinstance(names, str) else names
                return None if names is None else [own.get(it) or typed_label(it, SLOT, known) for it in names if it]

            put_signature(edit, intent, new := with_paths(old.taking(meant(slots), meant(required))))
            if new.arguments and not (intent in known and (known[intent].examples or known[intent].authored)):
                edit.add_scenario(Frame(intent).scenario)
            taken = [each.slot + " (required)" * each.required for each in new.arguments]
            deeds.append(f"let {intent} take {listed(taken) or 'only the slots of its scenarios'}")
        edit.summary = (summary := listed(deeds))[:1].upper() + summary[1:]
    return edit.change
