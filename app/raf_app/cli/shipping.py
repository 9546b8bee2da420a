"""``raf package`` and ``raf serve``."""

from pathlib import Path
from typing import Annotated

import typer

from raf_app.access import LOOPBACK, cannot_listen, check_address, listen, url
from raf_app.cli.options import LiveOption, RunOption
from raf_app.cli.session import emit, named_run, open_store, progress, tell
from raf_core.errors import RafError

commands = typer.Typer()


@commands.command()
def package(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    run: RunOption = None,
    live: LiveOption = False,
    int8: Annotated[bool, typer.Option("--int8", help="Smaller and faster, and slightly less exact.")] = False,
) -> None:
    """Write a self-contained model folder: the live parser as it is, or a run as it was saved."""
    from raf_workspace.release import packaging

    store = open_store()
    saved = named_run(store, run, live)
    with progress() as report:
        made = packaging.package(store, folder.expanduser(), saved, int8=int8, on_progress=report)
    check = "" if made.agreement is None else f" It parses {made.agreement:.1%} of a sample as the workspace does."
    data = {"folder": str(made.folder), "run": made.run, "bytes": made.size, "agreement": made.agreement}
    title = saved.title if saved else "The live parser"
    emit(data, f"{title} is packaged in {made.folder} ({made.size / 1e6:,.0f} MB).{check}")


@commands.command()
def serve(
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A model folder; else the live parser.")] = None,
    run: RunOption = None,
    live: LiveOption = False,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = LOOPBACK[0],
    token: Annotated[
        str | None, typer.Option("--token", envvar="RAF_TOKEN", metavar="SECRET", help="What clients must send.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append each utterance and its parse, for raf import.")
    ] = None,
) -> None:
    """Answer POST /parse over HTTP. The live parser takes in each save to the workspace."""
    check_address(host, token, "RAF_TOKEN")
    from threadpoolctl import threadpool_limits

    from raf_app.connections import run_server
    from raf_app.server.model import Model
    from raf_app.server.service import make_app

    if model and (live or run is not None):
        raise RafError("--model names a parser already. Leave out --run and --live.")
    if model:
        app = make_app(lambda: Model.load(model.expanduser()), token or None, log and log.expanduser())
    else:
        from raf_workspace.live.parser import live_stamp
        from raf_workspace.release.serving import open_served

        store = open_store()
        saved = named_run(store, run, live)
        stamp = None if saved else lambda: live_stamp(store)
        app = make_app(lambda: Model(*open_served(store, saved)), token or None, log and log.expanduser(), stamp)
    try:
        listener = listen(host, port)
    except OSError as error:
        raise cannot_listen(host, port, error) from None
    tell(f"Parsing at {url(host, port)}/parse\nPress Ctrl+C to stop.")
    # BLAS's threads spin after each small product, which takes the cores from the encoder and halves the throughput.
    with threadpool_limits(1, "blas"):
        run_server(app, listener)
