"""The rows of a sheet under their header, which has to be found."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

from editharness.data.cells import is_blank, kind
from editharness.data.tables import Row
from editharness.errors import BadInput

ROWS_ABOVE_HEADER = 30
_ROLES_IN_A_HEADER = 3

# How much a row's cells look like a header.
Likeness: TypeAlias = Callable[[Sequence[str]], int]


class _Spanned(str):
    """An empty cell that is merged with the one to its left."""


SPANNED = _Spanned()


def under_header(lines: Iterable[tuple[int, Sequence[Any]]], name: str, likeness: Likeness) -> Iterator[Row]:
    """Skip blank rows and the titles above the header. Where files were joined, each keeps its header."""
    filled = ((number, cells) for number, cells in lines if not all(map(is_blank, cells)))
    if not (head := list(islice(filled, ROWS_ABOVE_HEADER))):
        return
    fits = [likeness(as_header(list(filter(None, cells)))) for _, cells in head]
    top = next(index for index, fit in enumerate(fits) if fit >= min(max(fits), _ROLES_IN_A_HEADER))
    if max(fits[top : top + 2]) > fits[top]:
        top += 1  # The row above only groups the columns.
    for number, cells in head[:top]:
        if sum(kind(cell) == "image" for cell in cells) > 1:
            raise BadInput(f"{name}, row {number}: it names images, but the header is row {head[top][0]}")
    header: list[str] = []
    known: set[str] = set()
    for number, raw in chain(head[top:], filled):
        origin = f"{name}, row {number}"
        if not header or _is_another_header(raw, known):
            header = as_header(raw)
            known = {column.casefold() for column in header if column}
            if twice := [column for column, count in Counter(header).items() if column and count > 1]:
                raise BadInput(f"{origin}: two columns are called {twice[0]!r}")
        else:
            yield _row([cell.strip() if isinstance(cell, str) else cell for cell in raw], header, origin)


def as_header(cells: Sequence[Any]) -> list[str]:
    """Under a merged name, the later columns are numbered as pandas numbers repeats."""
    names: list[str] = []
    first = 0
    for index, cell in enumerate(cells):
        if cell is SPANNED and names[first]:
            names.append(f"{names[first]}.{index - first}")
        else:
            names.append("" if cell is None else str(cell).strip().lstrip("\ufeff").strip('"'))
            first = index
    return names


def _is_another_header(cells: Sequence[Any], known: set[str]) -> bool:
    """It repeats half of the names that are `known` from the header before."""
    names = {name.casefold() for name in as_header(cells) if name}
    repeats = len(names & known) >= max(2, min(len(names), len(known)) / 2)
    return repeats and not any(kind(cell) == "image" for cell in cells)


def _row(cells: Sequence[Any], header: Sequence[str], origin: str) -> Row:
    named, left = {}, ""
    for number, (column, cell) in enumerate(zip(header, chain(cells, [None] * len(header)), strict=False), 1):
        if column:
            named[column], left = cell, column
        elif not is_blank(cell):
            # It may belong with its neighbour, so it looks like a label when that does.
            named[f"{left}_unnamed_{number}".lstrip("_")] = cell
    spills = not all(map(is_blank, cells[len(header) :]))
    fault = f"it has {len(cells)} cells under {len(header)} columns; quote text that holds the separator"
    return Row(origin, named, fault if spills else "")
