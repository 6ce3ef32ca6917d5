"""The text, numbers, lists and images in a table's cells."""

import ast
import base64
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic_core import from_json, to_json

from editharness.data.decoding import SUFFIXES
from editharness.data.images import Embedded, Picture
from editharness.data.paths import located
from editharness.errors import BadInput

_MAX_PACKED = 1_000_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SUFFIX = "|".join(map(re.escape, SUFFIXES))
_END_OF_PATH = re.compile(rf"({_SUFFIX})\s*[|;,\n]\s*", re.IGNORECASE)
NAMES_AN_IMAGE = re.compile(rf"({_SUFFIX})\b", re.IGNORECASE)
_ADDRESS = re.compile(r"\s*\w+://")
_ANSWERS = ("selected", "rating", "number", "choices")
_YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def shown(cell: Any) -> str:
    """A cell in a message."""
    quoted = repr(cell)
    return quoted if len(quoted) <= 80 else quoted[:77] + "..."


def text(cell: Any, what: str) -> str:
    if is_blank(cell):
        return ""
    if isinstance(cell, list):
        raise BadInput(
            f"the {what} must be text, not {shown(cell)}; take one item with --column ROLE=NAME[0]"
        )
    if isinstance(cell, dict | bytes):
        raise BadInput(f"the {what} must be text, not {shown(cell)}")
    # Spreadsheets and data frames turn 7 into 7.0.
    spelled = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return spelled.replace("\N{NO-BREAK SPACE}", " ").strip()


def as_json(cell: Any) -> bytes:
    return to_json(cell, inf_nan_mode="null", bytes_mode="base64", fallback=str)


def as_text(cell: Any) -> str | None:
    """For a file that holds only text."""
    return cell if cell is None or isinstance(cell, str) else as_json(cell).decode().strip('"')


def identifier(cell: Any) -> str:
    """An id, which may have several parts."""
    return "+".join(text(part, "id") for part in (cell if isinstance(cell, list) else [cell]))


