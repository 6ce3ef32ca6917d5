"""From what a user calls their data to its rows."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from editharness.data.columns import Columns, ColumnsLike
from editharness.data.fields import with_fields
from editharness.data.folders import instructions_in, open_folder
from editharness.data.formats import open_file
from editharness.data.hub import PUBLISHED, Published, dataset_rows, open_copy, open_hub
from editharness.data.tables import Row, Table, record_rows
from editharness.errors import BadInput

# A file, a folder, `hf:OWNER/NAME`, a benchmark's name, a `datasets.Dataset`, or dictionaries.
DataLike: TypeAlias = "Data | str | os.PathLike[str] | Iterable[Mapping[str, Any]]"

_PARTS = re.compile(r"(?P<name>.+?)(?:#(?P<config>[^#@/]+))?(?:@(?P<split>[^#@/]+))?", re.DOTALL)


@dataclass(frozen=True)
class Data:
    """A table that has been found, and how to read its columns."""

    table: Table
    columns: Columns
    benchmark: str | None = None

    def rows(self) -> Iterator[Row]:
        named = sorted(self.columns.named)
        return (with_fields(row, named) for row in self.table.rows())

    @property
    def published(self) -> Published | None:
        return PUBLISHED[self.benchmark] if self.benchmark else None


def locate(data: DataLike, columns: ColumnsLike = None) -> Data:
    """Find the data, downloading it if need be. No row is read yet."""
    if isinstance(data, Data):
        return data
    given = Columns.of(columns)
    if not isinstance(data, str | os.PathLike):
        if hasattr(data, "with_format"):
            return Data(Table("the data set", lambda: dataset_rows(data, "the data set")), given)
        records = list(data)
        return Data(Table("the rows", lambda: record_rows(records, "the rows"), uniform=False), given)
    name, _, copy = os.fspath(data).partition(":")
    if isinstance(data, str) and name in PUBLISHED:
        return _published(name, copy, given)
    return Data(_table(os.fspath(data), given), given)


def _published(name: str, copy: str, given: Columns) -> Data:
    known = PUBLISHED[name]
    columns = replace(given, roles=known.columns.roles | given.roles)
    # A folder of that name in the working directory is the copy that `hf download --local-dir` made.
    if copy or Path(name).is_dir():
        table = _table(copy or name, columns, known.config, known.split)
    else:
        table = open_hub(known.hub_id, known.config, known.split)
    return Data(table, columns, name)


def _table(spelled: str, columns: Columns, config: str = "", split: str = "") -> Table:
    if not os.path.lexists(spelled) and (parts := _PARTS.fullmatch(spelled)):
        if spelled.startswith("hf:"):
            return open_hub(parts["name"][3:], parts["config"] or config, parts["split"] or split)
        if os.path.lexists(parts["name"]):
            spelled, config, split = parts["name"], parts["config"] or config, parts["split"] or split
    path = Path(spelled).expanduser()
    if not spelled or not (os.path.lexists(path) or path.suffix):
        raise BadInput(
            f"there is no file or folder {spelled!r}. A hub data set is written hf:OWNER/NAME, and the "
            f"names known are {', '.join(PUBLISHED)}"
        )
    if not path.is_dir():
        return open_file(path, columns.likeness, sheet=config)
    if instructions := instructions_in(path):
        return open_folder(path, instructions, columns)
    markers = ("*.parquet", "*.arrow", "metadata.*", "README.md")
    if not any(next(path.rglob(marker), None) for marker in markers):
        raise BadInput(
            f"{path} holds neither a downloaded data set nor a file of instructions (such as "
            "instructions.csv, beside sources/ and a folder for each editor). To read one file, name it"
        )
    return open_copy(path, config, split)
