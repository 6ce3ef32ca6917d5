"""`editharness label`."""

import os
import shlex
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import progress, say
from editharness.cli.data_options import ColumnOption, DataArgument, open_data
from editharness.cli.options import LibraryOption, ModelOptions, with_models
from editharness.support.threads import in_background

if TYPE_CHECKING:
    from editharness.web.labelling.label_queue import LabelQueue

_TEST_SHARE = 0.2


@with_models
def command(
    data: DataArgument,
    *,
    out: Annotated[Path, typer.Option(help="A .jsonl file. Labelling there resumes.", metavar="DEMOS")],
    test_share: Annotated[
        float | None,
        typer.Option(
            help=f"The share of sources set aside in DEMOS.test.jsonl: {_TEST_SHARE} with --library, else 0.",
            metavar="SHARE",
            min=0,
            max=0.9,
        ),
    ] = None,
    port: Annotated[int, typer.Option(help="On 127.0.0.1. 0 picks a free one.", min=0, max=65535)] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    seed: Annotated[int, typer.Option(help="Shuffles the tasks and draws the test set.", min=0)] = 0,
    column: ColumnOption = None,
    library: LibraryOption = None,
    models: ModelOptions,
) -> None:
    """Rank edits in your browser to make demos. With --library, those it is least sure of come first."""
    from editharness.data import read_tasks
    from editharness.support.sockets import listen, url_of
    from editharness.web.labelling.app import LOOPBACK, server_for
    from editharness.web.labelling.label_queue import LabelQueue
    from editharness.web.labelling.screens import make_screens
    from editharness.web.labelling.storage import lock_output

    found = open_data(data, column, labels=False)
    harness = models.harness(library) if library else None
    if harness:
        harness.check()
    if test_share is None:
        test_share = _TEST_SHARE if harness else 0
    with listen(LOOPBACK, port) as listening, lock_output(out, found.table.files):
        with progress() as listener:
            screens = make_screens(read_tasks(found, labels=False), seed, listener)
        # The bars are gone, and the listener still prints notes.
        queue = LabelQueue(screens, out, test_share=test_share, seed=seed, listener=listener)
        scoring = None
        if harness:
            scoring = in_background(partial(queue.certainties.score, harness, queue.to_score(), listener))
        url = f"{url_of(LOOPBACK, listening)}/"
        say(f"{queue.labelled:,} of {queue.total:,} labelled. Label at {url} and stop with Ctrl-C.")
        if browser:
            _open_in_browser(url)
        with suppress(KeyboardInterrupt):
            server_for(queue).run([listening])
    _print_summary(queue)
    if scoring and not scoring.done():
        # Every label is on disk. An ordinary exit would wait for a judge's server, or abort inside torch.
        sys.stdout.flush()
        os._exit(0)
    if scoring:
        scoring.result()


def _open_in_browser(url: str) -> None:
    import webbrowser

    # Without a desktop, this would start a text browser in the terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        in_background(partial(webbrowser.open, url))


def _print_summary(queue: "LabelQueue") -> None:
    say(f"\n{queue.labelled:,} of {queue.total:,} labelled. Run the same command again to go on.")
    for name, file in (("Demos", queue.demos), ("Test tasks", queue.test)):
        if file.demos:
            say(f"{name} in {file.path}: {len(file.demos):,}")
    if queue.demos.demos:
        test = ["--test", str(queue.test.path)] if queue.test.demos else []
        evolve = ["editharness", "evolve", str(queue.demos.path), *test, "--out", "runs/mine"]
        say(f"Next: {shlex.join(evolve)}")
