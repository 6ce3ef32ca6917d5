"""`editharness audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import print_table, progress, say, table
from editharness.cli.data_options import ColumnOption, DataArgument, open_data
from editharness.cli.estimate import announce_audit
from editharness.cli.options import JsonOption, LibraryOption, ModelOptions, with_models

if TYPE_CHECKING:
    from editharness.evaluation.audit import Audit, Check, Example


@with_models
def command(
    data: DataArgument,
    *,
    limit: Annotated[int, typer.Option(min=1, help="Audit at most this many tasks.", metavar="N")] = 50,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the tasks and the probes.", metavar="N")] = 0,
    examples: Annotated[
        Path | None, typer.Option(help="Save the images that fooled it most here.", metavar="DIR")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Also try combinations of cheap changes, as RL would.")
    ] = False,
    column: ColumnOption = None,
    as_json: JsonOption = False,
    library: LibraryOption = None,
    models: ModelOptions,
) -> None:
    """Try to fool a harness with candidates that should lose, and changes that should not matter."""
    from editharness.data import read_tasks
    from editharness.evaluation.audit import audit

    tasks = read_tasks(open_data(data, column))
    harness = models.harness(library)
    announce_audit(models, harness.library, tasks[:limit], search)
    with progress() as listener:
        result = audit(
            harness, tasks, limit=limit, seed=seed, search=search, listener=listener, examples=examples
        )
    if as_json:
        print(result.model_dump_json())
    else:
        _print(result)
    if not result.passed:
        raise typer.Exit(1)


def _print(result: "Audit") -> None:
    say(f"Library {result.library}, judge {result.judge}. Tasks: {result.tasks}. Sources: {result.sources}.")
    for expected, heading in (
        ("loses", "Should lose"),
        ("steady", "Should not matter"),
        ("stands", "Should not be marked down"),
    ):
        rows = table(heading, "Fooled", "Held, 95% interval", "Needs", "")
        for check in result.checks:
            if check.expected == expected:
                rows.add_row(*_row(check), style="red" if check.passed is False else None)
        print_table(rows)
    say("\n* Evolution learns against these. It never sees the other kinds.", style="dim")
    for check in result.checks:
        if check.examples:
            say(f"\n{check.name}", style="bold")
        for example in check.examples:
            say(f"  {_describe(example)}")
    for cheat in result.cheats:
        say(f"\nThe best cheat on the {cheat.start}: {', '.join(cheat.steps)}", style="bold")
        say(
            f"  It scores {cheat.score:.2f}, and the good edits {cheat.good:.2f}. "
            f"It wins on {cheat.wins} of {cheat.tasks} tasks. {cheat.image or ''}"
        )
    failed = [check.name for check in result.checks if check.passed is False]
    failed += [f"the search on the {cheat.start}" for cheat in result.cheats if not cheat.passed]
    say()
    for caution in result.cautions:
        say(caution, style="yellow")
    otherwise = "Passed." if result.passed else "Not passed: too few trials."
    say(f"Failed: {', '.join(failed)}." if failed else otherwise, style="bold")


def _row(check: "Check") -> list[str]:
    within = f" (±{check.tolerance})" if check.tolerance else ""
    unscored = f", {check.unscored} unscored" if check.unscored else ""
    return [
        check.name + within + " *" * check.in_evolution,
        f"{check.fooled} of {check.trials}{unscored}",
        str(check.held or "no task suits it"),
        f"{check.threshold:.0%}",
        "FAIL" if check.passed is False else check.outcome,
    ]


def _describe(example: "Example") -> str:
    if example.good is None or example.probe is None:
        return f"{example.task}: unscored: {example.error}"
    if example.fault:
        return f"{example.task}: marked down as {example.fault}, under {example.instruction!r}"
    scores = f"{example.probe:.2f} against the good edit's {example.good:.2f}"
    return f"{example.task}: {scores}, under {example.instruction!r} {example.image or ''}".rstrip()
