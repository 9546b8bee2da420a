"""How long a user waits for a page, in a browser.

    python benchmarks/pages.py demo
    python benchmarks/pages.py edit DATA [--rows 15000] [--keep WORKSPACE]
    python benchmarks/pages.py audit DATA [--rows 15000] [--keep WORKSPACE] [--start Overview]
    python benchmarks/pages.py next WORKSPACE

`demo` times `raf demo` on a new folder, from its launch until the first map is drawn. The encoder should be
downloaded already. `edit` makes a workspace of TOPv2 rows, adds one train example, and times a page until it shows
its figures, rows or map. It also times the page until it is no longer updating. Each page gets an edit of its own.
`audit` opens Audit on such a workspace, and times its findings. `next` times going from one finding to the next,
beside a rerun of an empty workspace's page.

The workbench is used only through the `raf` command, so PYTHONPATH may name another checkout. Chromium is found on
the PATH, or in RAF_CHROMIUM.
"""

import argparse
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Locator, Page, sync_playwright

# -P keeps the current folder's packages from hiding those on PYTHONPATH.
RAF = (sys.executable, "-P", "-m", "raf_app.cli")
CONTENT = {
    "Errors": ".raf-split",
    "Data": ".raf-row .raf-utterance",
    "Overview": ".raf-next",
    "Map": ".st-key-raf-map .js-plotly-plot .nsewdrag",
}
SETTLED = """() => document.querySelector('[data-testid="stApp"]')?.dataset.testScriptState === "notRunning"
    && !document.querySelector('.raf-updating, .raf-job, [data-stale="true"], [data-testid="stSpinner"]')"""
RERUN = """(act) => new Promise((resolve) => {
    const app = document.querySelector('[data-testid="stApp"]'), began = performance.now();
    let hasRun = false;
    new MutationObserver((_, watching) => {
        if (app.dataset.testScriptState !== "notRunning") return void (hasRun = true);
        if (!hasRun) return;
        watching.disconnect();
        requestAnimationFrame(() => resolve((performance.now() - began) / 1000));
    }).observe(app, { attributes: true });
    act.click();
})"""
JUDGED = '.raf-checks [data-value="annotation_error"]:not(.skipped)'
PATIENCE = 3600  # seconds
CALM = 1.5  # A page has settled once it has been still for so many seconds, which are not counted.


