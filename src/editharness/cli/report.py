"""`editharness report`."""

from pathlib import Path
from typing import Annotated

import typer
from rich import filesize

from editharness.cli.console import progress, say
from editharness.cli.summary import ByOption
from editharness.errors import BadInput


def command(
    subject: Annotated[
        Path,
        typer.Argument(
            help="A run's folder, or a file that `score --data` wrote.",
            metavar="RUN|SCORES.jsonl",
            show_default=False,
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="RUN/report.html or SCORES.html by default.", metavar="PAGE.html")
    ] = None,
    max_size: Annotated[
        int, typer.Option(help="A gallery's images shrink to fit in this.", metavar="MB", min=1, max=500)
    ] = 100,
    by: ByOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace whatever is at --out.")] = False,
) -> None:
    """Write one HTML file that works offline: the report of a run, or a gallery of scores."""
    from editharness.web.pages import is_own_page

    if not subject.exists():
        raise BadInput(f"there is no run or file of scores at {subject}")
    if out and (out.suffix.lower() != ".html" or out.is_dir()):
        raise BadInput(f"--out must name a file that ends in .html, not {out}")
    if by and subject.is_dir():
        raise BadInput("--by goes with a file of scores, not with a run")
    out = out or (subject / "report.html" if subject.is_dir() else subject.with_suffix(".html"))
    title = subject.resolve().name if subject.is_dir() else subject.name
    if out.exists() and not overwrite and not is_own_page(out, title):
        raise BadInput(
            f"{out} is not an untouched page about {subject}: choose another --out, or add --overwrite"
        )
    if subject.is_dir():
        from editharness.evolution import Run
        from editharness.web.report import write_run_report

        page = write_run_report(Run(subject), out)
    else:
        from editharness.web.gallery import write_gallery

        with progress() as listener:
            page = write_gallery(subject, out, by=by or (), megabytes=max_size, listener=listener)
    say(f"Wrote {page} ({filesize.decimal(page.stat().st_size)}). Open it in a browser.")
