"""Keeping the findings up to date with the data, in the background."""

from __future__ import annotations

from dataclasses import dataclass

from raf_workspace.audit.records import last_audit
from raf_workspace.audit.running import check_without_models
from raf_workspace.data.examples import ExampleFilter, count_examples
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.jobs.queue import Job, latest_job, submit
from raf_workspace.live.parser import live_inputs
from raf_workspace.storage.store import Store

# A page waits for the checks that need no parser only before the first audit, and only up to these sizes.
_EXAMPLES_AT_ONCE, _PHRASINGS_AT_ONCE = 5_000, 50


@dataclass(frozen=True)
class Following:
    """Whether the findings are from before the last edit, and the ``job`` that brings them up to date."""

    is_behind: bool = False
    job: Job | None = None

    @property
    def is_busy(self) -> bool:
        """Whether newer findings are on their way, which they are not if their job failed or was cancelled."""
        return self.job is not None and self.job.active


def follow_edits(store: Store) -> Following:
    """For a page: have today's data audited, unless it has been. One job at most is ever waiting for that."""
    last, revision = last_audit(store), store.revision()
    if last and last.method and last.revision == revision and last.has_checked(revision):
        return Following()
    examples = count_examples(store, ExampleFilter(labelled=True))
    if not examples and not last and live_inputs(store).is_empty:
        return Following()
    if store.read_only:
        return Following(True)
    job = latest_job(store, "audit")
    if last is None and examples <= _EXAMPLES_AT_ONCE and len(list_phrasings(store)) <= _PHRASINGS_AT_ONCE:
        check_without_models(store)
    if job is None or job.state == "done" or (not job.active and job.revision != revision):
        job = audit_again(store)
    return Following(True, job)


def audit_ahead(store: Store) -> None:
    """Start on a workspace's first audit, which takes longest, before anyone has opened the page."""
    if last_audit(store) is None and count_examples(store, ExampleFilter(labelled=True)) <= _EXAMPLES_AT_ONCE:
        audit_again(store)


def audit_again(store: Store) -> Job:
    """Queue an audit, which waits for any work that a person has asked for."""
    return submit(store, "audit", {"when_idle": True})
