"""The argument and option of every command that reads data."""

from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import note

if TYPE_CHECKING:
    from editharness.data import Data

DATA_HELP = (
    "A file (JSON Lines, JSON, CSV, TSV, Excel, Parquet), a folder, hf:OWNER/NAME, or a benchmark's name."
)

DataArgument = Annotated[str, typer.Argument(help=DATA_HELP, metavar="DATA", show_default=False)]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Which column plays a role, such as instruction=request, candidates=old,new or "
        "scores=aspects.quality; root=FOLDER says where the images are. Repeatable.",
    ),
]


def open_data(data: str, column: list[str] | None, *, labels: bool = True) -> "Data":
    """Find the data, and say how it is read."""
    from editharness.data import describe, locate

    found = locate(data, column)
    note(describe(found, labels), "dim")
    return found
