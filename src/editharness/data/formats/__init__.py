"""A file as a table, by its suffix."""

from collections.abc import Callable, Iterator
from pathlib import Path

from editharness.data.formats.arrow import parquet_rows
from editharness.data.formats.objects import json_lines_rows, json_rows
from editharness.data.formats.sheets import Likeness, delimited_rows, excel_rows
from editharness.data.tables import Row, Table
from editharness.errors import BadInput


def open_file(path: Path, likeness: Likeness, sheet: str = "") -> Table:
    readers: dict[str, Callable[[], Iterator[Row]]] = {
        **dict.fromkeys((".jsonl", ".ndjson"), lambda: json_lines_rows(path)),
        ".json": lambda: json_rows(path),
        **dict.fromkeys((".csv", ".tsv", ".txt"), lambda: delimited_rows(path, likeness)),
        **dict.fromkeys((".xlsx", ".xlsm"), lambda: excel_rows(path, likeness, sheet)),
        ".parquet": lambda: parquet_rows(path),
    }
    suffix = path.suffix.lower()
    if not path.is_file():
        raise BadInput(f"cannot read {path}: {'it is not a file' if path.exists() else 'no such file'}")
    if suffix not in readers:
        raise BadInput(f"cannot read {path}: its name must end in one of {', '.join(readers)}")
    return Table(str(path), readers[suffix], path.parent, (path,), uniform="json" not in suffix)