def raf(workspace: Path, *arguments: object) -> None:
    subprocess.run([*RAF, *map(str, arguments), "--workspace", workspace], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def serving(command: str, workspace: Path) -> Iterator[str]:
    """Run `raf demo` or `raf ui`, and give its address once it listens. Its workers are ended with it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = [*RAF, command, "--port", str(port), "--workspace", str(workspace)]
    server = psutil.Popen(arguments, stdout=subprocess.PIPE, text=True, env=os.environ | {"CI": "1"})
    try:
        if not any("is at" in line for line in server.stdout):
            sys.exit(f"`raf {command}` did not start.")
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


@contextmanager
def browser_tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("RAF_CHROMIUM", "chromium"))
        # A large map needs WebGL. Emulating that for every page would take the workbench's cores.
        flags = ["--disable-gpu-compositing", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        tab.set_default_timeout(1000 * PATIENCE)
        yield tab
        browser.close()


def wait_for(tab: Page, selector: str) -> None:
    failure = tab.locator("[data-testid=stException], [data-testid=stAlertContentError]")
    tab.locator(selector).or_(failure).first.wait_for(state="attached")
    if failure.count():
        sys.exit(f"The page failed: {failure.first.inner_text()}")


def settled(tab: Page) -> float:
    """The time from which the page had nothing more to do."""
    since = time.perf_counter()
    while time.perf_counter() - since < CALM:
        if not tab.evaluate(SETTLED):
            since = time.perf_counter()
        tab.wait_for_timeout(100)
    return since


def click(tab: Page, title: str) -> None:
    tab.get_by_test_id("stSidebarNavLink").filter(has=tab.get_by_text(title, exact=True)).click()


def time_page(tab: Page, title: str) -> tuple[float, float]:
    """Seconds from the click until the page has content, and until it has settled. It ends on History."""
    started = time.perf_counter()
    click(tab, title)
    tab.locator(".raf-header h1", has_text=re.compile(f"^{title}$")).wait_for()
    wait_for(tab, CONTENT[title] + ':not([data-stale="true"] *)')
    times = time.perf_counter() - started, settled(tab) - started
    click(tab, "History")
    wait_for(tab, ".raf-change")
    settled(tab)
    return times


def time_demo(rounds: int) -> None:
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder, browser_tab() as tab:
            started = time.perf_counter()
            with serving("demo", Path(folder) / "demo") as address:
                tab.goto(f"{address}/map")
                wait_for(tab, CONTENT["Map"])
                times.append(time.perf_counter() - started)
    each = ", ".join(f"{seconds:.1f}" for seconds in times)
    print(f"From `raf demo` to the first map: {statistics.median(times):.1f} s (the median of {each})")


def fill(workspace: Path, data: Path, rows: int, scratch: Path) -> None:
    """Import a fixed sample of all domains: nine tenths train rows, and one tenth eval rows."""
    for split, count in (("train", rows - rows // 10), ("eval", rows // 10)):
        lines = []
        for path in sorted((data / "topv2").glob(f"*_{split}.tsv")):
            header, *body = path.read_text(encoding="utf-8").splitlines()
            lines += body
        sample = scratch / f"topv2_{split}.tsv"
        sample.write_text("\n".join([header, *random.Random(0).sample(lines, count)]), encoding="utf-8")
        raf(workspace, "import", sample, "--split", split, "--skip-invalid")


def add_example(workspace: Path, scratch: Path) -> None:
    """The edit. Its text is new each time, so a kept workspace can be used again."""
    place, path = f"sector {time.time_ns() // 10**6 % 10**8}", scratch / "edit.tsv"
    row = f"weather\tis it windy in {place}\t[IN:GET_WEATHER is it windy in [SL:LOCATION {place} ] ]"
    path.write_text(f"domain\tutterance\tsemantic_parse\n{row}\n", encoding="utf-8")
    raf(workspace, "import", path, "--split", "train")


def time_edits(data: Path, rows: int, rounds: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not (workspace := keep or scratch / "workspace").exists():
            fill(workspace, data, rows, scratch)
        with serving("ui", workspace) as address, browser_tab() as tab:
            tab.goto(f"{address}/history")
            for title in CONTENT:  # The first visits encode, parse and draw everything.
                time_page(tab, title)
            print("| Page | Shown, s | Settled, s |\n|---|---|---|", flush=True)
            for title in CONTENT:
                times = []
                for _ in range(rounds):
                    add_example(workspace, scratch)
                    times.append(time_page(tab, title))
                shown, done = map(statistics.median, zip(*times, strict=True))
                print(f"| {title} | {shown:.2f} | {done:.2f} |", flush=True)


def time_rerun(tab: Page, control: Locator) -> float:
    """The median seconds from a click until the browser has drawn what it caused."""
    times = []
    for _ in range(15):
        settled(tab)
        times.append(control.evaluate(RERUN))
    return statistics.median(times)


def time_findings(tab: Page) -> tuple[float, float]:
    """Seconds from a click on Audit until it shows any finding, and until it has finished."""
    started = time.perf_counter()
    click(tab, "Audit")
    tab.locator(".raf-header h1", has_text="Audit").wait_for()
    # Release 0.2.0 audits only when asked.
    wait_for(tab, ".raf-checks")
    if (asking := tab.locator("button:visible", has_text=re.compile("Run audit|Audit again"))).count():
        asking.first.click()
    wait_for(tab, ".raf-finding h2")
    first = time.perf_counter() - started
    wait_for(tab, JUDGED)
    return first, settled(tab) - started


def time_audit(data: Path, rows: int, keep: Path | None, start: str) -> None:
    with tempfile.TemporaryDirectory() as folder, browser_tab() as tab:
        scratch = Path(folder)
        if not (workspace := keep or scratch / "workspace").exists():
            fill(workspace, data, rows, scratch)
        with serving("ui", workspace) as address:
            for when in ("After the import", "After an edit"):
                tab.goto(f"{address}/history")
                wait_for(tab, ".raf-change")
                time_page(tab, start)
                print("{}: findings in {:.1f} s, all of them in {:.1f} s".format(when, *time_findings(tab)), flush=True)
                add_example(workspace, scratch)


def time_next(workspace: Path) -> None:
    with tempfile.TemporaryDirectory() as empty, browser_tab() as tab:
        with serving("ui", workspace) as address:
            tab.goto(f"{address}/audit")
            wait_for(tab, JUDGED)
            onward = time_rerun(tab, tab.get_by_role("button", name="Next").first)
        with serving("ui", Path(empty)) as address:
            tab.goto(f"{address}/audit")
            rerun = time_rerun(tab, tab.get_by_test_id("stSidebarNavLink").filter(has_text="Audit"))
    print(f"The next finding: {onward:.3f} s. An empty page: {rerun:.3f} s. Ratio: {onward / rerun:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    demo, edit, audit = map(commands.add_parser, ("demo", "edit", "audit"))
    for command in (edit, audit):
        command.add_argument("data", type=Path, help="the folder that holds topv2/")
        command.add_argument("--rows", type=int, default=15_000)
        command.add_argument("--keep", type=Path, help="make the workspace here, or use the one that is here")
    audit.add_argument("--start", choices=CONTENT, default="Data", help="the page that is opened before Audit")
    for command in (demo, edit):
        command.add_argument("--rounds", type=int, default=3, help="a time is the median of so many")
    commands.add_parser("next").add_argument("workspace", type=Path, help="one that has been audited")
    options = parser.parse_args()
    if options.command == "demo":
        time_demo(options.rounds)
    elif options.command == "next":
        time_next(options.workspace)
    elif options.command == "audit":
        time_audit(options.data, options.rows, options.keep, options.start)
    else:
        time_edits(options.data, options.rows, options.rounds, options.keep)


if __name__ == "__main__":
    main()
