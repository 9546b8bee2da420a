"""Start the workbench's web server."""

from __future__ import annotations

import errno
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from raf_app.access import LOOPBACK, OriginGate, PasswordGate, cannot_listen, check_address, listen, url
from raf_app.ui.theme import STREAMLIT_THEME
from raf_core.errors import RafError
from raf_core.formats.limits import MAX_FILE_BYTES

DEFAULT_PORT = 8501
_SCRIPT = Path(__file__).parent / "entry" / "workbench.py"


def claim_address(port: int | None, host: str = LOOPBACK[0]) -> socket.socket:
    """Listen on the given port, or on the first free one from the default."""
    check_address(host, os.environ.get("RAF_PASSWORD"), "RAF_PASSWORD")
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + 50) if port is None else [port]:
        try:
            return listen(host, candidate)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise cannot_listen(host, candidate, error) from None
    raise RafError(
        f"Port {port or DEFAULT_PORT} is already in use, perhaps by another workbench. "
        "Stop that program, or choose another port with --port."
    )


def launch(folder: Path, listener: socket.socket) -> None:
    """Serve the workspace in ``folder`` until interrupted, behind the password in ``RAF_PASSWORD`` if there is one."""
    import streamlit as st
    from starlette.middleware import Middleware
    from streamlit.web import bootstrap

    from raf_app.connections import run_server

    host, port = listener.getsockname()[:2]

    @asynccontextmanager
    async def announce(app: st.App) -> AsyncIterator[None]:
        sys.stdout.write(f"RAF Workbench is at {url(host, port)}\nWorkspace: {folder}\nPress Ctrl+C to stop.\n")
        sys.stdout.flush()
        if has_desktop() and host in LOOPBACK:
            threading.Thread(target=webbrowser.open, args=[url(host, port)], daemon=True).start()
        yield

    os.environ["RAF_WORKSPACE"] = str(folder.absolute())
    bootstrap.load_config_options(server_options(host, port))
    gates = [Middleware(OriginGate, st.get_option("server.corsAllowedOrigins"))]
    if password := os.environ.get("RAF_PASSWORD"):
        gates.append(Middleware(PasswordGate, password))
    app = st.App(_SCRIPT, lifespan=announce, middleware=gates)
    run_server(app, listener, ws_max_size=MAX_FILE_BYTES, timeout_graceful_shutdown=3)


def server_options(host: str, port: int) -> dict[str, Any]:
    """Streamlit's settings. They win over the user's own Streamlit configuration."""
    return {
        "server.address": host,
        "server.port": port,
        # Refuses a web page that has pointed its own host name at this machine. Elsewhere the password does that.
        "server.allowedHosts": list(LOOPBACK) if host in LOOPBACK else [],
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


def has_desktop() -> bool:
    """Whether a browser that this process opens would appear in front of the user."""
    if os.environ.get("SSH_CONNECTION") or os.environ.get("CI"):
        return False
    return sys.platform in ("darwin", "win32") or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
