"""One Chromium and one workbench server for all browser tests.

The server's workspace is a symbolic link, which ``serve`` points at each test's own folder. A test therefore pays
for one page load, but not for starting Streamlit or importing torch again.
"""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from raf_app.ui.navigation import href
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_workspace.data.edits import add_examples
from raf_workspace.jobs.queue import cancel_job, list_jobs
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store

PATIENCE = 1000 * int(os.environ.get("RAF_TEST_PATIENCE", 90))  # milliseconds; only a failing test waits this long
VIEWPORT = {"width": 1440, "height": 900}
# Unlike ``raf ui``, this leaves the workspace's link unresolved.
_LAUNCH = """import sys, pathlib
from raf_app.ui.launcher import claim_address, launch
launch(pathlib.Path(sys.argv[1]), claim_address(int(sys.argv[2])))"""
_IDLE = """() => new Promise((resolve) => {
    let calm = 0;
    const timer = setInterval(() => {
        const state = document.querySelector('[data-testid="stApp"]')?.dataset.testScriptState;
        const loading = document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
        calm = state === "notRunning" && !loading ? calm + 1 : 0;
        if (calm >= 6) { clearInterval(timer); resolve(true); }
    }, 50);
})"""
_SPILLS = """(main) => [...main.querySelectorAll("*")]
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1 && node.checkVisibility())
    .filter((node) => !node.parentElement.closest(".raf-table, .raf-tabs, .js-plotly-plot"))
    .map((node) => node.outerHTML.slice(0, 120))"""


def end(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def end_workers(folder):
    """End the workers that this process, or its server, started for a workspace."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if {"raf_workspace.worker", str(folder.resolve())} <= set(child.cmdline()):
                end([*child.children(recursive=True), child])


class Server:
    """A workbench process on a free port, whose workspace can be changed."""

    def __init__(self, home):
        self.link, self.log = home / "workspace", home / "server.log"
        (home / "empty").mkdir()
        self.link.symlink_to(home / "empty")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        # CI keeps the launcher from opening a browser on a developer's desktop.
        environment = os.environ | {"CI": "1", "OMP_NUM_THREADS": "1", "RAF_WORKER_IDLE": "30"}
        environment["RAF_ENCODER"] = DEFAULT_ENCODER  # Another locale would download the multilingual one.
        with self.log.open("w") as log:
            command = [sys.executable, "-c", _LAUNCH, str(self.link), str(port)]
            self.process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=environment)
        deadline = time.monotonic() + PATIENCE / 1000
        while self.url not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                pytest.fail(f"The workbench did not start:\n{self.log.read_text()}")
            time.sleep(0.1)

    def show(self, folder):
        self.link.unlink()
        self.link.symlink_to(folder)

    def stop(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            end([*self.process.children(recursive=True), self.process])
        self.process.wait()


class App:
    """A browser tab on the workbench. Each method waits until the page is drawn, and fails on a traceback."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.main = page.get_by_test_id("stMain")
        self.notice = page.locator(".st-key-raf-notice")

    def open(self, name="overview", **params):
        """Load a page afresh, which starts a new session."""
        self.page.goto(f"{self.url}/{href('' if name == 'overview' else name, **params)}")
        self.page.locator(".raf-header, [data-testid=stAlert], [data-testid=stException]").first.wait_for()
        return self.idle()

    def go(self, title):
        """Click a page's title in the navigation, which is faster than ``open``."""
        links = self.page.get_by_test_id("stSidebarNavLink")
        links.filter(has=self.page.get_by_text(title, exact=True)).click()
        expect(self.page).to_have_title(re.compile(f"^{title}"))
        return self.idle()

    def follow(self, name, **params):
        """Follow a link to any page, as one inside the workbench would be."""
        link = (
            "href => { const a = document.createElement('a'); a.className = 'raf-link'; a.setAttribute('href', href);"
        )
        self.page.evaluate(link + "document.body.append(a); a.click(); a.remove(); }", href(name, **params))
        return self.idle()

    def back(self):
        """Press the browser's Back button."""
        self.page.evaluate("history.back()")
        return self.idle()

    def address(self):
        """The page's name, and its parameters."""
        parts = urlsplit(self.page.url)
        return parts.path.strip("/"), dict(parse_qsl(parts.query))

    def spills(self):
        """What sticks out of the window's right edge, other than inside something that scrolls."""
        return self.main.evaluate(_SPILLS)

    def idle(self):
        self.page.wait_for_function(_IDLE)
        return self.check()

    def check(self):
        failures = self.page.get_by_test_id("stException").all_inner_texts()
        # HTML that passed through an f-string is escaped, and so shows as text.
        failures += self.page.get_by_text(re.compile(r'class="raf-|&#\d+;')).all_inner_texts()
        assert not failures, failures[0]
        return self

    def see(self, text, within=None):
        """Wait for some visible text, however long the job behind it takes."""
        matches = (within or self.page).get_by_text(text).filter(visible=True)
        matches.or_(self.page.get_by_test_id("stException")).first.wait_for()
        return self.check()

    def click(self, name, within=None):
        """Press the button, link, tab or segment with this label."""
        scope = within or self.page.locator("[data-testid=stMain], [role=dialog], [data-testid=stPopoverBody]")
        # A Streamlit button's accessible name starts with its icon's.
        label = re.compile(rf"^(\w+ icon |[a-z_]+ )?{re.escape(name)}$".replace("/", r"\/"))
        matches = scope.get_by_role("button", name=label)
        for role in ("link", "tab", "radio", "menuitem"):
            matches = matches.or_(scope.get_by_role(role, name=label))
        matches.filter(visible=True).last.click()
        return self.idle()

    def fill(self, label, text, within=None, press="Enter"):
        field = (within or self.page).get_by_label(label, exact=True).and_(self.page.locator("input, textarea")).last
        field.fill(text)
        field.press(press)
        return self.idle()

    def choose(self, label, option, within=None):
        """Pick an option of a select box, or type a new one where it takes them."""
        box = (within or self.page).get_by_role("combobox", name=label).last
        box.click()
        box.fill(option)
        options = self.page.get_by_role("option")
        options.filter(has_text=option).first.wait_for()
        exact = options.filter(has=self.page.get_by_text(option, exact=True))
        (exact if exact.count() else options.filter(has_text=option)).first.click()
        return self.idle()

    def upload(self, *paths):
        self.page.locator("input[type=file]").last.set_input_files(paths)
        return self

    def download(self, label):
        """Press a download button, and return the file's bytes."""
        with self.page.expect_download() as pending:
            self.click(label)
        return Path(pending.value.path()).read_bytes()

    def rows(self):
        """The utterances in the page's lists of examples."""
        return self.main.locator(".raf-row .main > .raf-frame .raf-utterance").all_text_contents()


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory, small_examples, tiny_encoder):
    store = Store.open(tmp_path_factory.mktemp("trained"))
    add_examples(store, small_examples)
    train(store, TrainOptions(encoder=str(tiny_encoder), settings={"epochs": 15}))
    store.close()
    return store.folder


