"""Start the workbench's web server, for this machine only."""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import Any

from raf_app.ui.theme import STREAMLIT_THEME
from raf_core.errors import RafError
from raf_core.formats.limits import MAX_FILE_BYTES

DEFAULT_PORT = 8501
HOST = "127.0.0.1"
_SCRIPT = Path(__file__).parent / "ui" / "entry" / "workbench.py"


def launch(folder: Path, port: int | None = None) -> None:
    """Serve the workspace in ``folder`` until interrupted. With no ``port`` it takes the first free one from 8501."""
    port = choose_port(port)
    from streamlit.web import bootstrap

    os.environ["RAF_WORKSPACE"] = str(folder.absolute())
    options = server_options(port)
    bootstrap.load_config_options(options)
    threading.Thread(target=_announce, args=(folder, port), daemon=True).start()
    bootstrap.run(str(_SCRIPT), False, [], options)


def server_options(port: int) -> dict[str, Any]:
    """Streamlit's settings. They win over the user's own Streamlit configuration."""
    return {
        "server.address": HOST,
        "server.port": port,
        # Refuses a web page that has pointed its own host name at this machine.
        "server.allowedHosts": [HOST, "localhost"],
        "server.baseUrlPath": "",
        # Headless also keeps Streamlit from opening a text browser or writing to the user's home folder.
        "server.headless": True,
        "server.showEmailPrompt": False,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": MAX_FILE_BYTES // 2**20,
        "browser.gatherUsageStats": False,
        "client.toolbarMode": "minimal",
        "client.showErrorLinks": False,
        "global.developmentMode": False,
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
        "runner.magicEnabled": False,
        # A full collection after every click takes longer than drawing most pages once a model is loaded.
        "runner.postScriptGC": False,
        **{f"theme.{name}": value for name, value in STREAMLIT_THEME.items()},
    }


def choose_port(port: int | None) -> int:
    """The given port if it is free, or the first free one from the default."""
    if port is not None and not 1 <= port <= 65535:
        raise RafError(f"There is no port {port}. Give --port a number from 1 to 65535.")
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + 50) if port is None else [port]:
        with socket.socket() as probe:
            if os.name != "nt":
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((HOST, candidate))
            except PermissionError:
                raise RafError(f"This user may not open port {candidate}. Choose another with --port.") from None
            except OSError:
                continue
        return candidate
    raise RafError(
        f"Port {port or DEFAULT_PORT} is already in use, perhaps by another workbench. "
        "Stop that program, or choose another port with --port."
    )


def has_desktop() -> bool:
    """Whether a browser that this process opens would appear in front of the user."""
    if os.environ.get("SSH_CONNECTION") or os.environ.get("CI"):
        return False
    return sys.platform in ("darwin", "win32") or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def _announce(folder: Path, port: int) -> None:
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                break
        time.sleep(0.1)
    address = f"http://{HOST}:{port}"
    sys.stdout.write(f"RAF Workbench is at {address}\nWorkspace: {folder}\nPress Ctrl+C to stop.\n")
    sys.stdout.flush()
    if has_desktop():
        webbrowser.open(address)
