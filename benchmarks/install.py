"""Install a wheel, and the git repository, each in a new environment; then use it there from another folder.

    python benchmarks/install.py whole     runs the demo
    python benchmarks/install.py serving   serves the demo's package, and compares its answers with `raf parse`'s

It installs what is committed, and needs the package index and the default encoder.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from common import heading, percent, raf, row, run
from service import post, serving

from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.demo import seed_demo

ROOT = Path(__file__).resolve().parents[1]
QUIET = ("--quiet", "--disable-pip-version-check")
NOW = "2026-03-02T09:00:00"


def installs(folder, source):
    """For a wheel and then a git URL: its name, its environment's programs, and the options that run them there."""
    run(sys.executable, "-m", "pip", "wheel", *QUIET, "--no-deps", "--wheel-dir", folder, source)
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    for name, target in {"a wheel": next(folder.glob("*.whl")), "a git URL": source}.items():
        home = Path(tempfile.mkdtemp(dir=folder))
        run(sys.executable, "-m", "venv", home / "env")
        ours = {"CI": "1", "RAF_WORKSPACE": str(home / "demo"), "RAF_WORKER_IDLE": "1"}
        programs, there = home / "env" / "bin", {"cwd": home, "env": variables | ours}
        run(programs / "pip", "install", *QUIET, "--no-compile", "-c", ROOT / "constraints.txt", target, **there)
        yield name, programs, there


def whole(folder):
    heading("Installed from", "HTTP status", "The demo's eval EM")
    for name, programs, there in installs(folder, f"git+{ROOT.as_uri()}"):
        run_demo(name, programs / "python", programs / "raf", there)


def slim(folder):
    store, model = seed_demo(folder / "demo"), folder / "model"
    texts = [example.text for example in list_examples(store, ExampleFilter(split="test"))]
    raf(store.folder, "train")
    raf(store.folder, "package", model)
    expected = [json.loads(line) for line in raf(store.folder, "parse", "--now", NOW, *texts).out.splitlines()]
    values = sum(json.dumps(parse["frames"]).count('"value":') for parse in expected)
    heading(
        "Installed from", "Environment after use, MB", f"Of {len(texts)} parses with {values} values, the workbench's"
    )
    for name, programs, there in installs(folder, f"git+{ROOT.as_uri()}#subdirectory=serving"):
        with serving([programs / "raf", "serve", "--model", model], **there) as (port, _):
            ((_, answers),) = post(port, "/parse", [{"texts": texts, "now": NOW}])
        same = sum(answer["frames"] == parse["frames"] for answer, parse in zip(answers, expected, strict=True))
        size = sum(path.lstat().st_blocks for path in programs.parent.rglob("*")) * 512
        row(name, f"{size / 1e6:.0f}", same)


def run_demo(name, python, raf, there):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([raf, "demo", "--port", str(port)], stdout=subprocess.PIPE, **there) as server:
        try:
            server.stdout.readline()
            page = urlopen(f"http://127.0.0.1:{port}").status
            while any(job["state"] in ("queued", "running") for job in run(raf, "job", "list", "--json", **there).json):
                time.sleep(15)
        finally:
            server.terminate()
    # The server sends the same shell for any page, so the pages' own scripts and files are run here.
    run(python, "-c", DRAW, **there, stderr=subprocess.DEVNULL)
    (trained,) = run(raf, "run", "list", "--json", **there).json
    row(name, page, percent(trained["scores"]["exact_match"]))


DRAW = """
from streamlit.testing.v1 import AppTest
from raf_app.ui.entry import __path__ as entry
from raf_app.ui.navigation import PAGES
assert not AppTest.from_file(entry[0] + "/workbench.py", default_timeout=120).run().exception
for page in PAGES:
    app = AppTest.from_string(f"from raf_app.ui.shell import _show; _show({page.name!r})", default_timeout=120)
    app.query_params["edit"] = "new"
    assert page.name == "abstaining" or not app.run().exception, page.name
"""


def main():
    measures = {"whole": whole, "serving": slim}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", default=list(measures), metavar="{whole,serving}")
    for name in parser.parse_args().measures:
        with tempfile.TemporaryDirectory() as scratch:
            measures[name](Path(scratch))


if __name__ == "__main__":
    main()
