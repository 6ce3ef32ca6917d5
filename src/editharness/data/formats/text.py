"""Text files, line by line and within limits."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from editharness.errors import BadInput

MAX_ROW_CHARACTERS = 256 * 2**20
MAX_WHOLE_FILE_BYTES = 2**30
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UNICODE = "the text is not UTF-8; save the file as UTF-8"


def open_text(path: Path) -> TextIO:
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")


def check_size(path: Path, size: int) -> None:
    if size > MAX_WHOLE_FILE_BYTES:
        raise BadInput(f"{path} holds more than 1 GiB; use JSON Lines, CSV or Parquet, which are streamed")


def lines_of(path: Path, limit: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    with open_text(path) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise BadInput(f"{path}, row {number}: it is longer than {limit >> 20} MiB")
                yield line
        except UnicodeError as error:
            raise BadInput(f"{path}: {NOT_UNICODE}") from error
