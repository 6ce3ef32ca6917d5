"""What labelling keeps on disk. Each change replaces a whole file, so a kill never leaves half a line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from editharness.data import Demo, Task, read_demos
from editharness.data.columns import Columns
from editharness.data.writers import json_line
from editharness.errors import BadInput
from editharness.evolution.twins import Twins
from editharness.files import lock_out, reading, write_file


@dataclass(frozen=True)
class _Label:
    demo: Demo
    line: bytes
    twins: Twins


class DemoFile:
    """A file of demos that grows by a line at a time. Lines that it did not add are never touched."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._earlier = read_demos(path) if self._content().strip() else []
        self._earlier_twins = Twins(self._earlier)
        self._added: list[_Label] = []

    @property
    def demos(self) -> list[Demo]:
        return self._earlier + [label.demo for label in self._added]

    def has_source_of(self, task: Task) -> bool:
        """Even as another file of the same picture."""
        finders = [self._earlier_twins, *(label.twins for label in self._added)]
        return any(twins.find(source) for source in task.sources for twins in finders)

    def add(self, demo: Demo) -> None:
        label = _Label(demo, json_line(_record(demo), self.path), Twins([demo]))
        content = self._content().rstrip()
        write_file(self.path.resolve(), content + b"\n" * bool(content) + label.line)
        self._added.append(label)

    def remove_last(self) -> None:
        before, _, after = self._content().rpartition(self._added[-1].line)
        write_file(self.path.resolve(), before + after)
        self._added.pop()

    def _content(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


class _Skips(BaseModel):
    format: Literal[1] = 1
    screens: list[str] = []


class SkipFile:
    """The keys of the screens that were skipped. A skip is no label, so it stays out of the demos."""

    def __init__(self, demos: Path) -> None:
        self._path = _hidden(demos, "skipped.json")
        with reading(self._path):
            stored = _Skips.model_validate_json(self._path.read_bytes()) if self._path.exists() else _Skips()
        self.keys = frozenset(stored.screens)

    def save(self, keys: frozenset[str]) -> None:
        write_file(self._path, _Skips(screens=sorted(keys)).model_dump_json() + "\n")
        self.keys = keys


@contextmanager
def lock_output(out: Path, inputs: Sequence[Path] = ()) -> Iterator[None]:
    """Check that the labels can go to `out`, and keep other processes from writing there."""
    if out.suffix != ".jsonl" or out.is_dir():
        raise BadInput(f"--out must name a file that ends in .jsonl, not {out}")
    for path in (out, held_out_path(out)):
        if path.exists() and any(map(path.samefile, inputs)):
            raise BadInput(f"{path} is the input, which is never changed: choose another --out")
    with lock_out(_hidden(out, "lock"), busy=f"another `editharness label` is writing {out}"):
        yield


def held_out_path(demos: Path) -> Path:
    return demos.with_suffix(".test.jsonl")


def _hidden(demos: Path, suffix: str) -> Path:
    return demos.with_name(f".{demos.name}.{suffix}")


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
    others = {
        name: cell
        for name, cell in demo.columns.items()
        if isinstance(cell, str | int | float) and not any(Columns().assign([name]).values())
    }
    return record | {name: value for name, value in optional.items() if value} | others
