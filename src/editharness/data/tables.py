"""Rows from JSON Lines, JSON, CSV, TSV, Excel and Parquet, one at a time."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from pydantic_core import from_json

from editharness.data.cells import is_blank
from editharness.errors import BadInput

MAX_ROW_CHARACTERS = 256 * 2**20
MAX_WHOLE_FILE_BYTES = 2**30
_ROWS_ABOVE_HEADER = 30
_DELIMITERS = ",;\t|"
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UNICODE = "the text is not UTF-8; save the file as UTF-8"

# How much a row's cells look like a header.
Likeness: TypeAlias = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Row:
    """The cells of one row by column, or the `fault` that kept it from being read."""

    origin: str
    cells: Mapping[str, Any]
    fault: str = ""


@dataclass(frozen=True)
class Table:
    """Rows that can be read any number of times."""

    name: str
    rows: Callable[[], Iterator[Row]]
    base: Path = Path()
    """What the paths in it are relative to."""
    files: tuple[Path, ...] = ()
    uniform: bool = True
    """Every row has the same columns."""
    within: Path | None = None
    """The folder that its paths may not leave, when it is not the user's own."""


def open_file(path: Path, likeness: Likeness, sheet: str = "") -> Table:
    readers: dict[str, Callable[[], Iterator[Row]]] = {
        **dict.fromkeys((".jsonl", ".ndjson"), lambda: _json_lines(path)),
        ".json": lambda: _json(path),
        **dict.fromkeys((".csv", ".tsv", ".txt"), lambda: _delimited(path, likeness)),
        **dict.fromkeys((".xlsx", ".xlsm"), lambda: _excel(path, likeness, sheet)),
        ".parquet": lambda: parquet_rows(path),
    }
    suffix = path.suffix.lower()
    if not path.is_file():
        raise BadInput(f"cannot read {path}: {'it is not a file' if path.exists() else 'no such file'}")
    if suffix not in readers:
        raise BadInput(f"cannot read {path}: its name must end in one of {', '.join(readers)}")
    return Table(str(path), readers[suffix], path.parent, (path,), uniform="json" not in suffix)


def record_rows(records: Iterable[Any], name: str) -> Iterator[Row]:
    return (_record(record, f"{name}, row {number}") for number, record in enumerate(records, 1))


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=64, use_threads=False)
            yield from record_rows(arrow_records(batches, file.schema_arrow), str(path))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"cannot read {path} as Parquet: {error}") from error


def arrow_records(batches: Iterable[Any], schema: Any) -> Iterator[dict[str, Any]]:
    """Images stay encoded, and the class labels of Hugging Face get their names back."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features")
    classes = {
        column: dict(enumerate(feature["names"]))
        for column, feature in (features or {}).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
    for batch in batches:
        for record in batch.to_pylist():
            yield record | {column: names.get(record.get(column)) for column, names in classes.items()}


def open_text(path: Path) -> TextIO:
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")


def read_json(path: Path) -> Any:
    _check_size(path, path.stat().st_size)
    try:
        return _parsed("".join(_lines(path, MAX_WHOLE_FILE_BYTES)))
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_WHOLE_FILE_BYTES:
        raise BadInput(f"{path} holds more than 1 GiB; use JSON Lines, CSV or Parquet, which are streamed")


def _lines(path: Path, limit: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    with open_text(path) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise BadInput(f"{path}, row {number}: it is longer than {limit >> 20} MiB")
                yield line
        except UnicodeError as error:
            raise BadInput(f"{path}: {_NOT_UNICODE}") from error


def _parsed(text: str) -> Any:
    if not text.isascii() and _UNDECODED.search(text):
        raise ValueError(_NOT_UNICODE)
    # Files that were joined end to end keep a byte-order mark at each seam.
    return from_json(text.lstrip("\ufeff"))


def _record(record: Any, origin: str) -> Row:
    if not isinstance(record, Mapping):
        return Row(origin, {}, f"a row must be an object with named fields, not {type(record).__name__}")
    return Row(origin, {str(name).strip(): cell for name, cell in record.items()})


def _json_lines(path: Path) -> Iterator[Row]:
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            try:
                row = _record(_parsed(line.strip()), f"{path}, row {number}")
            except ValueError as error:
                cause = str(error).replace("at line 1 column", "at column")
                row = Row(f"{path}, row {number}", {}, f"it is not valid JSON: {cause}")
            yield row


def _json(path: Path) -> Iterator[Row]:
    """A list of rows, an object around one such list, rows by id, or a single row."""
    with open_text(path) as file:
        head = file.read(2**20)
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", head):
        return _json_lines(path)  # Data frames and `datasets` write JSON Lines under this suffix.
    document = read_json(path)
    if isinstance(document, dict):
        lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if all(isinstance(value, dict) for value in document.values()):
            document = [{"id": key} | value for key, value in document.items()]
        elif len(lists) == 1 and "candidates" not in document:
            document = lists[0]
    return record_rows(document if isinstance(document, list) else [document], str(path))


def _delimited(path: Path, likeness: Likeness) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = [line[:100_000] for line in islice(_lines(path), _ROWS_ABOVE_HEADER)]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in head]
        return max(((likeness(_header(row)), len(row)) for row in rows), default=(0, 0))

    return _under_header(_split(path, max(_DELIMITERS, key=fit)), str(path), likeness)


def _split(path: Path, delimiter: str) -> Iterator[tuple[int, Sequence[Any]]]:
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for number, line in enumerate(_lines(path), 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise BadInput(f"{path}, row {number}: {_NOT_UNICODE}")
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


def _excel(path: Path, likeness: Likeness, wanted: str) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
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
