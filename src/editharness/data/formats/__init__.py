"""A file as a table, by its suffix."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from editharness.data.formats.arrow import parquet_rows, parquet_schema
from editharness.data.formats.delimited import delimited_rows
from editharness.data.formats.excel import excel_rows
from editharness.data.formats.headers import Likeness
from editharness.data.formats.label_studio import flattened
from editharness.data.formats.objects import json_lines_rows, json_rows
from editharness.data.tables import Row, Table
from editharness.errors import BadInput


def open_file(path: Path, likeness: Likeness, sheet: str = "") -> Table:
    readers: dict[str, Callable[[], Iterator[Row]]] = {
        **dict.fromkeys((".jsonl", ".ndjson"), lambda: flattened(json_lines_rows(path))),
        ".json": lambda: flattened(json_rows(path)),
        **dict.fromkeys((".csv", ".tsv", ".txt"), lambda: delimited_rows(path, likeness)),
        **dict.fromkeys((".xlsx", ".xlsm"), lambda: excel_rows(path, likeness, sheet)),
        ".parquet": lambda: parquet_rows(path),
    }
    suffix = path.suffix.lower()
    if not path.is_file():
        raise BadInput(f"cannot read {path}: {'it is not a file' if path.exists() else 'no such file'}")
    if suffix not in readers:
        raise BadInput(f"cannot read {path}: its name must end in one of {', '.join(readers)}")
    schema = partial(parquet_schema, [path]) if suffix == ".parquet" else None
    return Table(str(path), readers[suffix], path.parent, (path,), schema=schema)
