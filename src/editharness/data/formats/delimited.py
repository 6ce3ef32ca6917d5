"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from editharness.data.cells import NAMES_AN_IMAGE, is_number
from editharness.data.formats.headers import ROWS_ABOVE_HEADER, Likeness, as_header, under_header
from editharness.data.formats.text import MAX_ROW_CHARACTERS, NOT_UNICODE, UNDECODED, lines_of
from editharness.data.names import is_scored
from editharness.data.tables import Row
from editharness.errors import BadInput

_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+@-])")


def delimited_rows(path: Path, likeness: Likeness) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = [line[:100_000] for line in islice(lines_of(path), ROWS_ABOVE_HEADER)]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in head]
        return max(((likeness(as_header(row)), len(row)) for row in rows), default=(0, 0))

    return map(_as_written, under_header(_split(path, max(_DELIMITERS, key=fit)), str(path), likeness))


def guarded(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if cell and _FORMULA.match(cell) else cell


def _as_written(row: Row) -> Row:
    """Only in a file of ours is a leading apostrophe sure to be that guard."""
    if not is_scored(row.cells):
        return row
    return replace(row, cells={_unguarded(name): _unguarded(cell) for name, cell in row.cells.items()})


def _split(path: Path, delimiter: str) -> Iterator[tuple[int, Sequence[str]]]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(lines_of(path), 1):
            if not line.isascii() and UNDECODED.search(line):
                raise BadInput(f"{path}, row {number}: {NOT_UNICODE}")
            taken.append(line)
            yield line

    reader, start = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if '"' in (text := "".join(taken)) and _has_stray_quote(text, cells, delimiter):
                raise csv.Error(
                    "a quotation mark opens a cell and does not close it. Remove the mark, or put the whole "
                    "cell in quotation marks and double those inside it"
                )
            yield start, cells
            start = reader.line_num + 1
            taken.clear()
    except csv.Error as error:
        raise BadInput(f"{path}, row {start}: {error}") from error


def _has_stray_quote(text: str, cells: Sequence[str], delimiter: str) -> bool:
    """Python's reader goes on to the next mark wherever that is, and its strict mode refuses stray spaces."""
    cell = rf' *+(?:"(?:[^"]++|"")*+"[ \xa0]*+|(?!")[^{delimiter}\n]*+)'
    if not re.fullmatch(rf"{cell}(?:[{delimiter}]{cell})*+\n?", text):
        return True
    # Two stray marks close each other, around what are plainly rows.
    spanning = (cell for cell in cells if "\n" in cell and cell.count(delimiter) >= len(cells) - 1 > 0)
    return any(delimiter == "\t" or (NAMES_AN_IMAGE.search(cell) and cell[0] != "[") for cell in spanning)
