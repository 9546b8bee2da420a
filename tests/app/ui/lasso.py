"""Working the map with a real mouse, and reading back what it drew and listed."""

from playwright.sync_api import expect

CHART = ".st-key-raf-map .js-plotly-plot"
_PLACES = """(chart) => {
    const { xaxis, yaxis } = chart._fullLayout, box = chart.getBoundingClientRect(), places = {};
    for (const trace of chart._fullData.filter((trace) => trace.customdata))
        trace.customdata.forEach((key, at) => {
            const x = xaxis._offset + xaxis.l2p(trace.x[at]), y = yaxis._offset + yaxis.l2p(trace.y[at]);
            places[key] = [box.x + x, box.y + y];
        });
    return places;
}"""


def places(app, markers=False):
    """{example id: (x, y) on the screen}, or the same by scenario for the markers. Waits for the map to be drawn."""
    chart = app.page.locator(CHART)
    chart.locator(".nsewdrag").or_(app.page.get_by_test_id("stException")).first.wait_for(state="attached")
    app.idle()
    chart.scroll_into_view_if_needed()
    return {key: tuple(place) for key, place in chart.evaluate(_PLACES).items() if key.startswith("[") == markers}


def drag(app, corners):
    first, *rest = corners
    app.page.mouse.move(*first)
    app.page.mouse.down()
    for corner in rest:
        app.page.mouse.move(*corner, steps=2)
    app.page.mouse.up()


def lasso(app, around=None):
    """Draw round these examples and markers, or round the left part of the map. Returns the ids inside the loop.

    They are worked out from the points' places on the screen, and not asked of the chart.
    """
    drawn = places(app)
    every = drawn | places(app, markers=True)
    chosen = [every[key] for key in around] if around else sorted(drawn.values())[: max(2, len(drawn) // 8)]
    box = []
    for axis in (0, 1):
        taken = [place[axis] for place in drawn.values()]
        for edge, outwards in ((min(place[axis] for place in chosen), -1), (max(place[axis] for place in chosen), 1)):
            # The mouse moves in whole pixels, so each side goes where no point lies close enough for doubt.
            options = [round(edge) + outwards * step for step in range(6, 20)]
            box.append(max(options, key=lambda side: min(2, *(abs(side - each) for each in taken))))
    left, right, top, bottom = box
    drag(app, [(left, top), (right, top), (right, bottom), (left, bottom), (left, top + 2)])
    inside = {id for id, (x, y) in drawn.items() if left < x < right and top < y < bottom}
    app.see(f"{len(inside):,} example{'' if len(inside) == 1 else 's'} selected").idle()
    return inside


def listed(app):
    """The ids of the examples listed under the map, through all the list's pages."""
    within = app.page.locator(".st-key-raf-selected")
    ids = []
    while True:
        within.locator(".raf-row").first.wait_for()
        page = within.locator(".raf-row").evaluate_all("(rows) => rows.map((row) => row.dataset.id)")
        ids += page
        onward = within.get_by_role("button", name="Next")
        if not onward.count() or onward.is_disabled():
            return set(ids)
        onward.click()
        expect(within.locator(".raf-row").first).not_to_have_attribute("data-id", page[0])
        app.idle()