@pytest.fixture
def trained_store(_trained_once, tmp_path):
    """The test's own workspace of ``small_examples``, with one active run."""
    return Store.open(shutil.copytree(_trained_once, tmp_path / "trained"))


@pytest.fixture(scope="session")
def chromium():
    names = [os.environ.get("RAF_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    path = next((program for name in names if name and (program := shutil.which(name))), None)
    if path is None:
        reason = "No Chromium was found. Install it, or set RAF_CHROMIUM to its path."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE)
        # A large map needs WebGL. Emulating a GPU for every page would be slow.
        flags = ["--disable-gpu-compositing", "--disable-gpu-rasterization", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        # One context for all tests keeps Streamlit's scripts in the browser's cache.
        context = browser.new_context(viewport=VIEWPORT, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE)
        yield context
        browser.close()


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("server"))
    yield running
    running.stop()


@pytest.fixture
def serve(chromium, server):
    """``serve(folder, page="overview", **params)`` opens that workspace. Call it twice for two tabs."""
    apps, folders = [], set()
    logged = len(server.log.read_text())

    def open_tab(folder, page="overview", **params):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        folders.add(folder)
        server.show(folder)
        tab = chromium.pages[0] if chromium.pages and not apps else chromium.new_page()
        apps.append(App(tab, server.url))
        return apps[-1].open(page, **params)

    yield open_tab
    for app in apps[1:]:
        app.page.close()
    # The first tab stays for the next test, on the same origin: it has compiled Streamlit, which halves a load.
    for tab in chromium.pages:
        tab.goto(f"{server.url}/_stcore/health")
        tab.set_viewport_size(VIEWPORT)
    for folder in folders:
        store = Store.open(folder)
        for job in list_jobs(store, active=True):
            cancel_job(store, job.id)
        end_workers(folder)
    log = server.log.read_text()[logged:]
    assert "Uncaught app ex" not in log, log
