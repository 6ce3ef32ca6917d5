"""The argument and option of every command that reads data."""

from typing import Annotated

import typer

DATA_HELP = (
    "A file (JSON Lines, JSON, CSV, TSV, Excel, Parquet), a folder, hf:OWNER/NAME, or a benchmark's name."
)

DataArgument = Annotated[str, typer.Argument(help=DATA_HELP, metavar="DATA", show_default=False)]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Which column plays a role, such as instruction=request or candidates=old,new. Repeatable.",
    ),
]
