"""Records to JSON Lines, CSV or Parquet, in constant memory."""

import csv
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from PIL import Image
from pydantic_core import from_json

from editharness.data.cells import as_json, as_text
from editharness.data.decoding import FORMATS
from editharness.data.formats.arrow_types import batches, fitted, inferred_schema
from editharness.data.formats.delimited import guarded
from editharness.data.images import Embedded, Picture
from editharness.errors import BadInput
from editharness.support.files import digest_of, write_file

Record: TypeAlias = Mapping[str, Any]

WRITTEN_SUFFIXES = (".jsonl", ".csv", ".parquet")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise BadInput(f"cannot write {path}: its name must end in one of {', '.join(WRITTEN_SUFFIXES)}")
    if path.exists() and not path.is_file():
        raise BadInput(f"cannot write {path}: it is not a file")


def write_records(
    path: Path,
    records: Iterable[Record],
    schema: Any = None,
    announce: Callable[[str], None] = lambda digest: None,
) -> None:
    """JSON Lines grows line by line. The others appear whole at the end.

    A `Picture` becomes its path relative to the file. One without a path is embedded in Parquet, and
    otherwise saved in a folder beside the file. Without a `schema`, Parquet holds the records in memory to
    find one. `announce` is given the SHA-256 of each content just before the file takes it on.
    """
    check_format(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    placed = _with_images_placed(records, path)
    if path.suffix.lower() == ".jsonl":
        _json_lines(path, placed, announce)
        return
    draft = path.with_name(f".{path.name}.writing")
    try:
        if path.suffix.lower() == ".csv":
            _csv(draft, placed)
        else:
            _parquet(draft, placed, schema)
        if path.exists():
            shutil.copymode(path, draft)
        announce(digest_of(draft))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def json_line(record: Record, path: Path) -> bytes:
    """The line that `write_records` would write, for a caller who adds to the file at `path`."""
    return as_json(next(_with_images_placed([record], path))) + b"\n"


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
        return {"bytes": content, "path": picture.file_name if isinstance(picture, Embedded) else None}
    name = f"{out.name}.images/{hashlib.sha256(content).hexdigest()[:32]}.{_suffix_of(content)}"
    if not (home / name).exists():
        write_file(home / name, content)
    return name


def _suffix_of(content: bytes) -> str:
    try:
        return str(Image.open(io.BytesIO(content), formats=FORMATS).format).lower().replace("mpo", "jpeg")
    except (OSError, ValueError, RuntimeError, Image.DecompressionBombError):
        return "bin"


def _json_lines(path: Path, records: Iterable[Record], announce: Callable[[str], None]) -> None:
    content, size = hashlib.sha256(), 0
    try:
        with path.open("wb") as file:
            for record in records:
                content.update(line := as_json(record) + b"\n")
                announce(content.hexdigest())
                file.write(line)
                file.flush()
                size += len(line)
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)  # A full disk leaves half a line.
        raise


def _csv(path: Path, records: Iterable[Record]) -> None:
    """The header needs every column, so the records wait in a nameless file."""
    header: dict[str, None] = {}
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        for record in records:
            header |= dict.fromkeys(record)
            spool.write(as_json(record) + b"\n")
        spool.seek(0)
        # Excel takes a file for UTF-8 only when it starts with the mark.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(guarded, header))
            for stored in map(from_json, spool):
                writer.writerow(guarded(as_text(stored.get(column)) or "") for column in header)


def _parquet(path: Path, records: Iterable[Record], schema: Any) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if schema is None:
        schema = inferred_schema(records := list(records))
    row = pa.struct(schema)
    with pq.ParquetWriter(path, schema) as writer:
        for batch in batches(records):
            try:
                table = pa.Table.from_pylist([fitted(record, row) for record in batch], schema)
            except (pa.ArrowException, OverflowError) as error:
                raise BadInput(f"Parquet cannot hold a value of the input ({error}); write .jsonl") from error
            writer.write_table(table)
