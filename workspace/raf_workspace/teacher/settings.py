"""Which language model is the workspace's teacher."""

from __future__ import annotations

from raf_core.teacher.language_model import Drafter, DraftingError, check_address
from raf_workspace.storage.settings import get_setting, set_setting
from raf_workspace.storage.store import Store


def get_teacher(store: Store) -> Drafter | None:
    """None while there is no teacher."""
    chosen = get_setting(store, "drafter")
    return Drafter(chosen["address"], chosen["model"]) if chosen else None


def set_teacher(store: Store, address: str, model: str) -> None:
    """Name the teacher, or with an empty address have none. This sends nothing."""
    if address.strip() and not model.strip():
        raise DraftingError("Give the model's name as its server knows it, such as llama3.2.")
    chosen = {"address": check_address(address), "model": model.strip()} if address.strip() else None
    set_setting(store, "drafter", chosen)


def required_teacher(store: Store) -> Drafter:
    if (teacher := get_teacher(store)) is None:
        raise DraftingError("There is no teacher yet. Give the address and the name of a language model first.")
    return teacher
