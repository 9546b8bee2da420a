"""How long pages take to draw on a large workspace, against the demo.

    python benchmarks/pages.py WORKSPACE

`import_topv2.py --keep WORKSPACE` makes one with all of TOPv2. A time is the median of whole runs of the page's
script, each in a new session, which is the part of drawing that can depend on the workspace.
"""

import argparse
import os
import statistics
import sys
import tempfile

from common import heading, row
from streamlit.testing.v1 import AppTest

from raf_workspace.demo import seed_demo

# It times itself, since the test harness costs more than a page does.
SCRIPT = """
import time, streamlit
from raf_app.ui.shell import _show
started = time.perf_counter()
_show({!r})
streamlit.session_state["seconds"] = time.perf_counter() - started
"""


def draw(page, folder):
    os.environ["RAF_WORKSPACE"] = str(folder)
    app = AppTest.from_string(SCRIPT.format(page), default_timeout=120)
    if app.run().exception or app.error:
        sys.exit(f"{page} failed: {app.exception or app.error[0].value}")
    return app.session_state["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace")
    large = parser.parse_args().workspace
    heading("Page", "Demo, ms", "Large, ms", "Ratio")
    with tempfile.TemporaryDirectory() as demo:
        seed_demo(demo)
        for page in ("overview", "data", "scenarios"):
            rounds = [[draw(page, folder) for folder in (demo, large)] for _ in range(10)][1:]
            small, big = map(statistics.median, zip(*rounds, strict=True))
            row(page, f"{1000 * small:.0f}", f"{1000 * big:.0f}", f"{big / small:.1f}")
    print("\nImported torch:", "torch" in sys.modules)


if __name__ == "__main__":
    main()
