"""The files that go with a file of labels: its skipped tasks, test set, outdated labels and lock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from editharness.errors import BadInput
from editharness.support.files import lock_out, reading, write_file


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
    for path in (out, held_out_path(out), outdated_path(out)):
        if path.exists() and any(map(path.samefile, inputs)):
            raise BadInput(f"{path} is the input, which is never changed: choose another --out")
    with lock_out(_hidden(out, "lock"), busy=f"another `editharness label` is writing {out}"):
        yield


def held_out_path(demos: Path) -> Path:
    return demos.with_suffix(".test.jsonl")


def outdated_path(demos: Path) -> Path:
    return demos.with_suffix(".outdated.jsonl")


def _hidden(demos: Path, suffix: str) -> Path:
    return demos.with_name(f".{demos.name}.{suffix}")
