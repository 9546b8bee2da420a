"""``raf serve``. With ``--model`` it imports nothing of the workspace, so it works in the serving install."""

from pathlib import Path
from typing import Annotated

import typer

from raf_app.access import LOOPBACK, cannot_listen, check_address, listen, url
from raf_app.cli.options import LiveOption, RunOption
from raf_app.cli.session import open_store, tell
from raf_core.errors import RafError
from raf_core.pipeline.entity_groups import GroupTagger

commands = typer.Typer()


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
    from raf_app.connections import run_server
    from raf_app.server.model import Model
    from raf_app.server.service import make_app

    if model and (live or run is not None):
        raise RafError("--model names a parser already. Leave out --run and --live.")
    if model:
        app = make_app(lambda: Model.load(model.expanduser()), token or None, log and log.expanduser())
    else:
        from raf_workspace.data.examples import list_examples
        from raf_workspace.evaluation.predictions import open_predictor
        from raf_workspace.live.parser import TRAIN, live_stamp
        from raf_workspace.runs.records import named_run

        store = open_store()
        saved = named_run(store, run, live)
        stamp = None if saved else lambda: live_stamp(store)

        def load() -> Model:
            return Model(open_predictor(store, saved).parser, GroupTagger.fit(list_examples(store, TRAIN)))

        app = make_app(load, token or None, log and log.expanduser(), stamp)
    try:
        listener = listen(host, port)
    except OSError as error:
        raise cannot_listen(host, port, error) from None
    tell(f"Parsing at {url(host, port)}/parse\nPress Ctrl+C to stop.")
    run_server(app, listener)
