"""The file that labels go to. Each change replaces it whole, so a kill never leaves half a line."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from editharness.data import BadRow, Demo, Task, cells, stream_tasks
from editharness.data.columns import Columns
from editharness.data.outside import outside_columns, outside_scores
from editharness.data.readers import as_demos
from editharness.data.stamps import STAMP_COLUMN, Stamp, StampedFile, replaced_images
from editharness.data.writers import json_line
from editharness.errors import BadInput
from editharness.evolution.twins import Twins
from editharness.support.files import write_file
from editharness.web.labelling.screens import unreadable_images


class DemoFile:
    """Its text is read anew for each change, since a person may edit it by hand meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.demos: list[Demo] = []
        self.outdated: list[tuple[Demo, str]] = []
        """Labels with an image that is gone or was replaced, each with the cause."""
        self._added: list[Twins] = []
        earlier = _read(path) if _content(path).strip() else []
        for demo in earlier:
            replaced = [f"the image {p.name} was replaced" for p in replaced_images(demo, path.parent)]
            if causes := replaced + unreadable_images(demo):
                self.outdated.append((demo, "; ".join(causes)))
            else:
                self.demos.append(demo)
        self._earlier = Twins(list(filter(_has_sound_sources, earlier)))

    @property
    def rows(self) -> list[Demo]:
        return self.demos + [demo for demo, _ in self.outdated]

    def has_source_of(self, task: Task) -> bool:
        """Even as another file of the same picture."""
        return any(twins.find(source) for source in task.sources for twins in (self._earlier, *self._added))

    def add(self, demo: Demo) -> None:
        twins = Twins([demo])
        _append(self.path, to_json(_stamped(self._row(demo), demo)))
        self.demos.append(demo)
        self._added.append(twins)

    def remove_last(self) -> str:
        """Take back the last label that was added, and return the reason that the file gives for it."""
        others, line = self._split(self.demos[-1])
        write_file(self.path.resolve(), others)
        self.demos.pop()
        self._added.pop()
        return str(json.loads(line or "{}").get("reason") or "")

    def move_outdated(self, task: Task, target: Path) -> None:
        """Move to `target` the outdated labels that a new label for `task` takes the place of."""
        files = {p.path.resolve() for p in task.candidates if p.path}
        for demo, cause in list(self.outdated):
            shares_a_file = any(p.path and p.path.resolve() in files for p in demo.candidates)
            if demo.instruction == task.instruction and shares_a_file:
                others, line = self._split(demo)
                _append(target, line.strip())
                shutil.copymode(self.path, target)
                write_file(self.path.resolve(), others)
                self.outdated.remove((demo, cause))

    def _row(self, demo: Demo) -> dict[str, Any]:
        row: dict[str, Any] = json.loads(json_line(_record(demo), self.path))
        return row

    def _split(self, demo: Demo) -> tuple[bytes, bytes]:
        """The file without the demo's line, and that line. It is empty if the person has deleted it."""
        wanted, lines = self._row(demo), _content(self.path).splitlines(keepends=True)
        for index in reversed(range(len(lines))):
            try:
                row = json.loads(lines[index].strip() or "{}")
            except ValueError as error:
                raise BadInput(f"{self.path}, row {index + 1}: it is not valid JSON") from error
            if isinstance(row, dict) and _is_same_task(row, wanted):
                line = lines.pop(index)
                return b"".join(lines), line
        return b"".join(lines), b""


def _read(path: Path) -> list[Demo]:
    """As `read_demos`, which would refuse the labels that are outdated."""
    rows = list(stream_tasks(path))
    if causes := [row.cause for row in rows if isinstance(row, BadRow)]:
        raise BadInput.listing(causes)
    return as_demos([row for row in rows if isinstance(row, Task)])


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _append(path: Path, line: bytes) -> None:
    earlier = _content(path).rstrip()
    write_file(path.resolve(), (earlier + b"\n" if earlier else b"") + line + b"\n")


def _has_sound_sources(demo: Demo) -> bool:
    try:
        for source in demo.sources:
            source.pixels()
    except BadInput:
        return False
    return True


def _is_same_task(row: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whatever was done by hand to the scores, the spacing, and either the id or the instruction."""
    ours, theirs = (
        {os.path.normpath(str(name)) for name in cells.image_cells(each.get("candidates"))}
        for each in (row, other)
    )
    return ours == theirs and any(row.get(name) == other[name] for name in ("id", "instruction"))


def _record(demo: Demo) -> dict[str, Any]:
    record = {
        "id": demo.id,
        "instruction": demo.instruction,
        "source": list(demo.sources) if demo.sources[1:] else demo.sources[0],
        "candidates": list(demo.candidates),
        "scores": demo.scores,
    }
    optional = {"reason": demo.reason, "editors": list(demo.editors), "group": demo.group}
    # A column with a role, such as an earlier `winner` or `rationale`, would be read as part of this label.
    others: dict[str, Any] = {
        name: cell
        for name, cell in demo.columns.items()
        if isinstance(cell, str | int | float) and not any(Columns().assign([name]).values())
    }
    others |= outside_columns(outside_scores(demo))
    return record | {name: value for name, value in optional.items() if value} | others


def _stamped(row: dict[str, Any], demo: Demo) -> dict[str, Any]:
    """An embedded image needs no stamp: its copy beside the labels is named after its content."""
    sources = row["source"] if demo.sources[1:] else [row["source"]]
    named = zip(sources + row["candidates"], demo.sources + demo.candidates, strict=True)
    files = [StampedFile(path=name, sha256=picture.digest) for name, picture in named if picture.path]
    return row | {STAMP_COLUMN: Stamp(files=files)}
