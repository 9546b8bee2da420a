"""``raf package`` and ``raf serve``."""

from pathlib import Path
from typing import Annotated

import typer

from raf_app.access import LOOPBACK, cannot_listen, check_address, listen, url
from raf_app.cli.options import RunOption
from raf_app.cli.session import emit, open_store, progress, tell

commands = typer.Typer()


@commands.command()
def package(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    run: RunOption = None,
    int8: Annotated[bool, typer.Option("--int8", help="Smaller and faster, and slightly less exact.")] = False,
) -> None:
    """Write a self-contained model folder: the active run's weights with today's bank, or a run as it was trained."""
    from raf_workspace.release import packaging

    with progress() as report:
        made = packaging.package(open_store(), folder.expanduser(), run, int8=int8, on_progress=report)
    check = "" if made.agreement is None else f" It parses {made.agreement:.1%} of a sample as the run does."
    data = {"folder": str(made.folder), "run": made.run, "bytes": made.size, "agreement": made.agreement}
    emit(data, f"Run {made.run} is packaged in {made.folder} ({made.size / 1e6:,.0f} MB).{check}")


@commands.command()
def serve(
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A model folder; else the active run.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = LOOPBACK[0],
    token: Annotated[
        str | None, typer.Option("--token", envvar="RAF_TOKEN", metavar="SECRET", help="What clients must send.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append each utterance and its parse, for raf import.")
    ] = None,
) -> None:
    """Answer POST /parse over HTTP."""
    check_address(host, token, "RAF_TOKEN")
    from threadpoolctl import threadpool_limits

    from raf_app.connections import run_server
    from raf_app.server.model import Model
    from raf_app.server.service import make_app

    def load() -> Model:
        if model:
            return Model.load(model.expanduser())
        from raf_core.pipeline.entity_groups import GroupTagger
        from raf_workspace.data.examples import ExampleFilter, list_examples
        from raf_workspace.runs.parsing import open_parser

        store = open_store()
        parser = open_parser(store, cached=False)
        return Model(parser, GroupTagger.fit(list_examples(store, ExampleFilter(split="train"))))

    app = make_app(load, token or None, log and log.expanduser())
    try:
        listener = listen(host, port)
    except OSError as error:
        raise cannot_listen(host, port, error) from None
    tell(f"Parsing at {url(host, port)}/parse\nPress Ctrl+C to stop.")
    # BLAS's threads spin after each small product, which takes the cores from the encoder and halves the throughput.
    with threadpool_limits(1, "blas"):
        run_server(app, listener)
