"""The commands, and the one place where an error becomes a message and an exit status."""

import sys

import typer

from editharness.cli.console import complain
from editharness.errors import BadInput, EditHarnessError

app = typer.Typer(
    help="Evolve a readable judge of image edits from about 100 human preferences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="editharness")
    except (EditHarnessError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput) else 1)
