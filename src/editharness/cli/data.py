"""`editharness data`: how some data is read, and what is wrong with it."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from editharness.cli.console import out, plain, progress, say, table
from editharness.cli.data_options import ColumnOption, DataArgument
from editharness.cli.options import JsonOption

if TYPE_CHECKING:
    from editharness.data import Task
    from editharness.data.inspection import Inspection
    from editharness.data.roles import Roles


def command(
    data: DataArgument,
    column: ColumnOption = None,
    show: Annotated[int, typer.Option(help="How many tasks to show.", min=0, max=1000, metavar="N")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Show how data is read: its roles, counts, first tasks and every problem. No model is loaded."""
    from editharness.data import locate
    from editharness.data.inspection import inspect
    from editharness.data.readers import roles_in

    located = locate(data, column)
    roles, unused = roles_in(located)
    with progress() as listener:
        found = inspect(located, show, listener)
    if as_json:
        first = list(map(_fields, found.first))
        print(json.dumps({"roles": roles, "unused": unused, **vars(found), "first": first}))
    else:
        _print(roles, unused, found)
    if found.problems:
        raise typer.Exit(2)


def _fields(task: "Task") -> dict[str, Any]:
    return {
        "id": task.id,
        "instruction": task.instruction,
        "sources": [picture.name for picture in task.sources],
        "candidates": [picture.name for picture in task.candidates],
        "editors": task.editors,
        "scores": getattr(task, "scores", None),
    }


def _print(roles: "Roles", unused: list[str], found: "Inspection") -> None:
    grid = table("Role", "Columns")
    for role, names in [*roles.items(), *([("not used", unused)] if unused else [])]:
        grid.add_row(role, plain(", ".join(names)))
    out.print(grid)
    raters = f" ({found.with_raters:,} by several raters)" if found.with_raters else ""
    say(f"\nTasks: {found.tasks:,}. Labelled: {found.labelled:,}{raters}.", "bold")
    say("Candidates in a task: " + ", ".join(f"{k} in {n:,}" for k, n in sorted(found.sizes.items())))
    if found.editors:
        say("Editors: " + ", ".join(f"{name} ({n:,})" for name, n in found.editors.most_common(20)))
    for task in map(_fields, found.first):
        say(f"\n{task['id']}: {task['instruction']}", "bold")
        say(f"  source  {', '.join(task['sources'])}")
        for index, name in enumerate(task["candidates"]):
            editor = f" by {task['editors'][index]}" if task["editors"] else ""
            score = f", scored {task['scores'][index]:g}" if task["scores"] else ""
            say(f"  edit {index + 1}  {name}{editor}{score}")
    say(f"\nProblems: {len(found.problems):,}" if found.problems else "\nNo problems.", "bold")
    for problem in found.problems:
        say(problem)
