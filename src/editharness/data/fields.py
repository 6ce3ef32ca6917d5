"""Values that `--column` reaches beyond plain columns: nested fields, list items and path templates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from editharness.data import cells
from editharness.data.tables import Row
from editharness.errors import BadInput

_STEP = re.compile(r"\[(-?\d{1,9})\]|\.([^.\[]+)")
_SLOT = re.compile(r"\{([^{}]+)\}")


def with_fields(row: Row, names: Iterable[str]) -> Row:
    """The row with a cell for each of `names` that it can fill. A real column of that name comes first."""
    derived = {}
    for name in names:
        if name not in row.cells:
            try:
                derived[name] = _filled(name, row.cells) if _SLOT.search(name) else _field(name, row.cells)
            except LookupError:
                continue
            except BadInput as error:
                return replace(row, fault=row.fault or str(error))
    return replace(row, cells={**row.cells, **derived}, derived=[*row.derived, *derived]) if derived else row


def _field(name: str, columns: Mapping[str, Any]) -> Any:
    """`aspects.quality`, `image[0]` or `turns[-1].text`."""
    if name in columns:
        return columns[name]
    for end in reversed(range(len(name))):
        if name[:end] in columns and not _STEP.sub("", name[end:]):
            value = columns[name[:end]]
            for index, key in _STEP.findall(name[end:]):
                value = _item(value, int(index)) if index else _member(value, key)
            return value
    raise KeyError(name)


def _item(cell: Any, index: int) -> Any:
    if not isinstance(value := cells.unpacked(cell), list):
        raise IndexError(index)
    return value[index]


def _member(cell: Any, key: str) -> Any:
    """Of a list of objects, that member of each. `image.0` is another way to write `image[0]`."""
    value = cells.unpacked(cell)
    if isinstance(value, list):
        return _item(value, int(key)) if key.isdecimal() else [_member(each, key) for each in value]
    if not isinstance(value, Mapping):
        raise KeyError(key)
    return value[key]


def _filled(template: str, columns: Mapping[str, Any]) -> str:
    def part(slot: re.Match[str]) -> str:
        text = cells.text(_field(slot[1], columns), f"value of {slot[1]!r}")
        if not text or ".." in re.split(r"[/\\]", text) or (slot.start() and text[0] in "/\\"):
            raise BadInput(f"{cells.shown(text)} in {slot[1]!r} cannot be part of {template}")
        return text

    return _SLOT.sub(part, template)
