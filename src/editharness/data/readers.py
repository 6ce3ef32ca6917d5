"""Tasks and demos from data in any form: the one reader behind every command."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from editharness.data.columns import ColumnsLike, listed
from editharness.data.locating import Data, DataLike, locate
from editharness.data.merging import Numbered, finish, merge, merged_columns, repeat_key, rows_by_task
from editharness.data.roles import Roles, Unclear
from editharness.data.rows import ParsedRow, RowReader
from editharness.data.stamps import check_stamp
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
    return map(_finished, _parsed_rows(locate(data, columns), labels))


def read_tasks(data: DataLike, columns: ColumnsLike = None, *, labels: bool = True) -> list[Task]:
    """Every task, or an error that names the wrong rows. Raters' rows for one task become one demo."""
    rows = [row for _, row in sorted(whole_tasks(locate(data, columns), labels), key=itemgetter(0))]
    if causes := [row.cause for row in rows if isinstance(row, BadRow)]:
        raise BadInput.listing(causes)
    return [row for row in rows if isinstance(row, Task)]


def whole_tasks(data: Data, labels: bool) -> Iterator[tuple[int, Task | BadRow]]:
    """Each task with its place. Those that another rater's row could add to are held, and come last."""
    repeats: dict[Hashable, tuple[int, list[ParsedRow]]] = {}
    for index, parsed in enumerate(_parsed_rows(data, labels)):
        if isinstance(parsed, BadRow) or not labels:
            yield index, _finished(parsed)
        elif replaced := check_stamp(parsed.task, data.table.base):
            yield index, BadRow(parsed.task.id, "\n".join(replaced))
        elif not data.benchmark and (key := repeat_key(parsed)):
            repeats.setdefault(key, (index, []))[1].append(parsed)
        else:
            yield index, _finished(parsed)
    for index, parsed_rows in repeats.values():
        yield index, _finished(merge(parsed_rows))


def read_demos(data: DataLike, columns: ColumnsLike = None) -> list[Demo]:
    """Every demo, or an error that names the wrong rows and those without scores."""
    return as_demos(read_tasks(data, columns))


def describe(data: Data, labels: bool = True) -> str:
    """How the data is read, on one line."""
    roles, unused = roles_in(data, labels)
    stated = [role if names == (role,) else f"{role}={','.join(names)}" for role, names in roles.items()]
    if labels and data.columns.judge_labels:
        stated.append("the judge's scores as labels")
    rest = f" Not used: {listed(unused)}." if unused else ""
    return f"Reading {data.table.name}: {'; '.join(stated) or 'no row can be read'}.{rest}"


def roles_in(data: Data, labels: bool = True) -> tuple[Roles, list[str]]:
    """The columns of each role in the first task's row, and the columns that have none."""
    first = data.survey.first
    roles = {role: names for role, names in RowReader(data, labels).roles(first).items() if names}
    if "chosen" in roles:
        del roles["candidates"]
    used = {name for names in roles.values() for name in names}
    return roles, [name for name in first.own_cells if name not in used]


def as_demos(tasks: Sequence[Task]) -> list[Demo]:
    demos = [task for task in tasks if isinstance(task, Demo)]
    if not tasks:
        raise BadInput("every task was skipped, so there are no labels")
    if not demos:
        raise BadInput(
            f"{tasks[0].label}: it has no scores, nor has any other row. Name their column with "
            f"--column scores=NAME or --column winner=NAME (other columns: {listed(tasks[0].columns)})"
        )
    if causes := [f"{task.label}: it has no scores" for task in tasks if not isinstance(task, Demo)]:
        raise BadInput.listing(causes)
    return demos


def _parsed_rows(data: Data, labels: bool) -> Iterator[ParsedRow | BadRow]:
    reader = RowReader(data, labels)
    wanted = (row for row in data.rows() if not (labels and row.skipped))
    for rows in rows_by_task(wanted, reader.long_key):
        yield _read(rows, reader)


def _read(rows: Sequence[Numbered], reader: RowReader) -> ParsedRow | BadRow:
    number, head = rows[0]
    culprit = head
    try:
        parsed_rows = []
        for _, culprit in rows:
            parsed_rows.append(reader.read(culprit, number))
        culprit = head
        return merge(parsed_rows)
    except Unclear:
        raise
    except BadInput as error:
        columns = merged_columns([(index, row.own_cells) for index, (_, row) in enumerate(rows)])
        return BadRow(reader.id(head) or str(number), f"{culprit.origin}: {error}", columns)


def _finished(parsed: ParsedRow | BadRow) -> Task | BadRow:
    if isinstance(parsed, BadRow):
        return parsed
    try:
        return finish(parsed)
    except BadInput as error:
        return BadRow(parsed.task.id, f"{parsed.task.origin}: {error}", parsed.task.columns)
