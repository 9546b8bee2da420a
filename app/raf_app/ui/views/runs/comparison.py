"""Two runs on the same rows."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import address_choice
from raf_app.ui.components.changes import changes_html
from raf_app.ui.components.choices import domain_filter
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import example_rows, page_start, paged, pager
from raf_app.ui.components.layout import banner_html, section, stats
from raf_app.ui.components.predictions import cache_key, refresh_predictions
from raf_app.ui.components.text import note, percent, tag_html
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import go, link_button
from raf_core.data.examples import SPLITS, Example
from raf_core.wording import plural
from raf_workspace.evaluation.comparison import Comparison, compare_runs, option_differences, shared_domain
from raf_workspace.evaluation.outcomes import Outcome
from raf_workspace.evaluation.refreshing import Backlog
from raf_workspace.runs.records import Run
from raf_workspace.storage.history import list_changes
from raf_workspace.storage.store import Store

_SHOWN = 10


def show_comparison(store: Store, runs: Sequence[Run], *, is_busy: bool) -> None:
    """``runs`` is newest first. While the page ``is_busy`` with other predictions, these wait their turn."""
    section("Compare", "Both runs are scored on the same examples, against today's frames.")
    if len(runs) < 2:
        note("With two runs, you can see here what the edits between them fixed and broke.")
        return
    by_id = {run.id: run for run in runs}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        first, second = (
            by_id[address_choice(label, name, {id: run.title for id, run in by_id.items()}, default.id, width=230)]
            for label, name, default in (("Before", "first", runs[1]), ("After", "second", runs[0]))
        )
        split = address_choice("Rows", "split", {name: name for name in SPLITS}, "eval", width=120)
        shared = shared_domain(first, second)
        domain = domain_filter(store, shared or "All domains") or shared
    if first.id == second.id:
        note("Choose two different runs.")
        return
    keys = []
    with st.container():
        for run in (first, second):
            backlog = Backlog() if is_busy else refresh_predictions(store, run, split)
            is_busy = is_busy or backlog.is_busy
            keys.append(cache_key(store, run, backlog))
    result = _compare(store, keys, first.id, second.id, split, domain)
    with st.container():
        _missing(result, split)
    if result.verdict is None:
        return
    _verdict(result, first, second)
    key = f"{first.id}-{second.id}-{split}-{domain}"
    sizes = {"Fixed": len(result.fixed), "Broken": len(result.broken), "Edits between": result.changes.total}
    fixed, broken, edits = st.tabs([f"{title} ({size:,})" for title, size in sizes.items()])
    with fixed:
        _examples([old for old, _ in result.fixed], first, f"fixed-{key}", f"Run {second.id} fixes no example.")
    with broken:
        _examples([new for _, new in result.broken], second, f"broken-{key}", f"Run {second.id} breaks no example.")
    with edits:
        _edits(store, first, second, result.changes.total)


@st.cache_resource(max_entries=4, show_spinner="Comparing…")
def _compare(_store: Store, stamp: object, first: str, second: str, split: str, domain: str | None) -> Comparison:
    return compare_runs(_store, first, second, split=split, domain=domain)


def _missing(result: Comparison, split: str) -> None:
    left_out = plural(result.unscored, f"{split} example")
    if not (result.n or result.unscored):
        with st.container(horizontal=True, vertical_alignment="center"):
            note(f"There are no annotated {split} examples to compare the runs on.")
            link_button("Hold some out on the Data page", "data")
    elif result.verdict and result.unscored:
        note(f"Left out: {left_out} with no imported prediction.")
    elif result.unscored:
        note(f"No result yet: one of the runs has still to be scored on {left_out}.")


def _verdict(result: Comparison, first: Run, second: Run) -> None:
    assert result.difference is not None and result.low is not None and result.high is not None
    interval = f"95% interval {100 * result.low:+.1f} to {100 * result.high:+.1f}"
    repeats = f"; {result.n:,} with repeats" if result.n != result.examples else ""
    stats(
        ("Exact match before", percent(result.first), f"Run {first.id}"),
        ("Exact match after", percent(result.second), f"Run {second.id}"),
        ("Difference, in points", f"{100 * result.difference:+.1f}", interval),
        ("Examples", f"{result.examples:,}", f"{len(result.fixed):,} fixed, {len(result.broken):,} broken{repeats}"),
    )
    caveat = "The interval covers the choice of examples, not the randomness of training."
    if result.verdict == "better":
        icon, title = "trending_up", f"Run {second.id} is better, beyond chance."
    elif result.verdict == "worse":
        icon, title = "trending_down", f"Run {second.id} is worse, beyond chance."
    else:
        icon, title, caveat = "balance", "Too close to call.", "The interval includes zero. Add examples to narrow it."
    show_html(banner_html(icon, title, caveat))


def _examples(mistakes: Sequence[Outcome], run: Run, key: str, if_none: str) -> None:
    """Examples, each above what ``run`` wrongly made of it; the pinned ones first."""
    if not mistakes:
        note(if_none)
        return
    by_id = {outcome.example.id: outcome for outcome in sorted(mistakes, key=lambda each: not each.example.pinned)}

    def mistake(example: Example) -> Markup:
        return other_html(f"Run {run.id} said", example.text, example.gold, by_id[str(example.id)].frame)

    def pin(example: Example) -> str:
        return tag_html("pinned", "primary") if by_id[str(example.id)].example.pinned else ""

    with paged([outcome.example for outcome in by_id.values()], key, _SHOWN) as page:
        actions = [("Edit", "edit"), ("Find more like this", "manage_search")]
        click = example_rows(page, key, actions=actions, tags=pin, detail=mistake)
    if click and click.action == "Edit":
        go("data", ids=click.value, edit=click.value)
    elif click:
        go("inbox", like=click.value)


def _edits(store: Store, first: Run, second: Run, total: int) -> None:
    if first.imported or second.imported:
        note("Imported predictions were not made from this workspace's data, so no edits lie between.")
        return
    if differences := option_differences(first, second):
        told = (f"{name} {before} → {after}" for name, (before, after) in differences.items())
        note(f"They were also trained differently: {'; '.join(told)}.")
    if not total:
        note("Both runs saw the same data.")
        return
    earlier, later = sorted([first.revision, second.revision])
    key = f"between-{earlier}-{later}"
    page = list_changes(store, after=earlier, until=later, offset=page_start(total, key, _SHOWN), limit=_SHOWN)
    show_html(changes_html(store, page.items))
    pager(total, key, _SHOWN)
