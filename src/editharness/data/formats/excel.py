"""Excel workbooks."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.parsers import expat

from editharness.data.formats.headers import ROWS_ABOVE_HEADER, SPANNED, Likeness, as_header, under_header
from editharness.data.formats.text import check_size
from editharness.data.tables import Row
from editharness.errors import BadInput


def excel_rows(path: Path, likeness: Likeness, wanted: str) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        try:
            sheet = _sheet(book.worksheets, path, likeness, wanted)
            name = f"{path}#{sheet.title}" if len(book.worksheets) > 1 else str(path)
            yield from under_header(_unmerged(sheet), name, likeness)
        finally:
            book.close()
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError, OSError, expat.ExpatError) as error:
        raise BadInput(f"cannot read {path} as an Excel workbook: {error}") from error


def _sheet(sheets: Sequence[Any], path: Path, likeness: Likeness, wanted: str) -> Any:
    def fit(sheet: Any) -> int:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        rows = sheet.iter_rows(max_row=ROWS_ABOVE_HEADER, values_only=True)
        return max((likeness(as_header(row)) for row in rows), default=0)

    offered = [s for s in sheets if (s.title == wanted if wanted else s.sheet_state == "visible")]
    fitting = [sheet for sheet in offered if fit(sheet) >= 3] or sorted(offered, key=fit, reverse=True)[:1]
    if len(fitting) != 1:
        titles = ", ".join(sheet.title for sheet in fitting or sheets)
        raise BadInput(f"choose a sheet of {path} by writing {path}#SHEET. It has: {titles}")
    return fitting[0]


def _unmerged(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """A merged cell gives its value to each row that it covers, and is `SPANNED` in its other columns."""
    starting = _merged_ranges(sheet)
    covering: list[tuple[Any, Any]] = []
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = list(values)
        covering = [(span, value) for span, value in covering if span.max_row >= number]
        for span in starting.get(number, ()):
            covering.append((span, cells[span.min_col - 1] if span.min_col <= len(cells) else None))
        for span, value in covering:
            cells += [None] * (span.max_col - len(cells))
            cells[span.min_col - 1 : span.max_col] = [value] + [SPANNED] * (span.max_col - span.min_col)
        yield number, cells


def _merged_ranges(sheet: Any) -> dict[int, list[Any]]:
    """By their first row. openpyxl lists them only for a sheet that it holds whole in memory."""
    from openpyxl.worksheet.cell_range import CellRange

    ranges: dict[int, list[Any]] = {}

    def element(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            span = CellRange(attributes["ref"])
            ranges.setdefault(span.min_row, []).append(span)

    parser = expat.ParserCreate()
    parser.StartElementHandler = element
    with sheet._get_source() as source:
        parser.ParseFile(source)
    return ranges
