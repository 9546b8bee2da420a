"""What the workspace offers to forms and to the span editor."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_select
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_workspace.data.domains import list_domains
from raf_workspace.data.labels import list_labels
from raf_workspace.storage.store import Store


def known_labels(store: Store) -> list[str]:
    """Every label, commonest first."""
    return [info.label for info in sorted(list_labels(store), key=lambda info: -info.examples)]


def domain_filter(store: Store, placeholder: str = "All domains") -> str | None:
    """The domain that the address narrows the page to. With one domain there is nothing to choose."""
    domains = {name: name for name in list_domains(store)}
    return address_select("Domain", "domain", domains, placeholder) if len(domains) > 1 else None


def choose_domain(store: Store, key: str, preferred: str | None = None) -> str:
    """A select box of the domains, which also takes a new name."""
    domains = list(dict.fromkeys([*([preferred] if preferred else []), *list_domains(store)])) or [DEFAULT_DOMAIN]
    chosen = st.selectbox(
        "Domain", domains, accept_new_options=True, key=key, width=200, placeholder="Choose or type a name"
    )
    return (chosen or domains[0]).strip()
