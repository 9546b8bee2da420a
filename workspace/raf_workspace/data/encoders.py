"""The workspace's encoder, which follows from its language and the size that was chosen."""

from __future__ import annotations

from raf_core.encoder.choice import FAST, SIZES, encoder_for
from raf_core.wording import quoted
from raf_workspace.data.locales import current_locale
from raf_workspace.errors import WorkspaceError
from raf_workspace.storage.settings import get_setting, set_setting
from raf_workspace.storage.store import Store

_SIZE = "encoder_size"


def encoder_size(store: Store) -> str:
    return str(get_setting(store, _SIZE, FAST))


def check_size(size: str) -> str:
    if size not in SIZES:
        raise WorkspaceError(
            f"The encoder {quoted(size)} is not one of {' and '.join(SIZES)}. "
            "To use another model, name it with `raf train --encoder`."
        )
    return size


def set_encoder_size(store: Store, size: str) -> None:
    set_setting(store, _SIZE, check_size(size))


def chosen_encoder(store: Store) -> str:
    """What a new run reads with unless it names another, and so does the live parser while no run is active."""
    return encoder_for(current_locale(store), encoder_size(store))
