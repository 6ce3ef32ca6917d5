"""A folder of sources, one folder for each editor, and a file of instructions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias
from unicodedata import normalize

from editharness.data import cells
from editharness.data.columns import Columns, listed
from editharness.data.decoding import SUFFIXES
from editharness.data.formats import open_file
from editharness.data.formats.objects import read_json
from editharness.data.formats.text import NOT_UNICODE, UNDECODED, open_text
from editharness.data.names import side_order, sides_of, words
from editharness.data.roles import Roles, Unclear, option
from editharness.data.tables import Row, Table
from editharness.errors import BadInput

# The paths of a folder's images, by their names without the suffix.
Images: TypeAlias = dict[str, list[str]]

_SOURCES = {"source", "sources", "input", "inputs", "original", "originals", "src", "before"}
_NOT_EDITORS = {"mask", "masks", "__macosx"}
_KEYS = (["file"], ["filename"], ["file", "name"], ["name"], ["image"])


def instructions_in(folder: Path) -> Path | None:
    names = ("instructions", "prompts")
    found = [path for path in sorted(folder.iterdir()) if path.stem.lower() in names and path.is_file()]
    if len(found) > 1:
        raise BadInput(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def open_folder(folder: Path, instructions: Path, columns: Columns) -> tuple[Table, Columns]:
    """The table, and what is left of `columns` once the names of folders are taken out."""
    study = _Study(folder, columns)

    def rows() -> Iterator[Row]:
        return map(study.task, _instructions(instructions, columns))

    left = {role: names for role, names in columns.roles.items() if role not in ("source", "candidates")}
    return Table(str(folder), rows, folder, (instructions,)), replace(columns, roles=left)


class _Study:
    """Images belong together when their names match, whatever their suffixes."""

    def __init__(self, folder: Path, columns: Columns) -> None:
        self._folder, self._given = folder, columns.roles
        inner = [p for p in sorted(folder.iterdir()) if p.is_dir() and not p.name.startswith(".")]
        found = {_composed(p.name): _images(folder, p.name) for p in inner} | {".": _images(folder, ".")}
        self._images = {name: images for name, images in found.items() if images}
        named = self._named_folders("source")
        self._sources = [name for name in named if name in self._images] or [self._find_sources()]
        self._editors = self._find_editors()
        self._have_sides = bool(sides_of(tuple(self._editors)))
        # Here only the columns that name the images and their editors matter.
        roles: Roles = {"candidates": (), "instruction": ()}
        roles |= {role: self._given[role] for role in ("id", "group", "editors") if role in self._given}
        if set(named) - set(self._sources):  # `--column source=` named a column, not a folder.
            roles["source"] = self._given["source"]
        self._assign = cache(Columns(roles).assign)

    def task(self, row: Row) -> Row:
        if row.fault:
            return row
        try:
            roles = self._assign(tuple(row.cells), frozenset(), False)
            return self._task(row, roles, self._image_name(row, roles))
        except Unclear as error:
            raise Unclear(f"{self._folder}: {error}") from error
        except BadInput as error:
            return replace(row, fault=str(error))

    def _task(self, row: Row, roles: Roles, stem: str) -> Row:
        """The row with cells added for its images' paths."""
        made: dict[str, Any] = {f"{name}/": self._path(name, stem) for name in self._sources}
        stated: Roles = {"source": tuple(made)}
        if named := self._editors_in(row, roles["editors"]):
            candidates = {f"folder of {column}": self._paths(names, stem) for column, names in named.items()}
            ordered = True
        else:
            candidates = {f"{name}/": self._path(name, stem) for name in self._editors}
            ordered = len(candidates) == 1 or self._have_sides or self._is_order_given()
            if len(roles["editors"]) < 2:
                made["editors"], stated["editors"] = self._editors, ("editors",)
            if "scores" not in self._given and all(editor in row.cells for editor in self._editors):
                made["scores"] = [row.cells[editor] for editor in self._editors]
                ordered = ordered or self._given.keys().isdisjoint({"winner", "ranking", "rank"})
        made |= candidates
        if not roles["id"] and "id" not in row.cells:
            made["id"] = stem
        stated["candidates"] = tuple(candidates)
        return Row(row.origin, {**row.cells, **made}, derived=list(made), roles=stated, ordered=ordered)

    def _named_folders(self, role: str) -> list[str]:
        return [_composed(name).rstrip("/") for name in self._given.get(role, ())]

    def _find_sources(self) -> str:
        rivals = [name for name in self._images if _SOURCES & set(words(name)[:1])]
        loose = self._images.get(".", {})
        # Images beside the instructions are rivals too, unless they are plainly something else.
        if loose and (not rivals or loose.keys() & self._images[rivals[0]]):
            rivals.append(".")
        if not rivals:
            raise BadInput(f"{self._folder} has no sources/; name their folder with --column source=FOLDER")
        if len(rivals) > 1:
            options = " or ".join(option("source", [name]) for name in rivals)
            raise BadInput(f"{self._folder}: several folders could hold the sources; choose with {options}")
        return rivals[0]

    def _find_editors(self) -> list[str]:
        if named := self._named_folders("candidates"):
            if absent := [name for name in named if name not in self._images]:
                raise BadInput(f"{self._folder} has no folder of images called {absent[0]!r}")
            return named
        spare = {".", *self._sources}
        editors = [name for name in self._images if name not in spare and name.lower() not in _NOT_EDITORS]
        if not editors:
            raise BadInput(f"{self._folder} must hold sources/ and a folder of images for each editor")
        sources = self._images[self._sources[0]].keys()
        if strangers := [name for name in editors if sources.isdisjoint(self._images[name])]:
            others = [name for name in editors if name not in strangers] or ["FOLDER"]
            raise BadInput(
                f"no image in {self._folder / strangers[0]} is named like a source. Rename them, or leave "
                f"the folder out with {option('candidates', others)}"
            )
        if set(self._given.get("scores", ())) == set(editors):
            return list(self._given["scores"])
        sides = sides_of(tuple(editors))
        return sorted(editors, key=side_order) if sides and all(sides) else editors

    def _is_order_given(self) -> bool:
        return "candidates" in self._given or list(self._given.get("scores", ())) == self._editors

    def _image_name(self, row: Row, roles: Roles) -> str:
        """What the row's images are called, without a suffix."""
        keys = [*roles["source"], *(name for name in row.cells if words(name) in _KEYS), *roles["id"]]
        if not keys:
            raise BadInput("no column names the image; call it source or id")
        stems = {_stem(cells.text(row.cells.get(key), "image's name")): key for key in keys}
        known = [stem for stem in stems if stem in self._images[self._sources[0]]]
        if not known or keys[0] in self._given.get("source", ()):
            return next(iter(stems))
        if len(known) > 1:
            first, second = (stems[stem] for stem in known[:2])
            raise BadInput(
                f"{first!r} and {second!r} name different images; choose with --column source=NAME"
            )
        return known[0]

    def _editors_in(self, row: Row, columns: Sequence[str]) -> dict[str, list[str]]:
        """The editors that the row itself names, as `model_a` and `model_b` do, by their column."""
        folders = {name.casefold(): name for name in self._editors}
        names = {column: _editor_names(row.cells.get(column)) for column in columns}
        strangers = [name for each in names.values() for name in each if name.casefold() not in folders]
        if strangers and len(columns) > 1 and not self._have_sides:
            raise BadInput(f"the editor {strangers[0]!r} has no folder (there are: {listed(self._editors)})")
        if strangers or not any(names.values()):
            return {}
        return {column: [folders[name.casefold()] for name in each] for column, each in names.items()}

    def _paths(self, editors: Sequence[str], stem: str) -> list[str] | str:
        paths = [self._path(editor, stem) for editor in editors]
        return paths if len(paths) > 1 else "".join(paths)

    def _path(self, folder: str, stem: str) -> str:
        """A missing image leaves its candidate unscored, where dropping it would hide the gap."""
        first, *namesakes = self._images[folder].get(stem, [f"{folder}/{stem}.png"])
        if namesakes:
            raise BadInput(f"{first} has a namesake in another format; keep one")
        return first


