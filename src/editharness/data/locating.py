"""From what a user calls their data to its rows."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from editharness.data.columns import Columns, ColumnsLike
from editharness.data.fields import with_fields
from editharness.data.folders import instructions_in, open_folder
from editharness.data.formats import open_file
from editharness.data.hub import PUBLISHED, Published, open_copy, open_dataset, open_hub
from editharness.data.survey import Survey, survey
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

    @cached_property
    def survey(self) -> Survey:
        return survey(self.rows(), self.columns, self.table.name)

    @property
    def published(self) -> Published | None:
        return PUBLISHED[self.benchmark] if self.benchmark else None


def locate(data: DataLike, columns: ColumnsLike = None) -> Data:
    """Find the data, downloading it if need be. No row is read yet."""
    if isinstance(data, Data):
        return data
    found = _found(data, Columns.of(columns))
    if root := found.columns.root:
        within = found.table.within and Path(os.path.normpath(root.absolute()))
        return replace(found, table=replace(found.table, base=root, within=within))
    return found


def _found(data: str | os.PathLike[str] | Iterable[Mapping[str, Any]], given: Columns) -> Data:
    if not isinstance(data, str | os.PathLike):
        if hasattr(data, "with_format"):
            return Data(open_dataset(data, "the data set"), given)
        records = list(data)
        return Data(Table("the rows", lambda: record_rows(records, "the rows")), given)
    name, _, copy = os.fspath(data).partition(":")
    if isinstance(data, str) and name in PUBLISHED:
        return _published(name, copy, given)
    return _spelled(os.fspath(data), given)


def _published(name: str, copy: str, given: Columns) -> Data:
    known = PUBLISHED[name]
    columns = given.over(known.columns.roles)
    # A folder of that name in the working directory is the copy that `hf download --local-dir` made.
    if copy or Path(name).is_dir():
        return replace(_spelled(copy or name, columns, known.config, known.split), benchmark=name)
    return Data(open_hub(known.hub_id, known.config, known.split), columns, name)


def _spelled(spelled: str, columns: Columns, config: str = "", split: str = "") -> Data:
    if not os.path.lexists(spelled) and (parts := _PARTS.fullmatch(spelled)):
        name, part = parts["name"], (parts["config"] or config, parts["split"] or split)
        if spelled.startswith("hf:"):
            return Data(open_hub(name.removeprefix("hf:"), *part), columns)
        if os.path.lexists(name):
            spelled = name
            config, split = part
    path = Path(spelled).expanduser()
    if not spelled or not (os.path.lexists(path) or path.suffix):
        raise BadInput(
            f"there is no file or folder {spelled!r}. A hub data set is written hf:OWNER/NAME, and the "
            f"names known are {', '.join(PUBLISHED)}"
        )
    if not path.is_dir():
        return Data(open_file(path, columns.likeness, sheet=config), columns)
    if instructions := instructions_in(path):
        return Data(*open_folder(path, instructions, columns))
    markers = ("*.parquet", "*.arrow", "metadata.*", "README.md")
    if not any(next(path.rglob(marker), None) for marker in markers):
        raise BadInput(
            f"{path} holds neither a downloaded data set nor a file of instructions (such as "
            "instructions.csv, beside sources/ and a folder for each editor). To read one file, name it"
        )
    return Data(open_copy(path, config, split), columns)
