"""Tables of scenarios, with their examples and the live parser's scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.frames import scenario_html
from raf_app.ui.components.layout import meter_html, table_html
from raf_app.ui.components.notices import acting, confirm
from raf_app.ui.components.text import percent, tag_html
from raf_app.ui.markup import muted_html
from raf_app.ui.navigation import go, link_html
from raf_core.analysis.scoring import Scores
from raf_core.wording import plural
from raf_workspace.data.labels import LabelInfo
from raf_workspace.data.scenarios import ScenarioInfo, remove_scenario
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import rates_by
from raf_workspace.storage.store import Store


def scenario_rates(store: Store) -> Mapping[str, Scores]:
    """The live parser's results on eval rows, by scenario."""
    return dict(rates_by(current_metrics(store).outcomes, "scenario"))


def usage_figures(info: ScenarioInfo | LabelInfo, rate: Scores | None) -> list[tuple[str, str, str]]:
    """For ``stats``: how many examples have a scenario or a label, and the exact match on those in eval."""
    scored = f"on {plural(rate.n, 'eval row')}" if rate else "no eval row is scored"
    return [
        ("Examples", f"{info.examples:,}", f"{info.train:,} train · {info.eval:,} eval · {info.test:,} test"),
        ("Exact match", percent(rate.exact_match if rate else None), scored),
    ]


def scenario_link(scenario: str) -> Markup:
    return link_html(scenario_html(scenario), "scenario", scenario=scenario)


def scenario_table(store: Store, scenarios: Sequence[ScenarioInfo], key: str) -> None:
    """A scenario that differs from the one above it only in order is drawn under it."""
    rates, rows = scenario_rates(store), []
    for index, info in enumerate(scenarios):
        chips = scenario_link(info.scenario)
        if not info.in_bank:
            why = "It has no train example and was not authored."
            chips += Markup(' <span title="{}">{}</span>').format(why, tag_html("not in the bank", "warn"))
        elif not info.examples:
            chips += " " + tag_html("no examples", "primary")
        if index and scenarios[index - 1].family == info.family:
            chips = Markup('<div class="raf-variant" title="The same labels in another order">{}</div>').format(chips)
        buttons = "" if info.examples else button_html("Remove this scenario", "remove", info.scenario, icon="delete")
        buttons += button_html("Try it in the Playground", "try", info.scenario, icon="science")
        rate = rates.get(info.scenario)
        domains = Markup(" ").join(tag_html(domain) for domain in info.domains)
        counts = [f"{count:,}" if count else muted_html("0") for count in (info.train, info.eval, info.test)]
        rows.append([chips, domains, *counts, meter_html(rate.exact_match if rate else None, "auto"), buttons])
    click = clickable(table_html(["Scenario", "Domain", ">Train", ">Eval", ">Test", ">EM on eval", ">"], rows), key)
    if click and click.action == "try":
        go("playground", scenario=click.value)
    elif click:
        with acting():
            confirm(remove_scenario(store, click.value))
