"""The workspace's domains."""

from sqlalchemy import select

from raf_workspace.errors import NotFound
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import scenario_counts


def list_domains(store: Store) -> list[str]:
    """The domains that have an example or a scenario, sorted."""
    with store.read() as db:
        return sorted(db.scalars(select(scenario_counts.c.domain).distinct()))


def check_known_domain(store: Store, domain: str | None) -> None:
    """Raise ``NotFound`` for a domain that has no example or scenario, since it is probably mistyped."""
    if domain is not None and domain not in (known := list_domains(store)):
        advice = f"The workspace has {', '.join(known)}." if known else "The workspace is empty."
        raise NotFound(f"There is no domain {domain!r}. {advice}")
