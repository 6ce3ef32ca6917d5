"""`editharness summary`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import plain, print_table, progress, say, table
from editharness.cli.options import JsonOption

if TYPE_CHECKING:
    from editharness.evaluation.head_to_head import HeadToHead
    from editharness.evaluation.summary import GroupSummary

ByOption = Annotated[
    list[str] | None,
    typer.Option(help="Also summarise the edits of each value of this column. Repeatable.", metavar="COLUMN"),
]


def command(
    scores: Annotated[
        Path, typer.Argument(help="A file that `score --data` wrote.", metavar="SCORES", show_default=False)
    ],
    by: ByOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how good the edits in a file of scores are, what goes wrong, and which editor is better."""
    from editharness.evaluation.scored import FAULT_POINTS
    from editharness.evaluation.summary import summarise

    with progress() as listener:
        summary = summarise(scores, by or (), listener=listener)
    if as_json:
        print(summary.model_dump_json())
        return
    overall = summary.overall
    say(f"Tasks: {summary.tasks:,}. Edits: {overall.edits:,}. Sources: {overall.sources:,}.")
    for caution in summary.cautions:
        say(caution, "yellow")
    for column, groups in [("Edits", [overall]), *summary.by.items()]:
        _print_groups(column, groups)
    for comparison in summary.comparisons:
        _print_comparison(comparison)
    say(
        "\nScores run from 1 to 5, and their spread is the standard deviation. Brackets hold 95% intervals, "
        f"by source. A fault is a finding that takes at least {FAULT_POINTS} points from an edit.",
        "dim",
    )


def _print_groups(column: str, groups: Sequence["GroupSummary"]) -> None:
    grid = table(plain(column), "Count", "Mean score", "Spread", "Unscored")
    grid.columns[0].overflow = "fold"  # Checkpoints' names often differ only at the end.
    for group in groups:
        spread = "" if group.spread is None else f"{group.spread:.2f}"
        unscored = f"{group.unscored:,}, or {group.unscored_share}" if group.unscored else "0"
        grid.add_row(plain(group.name), f"{group.edits:,}", str(group.mean or ""), spread, unscored)
    print_table(grid)
    _print_aspects(column, groups)
    for group in groups:
        if group.faults:
            say(f"\nCommonest faults ({group.name}):")
        for fault in group.faults:
            say(f"  {fault.share} lose points, {fault.points:.2f} on average, on: {fault.name}")


def _print_aspects(column: str, groups: Sequence["GroupSummary"]) -> None:
    if names := list(dict.fromkeys(name for group in groups for name in group.aspects)):
        grid = table(plain(column), *map(str.capitalize, names))
        grid.columns[0].overflow = "fold"
        for group in groups:
            grid.add_row(plain(group.name), *(str(group.aspects.get(name, "")) for name in names))
        print_table(grid)


def _print_comparison(comparison: "HeadToHead") -> None:
    say(f"\n{comparison.verdict}", "bold")
    figures = f"  Gap in score: {comparison.gap}. Shared tasks: {comparison.shared_tasks:,}."
    say(figures + (f" {comparison.first} wins {comparison.win_rate}." if comparison.win_rate else ""))
