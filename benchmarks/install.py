"""Install a wheel, and the git repository, each in a new environment; then run the demo there from another folder.

    python benchmarks/install.py

It installs what is committed, and needs the package index and the default encoder.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from common import heading, percent, row, run

ROOT = Path(__file__).resolve().parents[1]
QUIET = ("--quiet", "--disable-pip-version-check")


def try_out(name, target, home):
    run(sys.executable, "-m", "venv", home / "env")
    python, raf = (home / "env" / "bin" / program for program in ("python", "raf"))
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "RAF_WORKSPACE")}
    there = {"cwd": home, "env": variables | {"CI": "1", "RAF_WORKSPACE": str(home / "demo"), "RAF_WORKER_IDLE": "1"}}
    run(python, "-m", "pip", "install", *QUIET, "--no-compile", "-c", ROOT / "constraints.txt", target, **there)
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
    heading("Installed from", "HTTP status", "The demo's eval EM")
    with tempfile.TemporaryDirectory() as scratch:
        folder, repository = Path(scratch), f"git+{ROOT.as_uri()}"
        run(sys.executable, "-m", "pip", "wheel", *QUIET, "--no-deps", "--wheel-dir", folder, repository)
        try_out("a wheel", next(folder.glob("*.whl")), folder / "wheel")
        try_out("a git URL", repository, folder / "git")


if __name__ == "__main__":
    main()
