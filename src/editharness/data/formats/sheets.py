"""CSV, TSV and Excel, whose header has to be found."""

import csv
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from editharness.data.cells import is_blank
from editharness.data.formats.text import (
    MAX_ROW_CHARACTERS,
    NOT_UNICODE,
    UNDECODED,
    check_size,
    lines_of,
)
from editharness.data.tables import Row
from editharness.errors import BadInput

_ROWS_ABOVE_HEADER = 30
_DELIMITERS = ",;\t|"

# How much a row's cells look like a header.
Likeness: TypeAlias = Callable[[Sequence[str]], int]


def delimited_rows(path: Path, likeness: Likeness) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = [line[:100_000] for line in islice(lines_of(path), _ROWS_ABOVE_HEADER)]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in head]
        return max(((likeness(_header(row)), len(row)) for row in rows), default=(0, 0))

    return _under_header(_split(path, max(_DELIMITERS, key=fit)), str(path), likeness)


def _split(path: Path, delimiter: str) -> Iterator[tuple[int, Sequence[Any]]]:
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for number, line in enumerate(lines_of(path), 1):
            if not line.isascii() and UNDECODED.search(line):
                raise BadInput(f"{path}, row {number}: {NOT_UNICODE}")
            yield line
        ended = True

    reader, start = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if ended:
                raise csv.Error("a quotation mark is never closed")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}, row {start}: {error}") from error


def excel_rows(path: Path, likeness: Likeness, wanted: str) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        try:
            sheet = _sheet(book.worksheets, path, likeness, wanted)
            name = f"{path}#{sheet.title}" if book.worksheets[1:] else str(path)
            yield from _under_header(enumerate(sheet.iter_rows(values_only=True), 1), name, likeness)
        finally:
            book.close()
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError, OSError) as error:
        raise BadInput(f"cannot read {path} as an Excel workbook: {error}") from error


def _sheet(sheets: Sequence[Any], path: Path, likeness: Likeness, wanted: str) -> Any:
    def fit(sheet: Any) -> int:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        rows = sheet.iter_rows(max_row=_ROWS_ABOVE_HEADER, values_only=True)
        return max((likeness(_header(row)) for row in rows), default=0)

    offered = [s for s in sheets if (s.title == wanted if wanted else s.sheet_state == "visible")]
    fitting = [sheet for sheet in offered if fit(sheet) >= 3] or sorted(offered, key=fit, reverse=True)[:1]
    if len(fitting) != 1:
        titles = ", ".join(sheet.title for sheet in fitting or sheets)
        raise BadInput(f"choose a sheet of {path} by writing {path}#SHEET. It has: {titles}")
    return fitting[0]


def _header(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip().lstrip("\ufeff") for cell in cells]


def _under_header(lines: Iterable[tuple[int, Sequence[Any]]], name: str, likeness: Likeness) -> Iterator[Row]:
    """Skip the titles above the header, blank rows, and repeats of the header."""
    filled = ((number, cells) for number, cells in lines if not all(map(is_blank, cells)))
    if not (head := list(islice(filled, _ROWS_ABOVE_HEADER))):
        return
    top = max(range(len(head)), key=lambda index: likeness(_header(head[index][1])))
    header = _header(head[top][1])
    if twice := [column for column, count in Counter(header).items() if column and count > 1]:
        raise BadInput(f"{name}, row {head[top][0]}: two columns are called {twice[0]!r}")
    for number, raw in chain(head[top + 1 :], filled):
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in raw]
        if cells == header:
            continue
        padded = chain(cells, [None] * (len(header) - len(cells)))
        named = {column: cell for column, cell in zip(header, padded, strict=False) if column}
        spills = not all(map(is_blank, cells[len(header) :]))
        fault = f"it has {len(cells)} cells under {len(header)} columns; quote text that holds the separator"
        yield Row(f"{name}, row {number}", named, fault if spills else "")
