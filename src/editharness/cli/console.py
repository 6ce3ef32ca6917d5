"""Results on standard output, progress on standard error."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from editharness.events import Event, Listener, Note

# Markup is off, so that users' text and models' replies stay text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_SECONDS_BETWEEN_LINES = 30


def plain(text: str) -> str:
    """Text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def say(text: str = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def complain(text: str) -> None:
    note(f"Error: {text}", "red")


def fail(text: str) -> NoReturn:
    """End a command whose results are printed, but fall short."""
    complain(text)
    raise typer.Exit(1)


def table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def print_table(grid: Table) -> None:
    """After a blank line."""
    say()
    out.print(grid)


@contextmanager
def progress() -> Iterator[Listener]:
    """A listener that draws a bar with the time remaining for each stage; in a log, a line now and then."""
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    display = bars.Progress(
        *columns,
        bars.TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,
        disable=not err.is_terminal,
    )
    stages: dict[str, bars.TaskID] = {}
    last_line = time.monotonic()

    def listen(event: Event) -> None:
        nonlocal last_line
        if isinstance(event, Note):
            note(event.text)
            return
        if event.stage not in stages:
            stages[event.stage] = display.add_task(plain(event.stage), completed=event.done)
        display.update(stages[event.stage], completed=event.done, total=event.total)
        if event.done == event.total:
            display.remove_task(stages.pop(event.stage))
        elif not err.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            left = next(task.time_remaining for task in display.tasks if task.id == stages[event.stage])
            total = f" of {event.total}" if event.total else ""
            note(f"{event.stage}: {event.done}{total}" + (f", {left:.0f} s left" if left else ""))

    with display:
        yield listen
