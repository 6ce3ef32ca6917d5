"""The text, numbers, lists and images in a table's cells."""

import ast
import base64
import binascii
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from pydantic_core import from_json

from editharness.data.decoding import SUFFIXES
from editharness.data.images import Picture
from editharness.errors import BadInput

_MAX_PACKED = 1_000_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BETWEEN_PATHS = re.compile("(?:" + "|".join(f"(?<=\\{end})" for end in SUFFIXES) + r")\s*[|;,\n]\s*", re.I)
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
    if isinstance(cell, list | dict | bytes):
        raise BadInput(f"the {what} must be text, not {shown(cell)}")
    # Spreadsheets and data frames turn 7 into 7.0.
    spelled = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return spelled.replace("\N{NO-BREAK SPACE}", " ").strip()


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


def several(cell: Any, count: int) -> list[Any]:
    """The values of a cell that should hold `count` of them."""
    cell = unpacked(cell)
    if isinstance(cell, str) and count > 1:
        separators = (r"[;|\n]", r",\s+|\s+", ",")
        splits = (re.split(separator, cell.strip(" []")) for separator in separators)
        return next((parts for parts in splits if len(parts) == count), [cell])
    return cell if isinstance(cell, list) else [cell]


def image_cells(cell: Any) -> list[Any]:
    """One cell for each image that a cell holds."""
    cell = unpacked(cell)
    if isinstance(cell, str) and not cell.startswith("data:"):
        return _BETWEEN_PATHS.split(cell.strip())
    return cell if isinstance(cell, list) else [cell]


def picture(cell: Any, column: str, base: Path, within: Path | None) -> Picture:
    """The image in a cell. A path is relative to `base` and, if `within` is given, must stay inside it."""
    if isinstance(cell, Mapping) and cell.keys() & {"bytes", "path"}:
        cell = cell.get("bytes") or cell.get("path")
    if is_blank(cell):
        raise BadInput(f"there is no image in {column!r}")
    if isinstance(cell, int | float | list | Mapping):
        raise BadInput(f"{column!r} must hold a path or an image, not {shown(cell)}")
    if isinstance(cell, str) and cell.startswith("data:image/"):
        try:
            cell = base64.b64decode(cell.partition(",")[2])
        except (binascii.Error, ValueError) as error:
            raise BadInput(f"the image in {column!r} is not valid base64") from error
    if not isinstance(cell, str):
        return cell if isinstance(cell, Picture) else Picture(cell, _name(cell, column))
    if re.match(r"\s*\w+://", cell):
        raise BadInput(f"{shown(cell)} is an address; download the image and give its path")
    path = _located(cell.strip(), base)
    if within and not Path(os.path.normpath(path.absolute())).is_relative_to(within):
        raise BadInput(f"a downloaded data set may not name a file outside itself: {shown(cell)}")
    return Picture(path)


def _name(cell: Any, column: str) -> str | None:
    return None if isinstance(cell, os.PathLike) else f"the image in {column!r}"


def _located(spelled: str, base: Path) -> Path:
    windows = PureWindowsPath(spelled) if spelled[1:2] == ":" or spelled.startswith("\\\\") else None
    if windows and windows.is_absolute() and os.name != "nt":
        # Written on another machine: the file is beside the table, under the end of the same path.
        for start, part in enumerate(windows.parts[1:], 1):
            if part != ".." and os.path.lexists(base / part):
                return base.joinpath(*windows.parts[start:])
    return base / spelled.replace("\\", "/")