def contents(row: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((name, found) for name, cell in row.items() if (found := kind(cell)))


def kind(cell: Any) -> str | None:
    """`image`; `selected` or `rating` for an answer from Label Studio; `other`; or None when it is blank."""
    if isinstance(cell, str) and not cell.startswith(("{", "[{")):
        return _kind_of_text(cell)
    cell = unpacked(cell)
    if isinstance(cell, list | tuple):
        cell = cell[0] if cell else None
    if isinstance(cell, Mapping):
        if cell.keys() in ({"selected"}, {"rating"}):
            return "selected" if "selected" in cell else "rating"
        return "image" if cell.keys() in ({"bytes"}, {"bytes", "path"}) else "other"
    if is_blank(cell):
        return None
    if isinstance(cell, str | os.PathLike):
        return _kind_of_text(str(cell))
    is_pixels = hasattr(cell, "getbands") or getattr(cell, "ndim", 0) > 1
    return "image" if is_pixels or isinstance(cell, bytes | Picture) else "other"


def answer(cell: Any) -> Any:
    """What Label Studio wraps as `[{"selected": "left"}]` or `{"rating": 4}`; otherwise the cell."""
    value = unpacked(cell)
    if isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        return list(map(answer, value)) if len(value) > 1 else answer(value[0])
    if isinstance(value, Mapping):
        return next((value[key] for key in _ANSWERS if key in value), cell)
    return cell


def unpacked(cell: Any) -> Any:
    """The list or object that a cell spells in JSON or Python, as data frames write them, or the cell."""
    if isinstance(cell, tuple):
        return list(cell)
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{")) and len(cell) < _MAX_PACKED):
        return cell
    with suppress(ValueError, TypeError):
        return from_json(cell)
    try:
        value = ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    return value if isinstance(value, list | dict) else cell


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def shows_decimal_comma(cell: str) -> bool:
    return "," in cell and is_number(cell) and not _MAYBE_THOUSANDS.fullmatch(cell)


def could_be_thousands(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_MAYBE_THOUSANDS.fullmatch(cell.strip()))


def number(cell: Any) -> float | None:
    """A score, with a decimal point or comma, or yes or no. None when the cell is blank."""
    if is_blank(cell):
        return None
    spelled = normalize("NFKC", str(cell)).strip().replace("−", "-").casefold()
    if spelled in _YES_OR_NO:
        return _YES_OR_NO[spelled]
    if isinstance(cell, str | int | float | Decimal) and is_number(spelled):
        return float(spelled.replace(",", "."))
    raise BadInput(f"the score {shown(cell)} is not a number")


def as_list(cell: Any) -> list[Any]:
    """The list that a cell holds or spells, or else a list of its one value."""
    cell = unpacked(cell)
    return cell if isinstance(cell, list) else [cell]


def several(cell: Any, count: int) -> list[Any]:
    """The values of a cell that should hold `count` of them."""
    cell = unpacked(cell)
    if isinstance(cell, str) and count > 1:
        separators = (r"[;|\n]", r",\s+|\s+", ",")
        splits = (re.split(separator, cell.strip(" []")) for separator in separators)
        return next((parts for parts in splits if len(parts) == count), [cell])
    return as_list(cell)


def for_each(given: Sequence[Any], count: int) -> list[Any]:
    """A value for each of `count` candidates, from as many cells or from a list in one."""
    values = list(map(answer, given))
    if len(values) == 1:
        return [None] * count if is_blank(values[0]) else several(values[0], count)
    return values


def image_cells(cell: Any) -> list[Any]:
    """One cell for each image that a cell holds."""
    cell = unpacked(cell)
    if isinstance(cell, str) and not cell.startswith("data:"):
        *pieces, last = _END_OF_PATH.split(cell.strip())
        return [stem + suffix for stem, suffix in zip(pieces[::2], pieces[1::2], strict=True)] + [last]
    return as_list(cell)


def pictures_in(row: Mapping[str, Any], column: str, base: Path) -> tuple[Picture, ...]:
    return tuple(picture_in(cell, column, base, None) for cell in image_cells(row.get(column)))


def picture_in(cell: Any, column: str, base: Path, within: Path | None, row: Sequence[Any] = ()) -> Picture:
    """The image in a cell. A path is relative to `base` and, if `within` is given, must stay inside it.

    `row` has the cells of all the images in its row.
    """
    name = f"the image in {column!r}"
    if isinstance(cell, Mapping) and cell.keys() & {"bytes", "path"}:
        if isinstance(cell.get("bytes"), bytes) and cell["bytes"]:
            return Embedded(cell["bytes"], name, cell.get("path"))
        cell = cell.get("bytes") or cell.get("path")
    if is_blank(cell):
        raise BadInput(f"there is no image in {column!r}")
    if isinstance(cell, str) and cell.startswith("data:image/"):
        try:
            return Picture(base64.b64decode(cell.partition(",")[2]), name)
        except ValueError as error:
            raise BadInput(f"{name} is not valid base64") from error
    if isinstance(cell, str):
        return Picture(_path_in(cell, base, within, row))
    if isinstance(cell, int | float | list | Mapping):
        raise BadInput(f"{column!r} must hold a path or an image, not {shown(cell)}")
    return Picture.of(cell) if isinstance(cell, Picture | os.PathLike) else Picture(cell, name)


def _path_in(cell: str, base: Path, within: Path | None, row: Sequence[Any]) -> Path:
    if _ADDRESS.match(cell):
        raise BadInput(f"{shown(cell)} is an address; download the image and give its path")
    path = located(cell.strip(), base, row or [cell])
    if within and not Path(os.path.normpath(path.absolute())).is_relative_to(within):
        raise BadInput(f"a downloaded data set may not name a file outside itself: {shown(cell)}")
    return path


def _kind_of_text(cell: str) -> str | None:
    """An address is no image, since it is never fetched. A list of paths ends in a bracket."""
    is_path = cell[-20:].rstrip("'\"] \n").lower().endswith(SUFFIXES) and "://" not in cell[:20]
    if is_path or cell.startswith("data:image/"):
        return "image"
    return "other" if cell.strip() else None
