"""From a path as a table spells it, perhaps on another machine, to a file here."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from unicodedata import normalize
from urllib.parse import unquote

_LABEL_STUDIO_FILES = "/data/local-files/?d="
_LABEL_STUDIO_UPLOADS = "/data/upload/"


def located(spelled: str, base: Path, neighbours: Sequence[object] = ()) -> Path:
    """`neighbours` are the cells of all the images in its row."""
    if (foreign := _foreign(spelled)) and (tail := _tail(foreign, base, neighbours)):
        spelled = "/".join(tail)
    elif spelled.startswith(_LABEL_STUDIO_FILES):
        spelled = unquote(spelled.removeprefix(_LABEL_STUDIO_FILES))
    elif spelled.startswith(_LABEL_STUDIO_UPLOADS) and not os.path.lexists(spelled):
        spelled = unquote(spelled.removeprefix("/data/"))
    spelled = spelled.replace("\\", "/")
    if spelled.isascii():
        return base / spelled
    # macOS stores an accent apart from its letter, and most programs type them as one.
    forms = [base / form for form in (spelled, normalize("NFC", spelled), normalize("NFD", spelled))]
    return next(filter(os.path.lexists, forms), forms[0])


def _foreign(cell: object) -> PureWindowsPath | None:
    if os.name == "nt" or not isinstance(cell, str) or not (cell[1:2] == ":" or cell.startswith("\\\\")):
        return None
    return path if (path := PureWindowsPath(cell.strip())).is_absolute() else None


def _tail(path: PureWindowsPath, base: Path, neighbours: Sequence[object]) -> tuple[str, ...]:
    """The end of a Windows path that lies under `base`, unless another of the row's files could be meant."""
    others = [_foreign(cell) for cell in neighbours]
    for start, part in enumerate(path.parts[1:-1], 1):
        tail = path.parts[start:]
        shared = any(other and other != path and other.parts[-len(tail) :] == tail for other in others)
        if part != ".." and os.path.lexists(base / part) and not shared:
            return tail
    is_at_top = all(other and other.is_relative_to(path.parent) for other in others)
    return (path.name,) if is_at_top else ()
