"""The commands, and the one place where an error becomes a message and an exit status."""

import atexit
import gc
import io
import os
import sys
import warnings
from importlib import import_module

import typer

from editharness.cli import library
from editharness.cli.console import complain
from editharness.errors import BadInput, EditHarnessError
from editharness.memory import allow_tuning

_COMMANDS = "demo data evolve score summary eval audit label report serve train imgedit doctor".split()  # noqa: SIM905

app = typer.Typer(
    help="Evolve a readable judge of image edits from about 100 human preferences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for name in _COMMANDS:
    app.command(name)(import_module(f"editharness.cli.{name}").command)
app.add_typer(library.app, name="library")


def main() -> None:
    # Pillow's warning about a huge image would only precede our own refusal of it.
    warnings.filterwarnings("ignore", "Image size")
    # The command line owns its process, which the library never assumes.
    allow_tuning()
    # Collecting garbage at exit takes a second once torch is loaded, and frees nothing that matters.
    atexit.register(gc.freeze)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    try:
        app(prog_name="editharness")
    except (EditHarnessError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
