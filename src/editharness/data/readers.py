"""Tasks and demos from data in any form: the one reader behind every command."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from editharness.data.columns import ColumnsLike, listed
from editharness.data.locating import Data, DataLike, locate
from editharness.data.merging import Numbered, finish, merge, repeat_key, rows_by_task
from editharness.data.rows import Reading, RowReader
from editharness.data.stamps import check_stamp
from editharness.data.tables import Row
from editharness.data.tasks import Demo, Task
from editharness.errors import BadInput


@dataclass(frozen=True)
class BadRow:
    """A row that is not a task. `cause` names the file and the row."""

    id: str
    cause: str
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Its cells, as far as they could be read."""


def stream_tasks(
    data: DataLike, columns: ColumnsLike = None, *, labels: bool = True
) -> Iterator[Task | BadRow]:
    """Each task in order, in constant memory: a `Demo` when it has scores, and a `BadRow` when it is wrong.

    Without `labels`, people's verdicts are not read, and stay among the task's other columns.
    """
    return map(_finished, _readings(locate(data, columns), labels))


def read_tasks(data: DataLike, columns: ColumnsLike = None, *, labels: bool = True) -> list[Task]:
    """Every task, or an error that names the wrong rows. Raters' rows for one task become one demo."""
    found = locate(data, columns)
    causes = []
    repeats: dict[Hashable, list[Reading]] = {}
    for index, reading in enumerate(_readings(found, labels)):
        if isinstance(reading, BadRow):
            causes.append(reading.cause)
        else:
            causes += check_stamp(reading.task, found.table.base) if labels else []
            key = repeat_key(reading) if labels and not found.benchmark else None
            repeats.setdefault(key or index, []).append(reading)
    rows = [_finished(merge(readings)) for readings in repeats.values()]
    if causes := causes + [row.cause for row in rows if isinstance(row, BadRow)]:
        raise BadInput.listing(causes)
    return [row for row in rows if isinstance(row, Task)]


def read_demos(data: DataLike, columns: ColumnsLike = None) -> list[Demo]:
    """Every demo, or an error that names the wrong rows and those without scores."""
    return as_demos(read_tasks(data, columns))


def as_demos(tasks: Sequence[Task]) -> list[Demo]:
    demos = [task for task in tasks if isinstance(task, Demo)]
    if not demos:
        raise BadInput(
            f"{tasks[0].label}: it has no scores, nor has any other row. Name their column with "
            f"--column scores=NAME or --column winner=NAME (other columns: {listed(tasks[0].columns)})"
        )
    if causes := [f"{task.label}: it has no scores" for task in tasks if not isinstance(task, Demo)]:
        raise BadInput.listing(causes)
    return demos


def _readings(data: Data, labels: bool) -> Iterator[Reading | BadRow]:
    reader = RowReader(data, labels)
    for rows in rows_by_task(_checked_rows(data, reader), reader.long_key):
        yield _read(rows, reader)


def _read(rows: Sequence[Numbered], reader: RowReader) -> Reading | BadRow:
    (first, head), culprit = rows[0], rows[0][1]
    try:
        readings = []
        for _, culprit in rows:
            readings.append(reader.read(culprit, first))
        culprit = head
        return merge(readings)
    except BadInput as error:
        return BadRow(reader.id(head) or str(first), f"{culprit.origin}: {error}", culprit.cells)


def _finished(reading: Reading | BadRow) -> Task | BadRow:
    if isinstance(reading, BadRow):
        return reading
    try:
        return finish(reading)
    except BadInput as error:
        return BadRow(reading.task.id, f"{reading.task.origin}: {error}", reading.task.columns)


def _checked_rows(data: Data, reader: RowReader) -> Iterator[Row]:
    """What is wrong with a whole table is said once, not for each of its rows."""
    table, unseen, last = data.table, data.columns.named, None
    for row in data.rows():
        if unseen:
            unseen -= row.cells.keys()
        if last is None and table.uniform:
            _check_named(unseen, row, table.name)
            try:
                reader.roles(row)
            except BadInput as error:
                raise BadInput(f"{table.name}: {error}") from error
        yield (last := row)
    if last is None:
        raise BadInput(f"{table.name} holds no tasks")
    _check_named(unseen, last, table.name)


def _check_named(unseen: set[str], row: Row, name: str) -> None:
    if unseen:
        raise BadInput(f"{name} has no column {min(unseen)!r} (found: {listed(row.cells)})")
