"""The ``raf`` command. Each module holds a group of commands."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from raf_app.cli.session import session, tell
from raf_core.errors import Cancelled, RafError
from raf_core.garbage import collect_rarely
from raf_core.libraries import describe_unexpected

_COMMANDS = {
    "workbench": "demo ui status",
    "data": "import export sync split example",
    "authoring": "scenario describe label",
    "knowledge": "values slot intent",
    "templates": "phrasing rule",
    "settings": "settings encoders",
    "training": "train doctor job",
    "models": "evaluate parse package",
    "audit": "audit explain stress",
    "teacher": "teacher",
    "runs": "run job",
    "serving": "serve",
    "history": "history undo",
    "upkeep": "backup restore erase shrink cache",
}
"""Each module, with the commands that it defines."""


def make_app(command: str = "") -> typer.Typer:
    """The program, with only the modules that a known ``command`` needs, so that it starts soon."""
    app = typer.Typer(
        help="Develop and debug a Retrieve-and-Fill semantic parser. --workspace and --json may follow the command.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich would take the brackets of frames for markup.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_options)
    everything = _COMMANDS if find_spec("sqlalchemy") else ["serving"]  # The serving install has no database.
    for module in [module for module, names in _COMMANDS.items() if command in names.split()] or everything:
        app.add_typer(import_module(f"raf_app.cli.{module}").commands)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("raf-workbench"))
        raise typer.Exit


def _options(
    workspace: Annotated[
        Path | None, typer.Option(envvar="RAF_WORKSPACE", metavar="DIR", help="The workspace; else ./raf-workspace.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")] = False,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    session.named_folder, session.json = workspace, json


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A failure is a message on standard error and a status other than 0."""
    collect_rarely()
    try:
        common, rest = _common_options(sys.argv[1:] if arguments is None else arguments)
        make_app(*rest[:1])([*common, *rest], prog_name="raf")
    except RafError as error:
        tell(str(error) if isinstance(error, Cancelled) else f"Error: {error}")
        sys.exit(1)
    except ModuleNotFoundError as error:
        only_serves = f"{error}. The serving install has only `raf serve --model`; install the whole workbench."
        tell(f"Error: {describe_unexpected(error) if find_spec('sqlalchemy') else only_serves}")
        sys.exit(1)
    except MemoryError:
        tell("Error: The machine ran out of memory. Close other programs, or use fewer rows.")
        sys.exit(1)
    except OSError as error:
        tell(f"Error: {os.fsdecode(error.filename) + ': ' if error.filename else ''}{error.strerror or error}.")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("RAF_DEBUG"):
            raise
        tell(f"Error: {describe_unexpected(error)}\nThis was not expected. Set RAF_DEBUG=1 to see where it arose.")
        sys.exit(1)


def _common_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Part --workspace and --json from the rest, since Typer takes them only ahead of the command."""
    common, rest, remaining = [], [], iter(arguments)
    for argument in remaining:
        if argument == "--":
            rest += [argument, *remaining]
        elif argument == "--workspace":
            if (folder := next(remaining, None)) is None:
                return [argument], []  # Typer says what is missing.
            common += [argument, folder]
        elif argument == "--json" or argument.startswith("--workspace="):
            common.append(argument)
        else:
            rest.append(argument)
    return common, rest
