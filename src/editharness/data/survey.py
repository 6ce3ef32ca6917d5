"""A first look at a table: what its columns hold, and whether it can be read at all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from editharness.data import cells
from editharness.data.columns import Columns, listed
from editharness.data.roles import REQUIRED_ROLES, Contents, Roles
from editharness.data.tables import Row
from editharness.errors import BadInput

_ROWS_SAMPLED = 100


@dataclass(frozen=True)
class Survey:
    contents: Contents
    first: Row
    """The first row that has a task's columns, without its values."""


def survey(rows: Iterator[Row], columns: Columns, name: str) -> Survey:
    """What is wrong with a whole table is said once, not for each of its rows."""
    contents: Contents = frozenset()
    head = []
    for row in islice(rows, _ROWS_SAMPLED):
        contents |= cells.contents(row.cells)
        head.append(_emptied(row))
    if not head:
        raise BadInput(f"{name} holds no tasks")
    unseen = columns.named
    first: Row | None = None
    first_fault = first_header = ""
    for row in (row for row in chain(head, rows) if not row.fault):
        unseen -= row.cells.keys()
        held = contents | cells.contents(row.cells)
        try:
            cause = missing_role(columns.over(row.roles).assign(list(row.cells), held, labels=False), row)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from error
        first = first or (None if cause else _emptied(row))
        if not first_header:
            first_header, first_fault = listed(row.cells), cause
        if first and not unseen:
            return Survey(contents, first)
    if first_header and unseen:
        raise BadInput(f"{name} has no column {min(unseen)!r} (found: {first_header})")
    if first_fault:
        raise BadInput(f"{name}: {first_fault}")
    return Survey(contents, Row(name, {}))


def missing_role(roles: Roles, row: Row) -> str:
    """Why a row with these roles is no task, if it is not."""
    for role in REQUIRED_ROLES:
        if not roles[role]:
            return (
                f"no column holds the {role}; name it with --column {role}=NAME (found: {listed(row.cells)})"
            )
    return ""


def _emptied(row: Row) -> Row:
    return replace(row, cells=dict.fromkeys(row.cells))
