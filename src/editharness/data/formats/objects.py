"""JSON and JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from editharness.data.formats import label_studio
from editharness.data.formats.text import (
    MAX_WHOLE_FILE_BYTES,
    NOT_UNICODE,
    UNDECODED,
    check_size,
    lines_of,
    open_text,
)
from editharness.data.tables import Row, record_row, record_rows
from editharness.errors import BadInput


def json_lines_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(lines_of(path), 1):
        if line.strip():
            try:
                row = record_row(_parsed(line.strip()), f"{path}, row {number}")
            except ValueError as error:
                cause = str(error).replace("at line 1 column", "at column")
                row = Row(f"{path}, row {number}", {}, f"it is not valid JSON: {cause}")
            yield row


def json_rows(path: Path) -> Iterator[Row]:
    """A list of rows, an object around one such list, rows by id, or a single row."""
    with open_text(path) as file:
        head = file.read(2**20)
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", head):
        return json_lines_rows(path)  # Data frames and `datasets` write JSON Lines under this suffix.
    document = read_json(path)
    if isinstance(document, dict) and not label_studio.is_task(document):
        lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if all(isinstance(value, dict) for value in document.values()):
            document = [{"id": key} | value for key, value in document.items()]
        elif len(lists) == 1 and "candidates" not in document:
            document = lists[0]
    return record_rows(document if isinstance(document, list) else [document], str(path))


def read_json(path: Path) -> Any:
    check_size(path, path.stat().st_size)
    try:
        return _parsed("".join(lines_of(path, MAX_WHOLE_FILE_BYTES)))
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from error


def _parsed(text: str) -> Any:
    if not text.isascii() and UNDECODED.search(text):
        raise ValueError(NOT_UNICODE)
    # Files that were joined end to end keep a byte-order mark at each seam.
    return from_json(text.lstrip("\ufeff"))
