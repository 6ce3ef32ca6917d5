"""Records to JSON Lines, CSV or Parquet, in constant memory, whatever columns turn up on the way."""

import csv
import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from PIL import Image
from pydantic_core import from_json, to_json

from editharness.data.cells import is_number
from editharness.data.decoding import FORMATS
from editharness.data.images import Picture
from editharness.errors import BadInput
from editharness.files import write_file

Record: TypeAlias = Mapping[str, Any]

_ROWS_IN_A_BATCH = 1000
_BYTES_IN_A_BATCH = 32 * 2**20


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(f"cannot write {path}: its name must end in one of {', '.join(_WRITERS)}")
    if path.exists() and not path.is_file():
        raise BadInput(f"cannot write {path}: it is not a file")


def write_records(path: Path, records: Iterable[Record]) -> None:
    """JSON Lines grows line by line. The others need every column first, and appear whole at the end.

    A `Picture` becomes its path relative to the file. One without a path is embedded in Parquet, and
    otherwise saved in a folder beside the file.
    """
    check_format(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _WRITERS[path.suffix.lower()](path, _with_images_placed(records, path))


def json_line(record: Record, path: Path) -> bytes:
    """The line that `write_records` would write, for a caller who adds to the file at `path`."""
    return _json(next(_with_images_placed([record], path))) + b"\n"


def _with_images_placed(records: Iterable[Record], path: Path) -> Iterator[Record]:
    home = path.parent.resolve()

    def cell(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], Picture):
            return list(map(cell, value))
        return _image_cell(value, path, home) if isinstance(value, Picture) else value

    return ({name: cell(value) for name, value in record.items()} for record in records)


def _image_cell(picture: Picture, out: Path, home: Path) -> str | dict[str, Any]:
    if picture.path:
        # The folder is resolved and not the file, which in a download is a link to a nameless blob.
        with suppress(ValueError):
            return Path(os.path.relpath(picture.path.parent.resolve() / picture.path.name, home)).as_posix()
        return picture.path.absolute().as_posix()
    content = picture.encoded()
    if out.suffix.lower() == ".parquet":
        return {"bytes": content, "path": None}
    name = f"{out.name}.images/{hashlib.sha256(content).hexdigest()[:32]}.{_kind(content)}"
    if not (home / name).exists():
        write_file(home / name, content)
    return name


def _kind(content: bytes) -> str:
    try:
        return str(Image.open(io.BytesIO(content), formats=FORMATS).format).lower().replace("mpo", "jpeg")
    except (OSError, ValueError, RuntimeError, Image.DecompressionBombError):
        return "bin"


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=str)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _json(value).decode().strip('"')


@contextmanager
def _drafting(path: Path) -> Iterator[tuple[Path, Any]]:
    """A draft that replaces `path` when all is well, and a nameless file to hold the records until then."""
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        draft = path.with_name(f".{path.name}.writing")
        try:
            yield draft, spool
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _json_lines(path: Path, records: Iterable[Record]) -> None:
    with path.open("wb") as file:
        for record in records:
            file.write(_json(record) + b"\n")
            file.flush()


def _csv(path: Path, records: Iterable[Record]) -> None:
    header: dict[str, None] = {}
    with _drafting(path) as (draft, spool):
        for record in records:
            header |= dict.fromkeys(record)
            spool.write(_json(record) + b"\n")
        spool.seek(0)
        # Excel takes a file for UTF-8 only when it starts with the mark.
        with draft.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_inert, header))
            for stored in map(from_json, spool):
                writer.writerow(_inert(_text(stored.get(column)) or "") for column in header)


def _inert(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not is_number(cell) else cell


def _parquet(path: Path, records: Iterable[Record]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types: dict[str, Any] = {}
    mixed: set[str] = set()
    with _drafting(path) as (draft, spool):
        for batch in _batches(records):
            names = dict.fromkeys(name for record in batch for name in record)
            table = pa.table({name: _array([record.get(name) for record in batch]) for name in names})
            for field in table.schema:
                both = [pa.schema([field]), pa.schema([(field.name, types.get(field.name, pa.null()))])]
                try:
                    types[field.name] = pa.unify_schemas(both, promote_options="permissive")[0].type
                except pa.ArrowException:
                    mixed.add(field.name)
            with pa.ipc.new_stream(pa.PythonFile(spool, "w"), table.schema) as stream:
                stream.write_table(table)
        end = spool.tell()
        spool.seek(0)
        schema = pa.schema(types | dict.fromkeys(mixed, pa.string()))
        with pq.ParquetWriter(draft, schema) as writer:
            while spool.tell() < end:
                rows = pa.ipc.open_stream(spool).read_all().to_pylist()
                rows = [row | {name: _text(row.get(name)) for name in mixed} for row in rows]
                writer.write_table(pa.Table.from_pylist(rows, schema))


def _array(values: list[Any]) -> Any:
    """Values of one type keep it. A mixture, or what Parquet cannot hold, becomes text."""
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError):
        if "struct<>" not in str((array := pa.array(values)).type):
            return array
    return pa.array(map(_text, values), pa.string())


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += sum(map(_embedded_bytes, record.values()))
        if len(batch) == _ROWS_IN_A_BATCH or size > _BYTES_IN_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _embedded_bytes(value: Any) -> int:
    if isinstance(value, list | dict):
        return sum(map(_embedded_bytes, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, bytes | str) else 0


_WRITERS: dict[str, Callable[[Path, Iterable[Record]], None]] = {
    ".jsonl": _json_lines,
    ".csv": _csv,
    ".parquet": _parquet,
}