def _images(folder: Path, inner: str) -> Images:
    found: Images = {}
    for path in sorted((folder / inner).iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            found.setdefault(_composed(path.stem), []).append(f"{inner}/{path.name}")
    return found


def _composed(name: str) -> str:
    return normalize("NFC", name)


def _editor_names(cell: Any) -> list[str]:
    return [_composed(cells.text(name, "editor")) for name in cells.as_list(cell) if name]


def _stem(spelled: str) -> str:
    path = PureWindowsPath(_composed(spelled))
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _instructions(path: Path, columns: Columns) -> Iterator[Row]:
    if path.suffix.lower() == ".txt":
        with open_text(path) as file:
            lines = [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip()]
        return (_line(line, f"{path}, row {number}") for number, line in lines)
    if path.suffix.lower() == ".json":
        document = read_json(path)
        if isinstance(document, Mapping) and all(isinstance(value, str) for value in document.values()):
            return (Row(f"{path}, {key}", {"file": key, "instruction": v}) for key, v in document.items())
    return open_file(path, columns.likeness).rows()


def _line(line: str, origin: str) -> Row:
    if UNDECODED.search(line):
        return Row(origin, {}, NOT_UNICODE)
    name, *instruction = re.split(r"[\t:]", line, maxsplit=1)
    if not instruction:
        return Row(origin, {}, "write the image's name, a colon or a tab, and the instruction")
    return Row(origin, {"file": name, "instruction": instruction[0]})
