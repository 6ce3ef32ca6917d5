"""What every kind of data is read as: rows of named cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    """The cells of one row by column, or the `fault` that kept it from being read."""

    origin: str
    cells: Mapping[str, Any]
    fault: str = ""
    derived: Sequence[str] = ()
    """The cells that `--column` made from others, which are not the input's own."""
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns whose roles the layout states."""
    ordered: bool = True
    """The candidates' order is the user's, so that a label may name one by its place."""
    skipped: bool = False
    """People were shown the task, and chose not to label it."""

    @property
    def own_cells(self) -> dict[str, Any]:
        """The cells as the input has them."""
        return {name: cell for name, cell in self.cells.items() if name not in self.derived}

    def under(self, columns: Iterable[str]) -> list[Any]:
        return [self.cells.get(name) for name in columns]


@dataclass(frozen=True)
class Table:
    """Rows that can be read any number of times."""

    name: str
    rows: Callable[[], Iterator[Row]]
    base: Path = Path()
    """What the paths in it are relative to."""
    files: tuple[Path, ...] = ()
    within: Path | None = None
    """The folder that its paths may not leave, when it is not the user's own."""
    schema: Callable[[], Any] | None = None
    """Gives its Arrow schema, when it states one."""


def record_rows(records: Iterable[Any], name: str) -> Iterator[Row]:
    return (record_row(record, f"{name}, row {number}") for number, record in enumerate(records, 1))


def record_row(record: Any, origin: str) -> Row:
    if not isinstance(record, Mapping):
        return Row(origin, {}, f"a row must be an object with named fields, not {type(record).__name__}")
    return Row(origin, {str(name).strip(): cell for name, cell in record.items()})
