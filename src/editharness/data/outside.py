"""Outside scores: a number for each candidate, such as another reward model's, in a column `outside_NAME`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, TypeAlias

from editharness.data import cells
from editharness.data.tasks import Task
from editharness.errors import BadInput

PREFIX = "outside_"
OutsideLike: TypeAlias = Mapping[str, Iterable[SupportsFloat | None]] | None


def outside_columns(outside: OutsideLike) -> dict[str, list[Any]]:
    """The columns of a task that carries these scores."""
    return {PREFIX + name: list(numbers) for name, numbers in (outside or {}).items()}


def outside_scores(task: Task) -> dict[str, list[float | None]]:
    """By name, for each candidate. None where the column gives it no finite number."""
    return {
        name.removeprefix(PREFIX): list(map(_number, _per_candidate(cell, len(task.candidates))))
        for name, cell in task.columns.items()
        if name.startswith(PREFIX)
    }


def columns_for(task: Task, candidates: Sequence[int]) -> dict[str, list[Any]]:
    """The columns that list an outside score for each candidate, cut down to some of them."""
    given = {name: cells.unpacked(cell) for name, cell in task.columns.items() if name.startswith(PREFIX)}
    return {
        name: [cell[index] for index in candidates]
        for name, cell in given.items()
        if isinstance(cell, list) and len(cell) == len(task.candidates)
    }


def _per_candidate(cell: Any, count: int) -> list[Any]:
    cell = cells.unpacked(cell.tolist() if hasattr(cell, "tolist") else cell)
    # Long rows that all give the same number have been merged into that one.
    values = cell if isinstance(cell, list) else [cell] * count
    # A candidate that is in several rows has its number once for each.
    values = [
        value[0] if isinstance(value, list) and len(set(map(str, value))) == 1 else value for value in values
    ]
    return values if len(values) == count else [None] * count


def _number(cell: Any) -> float | None:
    try:
        number = float(cell) if isinstance(cell, SupportsFloat) else cells.number(cell)
    except (BadInput, OverflowError):
        return None
    return number if number is not None and math.isfinite(number) else None
