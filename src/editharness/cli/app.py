"""The commands, and the one place where an error becomes a message and an exit status."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from editharness.cli import library
from editharness.cli.console import complain
from editharness.errors import BadInput, EditHarnessError

_INTERRUPTED = 130

app = typer.Typer(
    help="Evolve a readable judge of image edits from about 100 human preferences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for name in (
    "demo",
    "evolve",
    "score",
    "eval",
    "audit",
    "label",
    "report",
    "serve",
    "train",
    "imgedit",
    "doctor",
):
    if find_spec(f"editharness.cli.{name}"):
        app.command(name)(import_module(f"editharness.cli.{name}").command)
app.add_typer(library.app, name="library")


def main() -> None:
    try:
        app(prog_name="editharness")
    except (EditHarnessError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except SystemExit as end:
        if end.code == _INTERRUPTED:
            # All that matters is on disk, so do not wait for requests that are still in flight.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
