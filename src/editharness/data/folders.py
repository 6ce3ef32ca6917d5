"""A folder of sources, one folder for each editor, and a file of instructions."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from editharness.data import cells
from editharness.data.columns import Columns, words
from editharness.data.decoding import SUFFIXES
from editharness.data.formats import open_file
from editharness.data.formats.objects import read_json
from editharness.data.formats.text import NOT_UNICODE, UNDECODED, open_text
from editharness.data.tables import Row, Table
from editharness.errors import BadInput

_SOURCES = {"source", "sources", "input", "inputs", "original", "originals", "src"}
_NOT_EDITORS = {"mask", "masks", "__macosx"}
_KEYS = (["file"], ["filename"], ["file", "name"], ["name"])


def instructions_in(folder: Path) -> Path | None:
    names = ("instructions", "prompts")
    found = [path for path in sorted(folder.iterdir()) if path.stem.lower() in names and path.is_file()]
    if found[1:]:
        raise BadInput(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def open_folder(folder: Path, instructions: Path, columns: Columns) -> Table:
    """Images belong together when their names match, whatever their suffixes."""
    inner = {path.name: _images(path) for path in sorted(folder.iterdir()) if path.is_dir()}
    inner = {
        n: images for n, images in inner.items() if images and n[0] != "." and n.lower() not in _NOT_EDITORS
    }
    home = next((name for name in inner if _SOURCES & set(words(name)[:1])), "")
    sources = inner.pop(home) if home else _images(folder)
    if not sources or not inner:
        raise BadInput(f"{folder} must hold sources/ and a folder of images for each editor")

    def task(row: Row) -> Row:
        given = dict(row.cells)
        roles = columns.assign(list(given))
        keys = [*roles["source"], *(name for name in given if words(name) in _KEYS), *roles["id"]]
        if row.fault or not keys:
            return Row(row.origin, given, row.fault or "no column names the image; call it source or id")
        spelled = cells.text(given.pop(keys[0]) if roles["source"] else given[keys[0]], "image's name")
        stem = _stem(spelled)
        # An editor that lacks the image leaves its candidate unscored, where dropping it would hide the gap.
        images = {name: found.get(stem, [f"{stem}.png"]) for name, found in (inner | {home: sources}).items()}
        if twice := next((Path(name, files[0]) for name, files in images.items() if files[1:]), None):
            return Row(row.origin, given, f"{twice} has a namesake in another format; keep one")
        source, *candidates = (str(Path(name, images[name][0])) for name in (home, *inner))
        fields: dict[str, Any] = {"source": source, "candidates": candidates, "editors": list(inner)}
        if all(not cells.is_blank(given.get(editor)) for editor in inner):
            fields["scores"] = [given.pop(editor) for editor in inner]
        return Row(row.origin, ({} if roles["id"] else {"id": stem}) | given | fields)

    def rows() -> Iterator[Row]:
        return map(task, _instructions(instructions, columns))

    return Table(str(folder), rows, folder, (instructions,), uniform=False)


def _images(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            found.setdefault(path.stem, []).append(path.name)
    return found


def _stem(spelled: str) -> str:
    path = PureWindowsPath(spelled)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _instructions(path: Path, columns: Columns) -> Iterator[Row]:
    if path.suffix.lower() == ".txt":
        with open_text(path) as file:
            lines = [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip()]
        return (_line(line, f"{path}, row {number}") for number, line in lines)
    if path.suffix.lower() == ".json":
        document = read_json(path)
        if isinstance(document, Mapping) and all(isinstance(value, str) for value in document.values()):
            return (Row(f"{path}, {key}", {"source": key, "instruction": v}) for key, v in document.items())
    return open_file(path, columns.likeness).rows()


def _line(line: str, origin: str) -> Row:
    if UNDECODED.search(line):
        return Row(origin, {}, NOT_UNICODE)
    name, *instruction = re.split(r"[\t:]", line, maxsplit=1)
    if not instruction:
        return Row(origin, {}, "write the image's name, a colon or a tab, and the instruction")
    return Row(origin, {"source": name, "instruction": instruction[0]})
