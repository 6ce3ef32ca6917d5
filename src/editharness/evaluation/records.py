"""The rows that a scored task becomes: all of it, the best of it, or its preference pairs."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from editharness.data import BadRow, Picture, Task
from editharness.data.merging import PerCandidate
from editharness.data.outside import columns_for
from editharness.errors import BadImage, BadInput
from editharness.judging.judgement import Judgement

# Of the sources and then the candidates, so that an image that is replaced later inherits no score.
HASHES = "image_hashes"
_OWN_NAMES = {HASHES, *Judgement.model_fields, "instruction", "source", "candidates", "editors", "group"}


@dataclass(frozen=True)
class Top:
    """How many edits of a whole data set to keep: `Top(1000)` or `Top("50%")`."""

    amount: int | str

    def __post_init__(self) -> None:
        is_well_formed = re.fullmatch(r"[0-9]+|[0-9]*\.?[0-9]+%", str(self.amount))
        # Only an amount above zero, and a share of at most 100%, keeps exactly one edit out of one.
        if not is_well_formed or self.of(1) != 1:
            raise BadInput(f"--top takes a count, such as 1000, or a share, such as 50%, not {self.amount!r}")

    def of(self, total: int) -> int:
        """A share is rounded up."""
        number, percent, _ = str(self.amount).partition("%")
        return math.ceil(Fraction(number) * total / 100) if percent else min(int(number), total)


@dataclass(frozen=True)
class Keep:
    """Which candidates are written. With `pairs`, the others say which may be the chosen one."""

    best: bool = False
    min_score: float | None = None
    pairs: bool = False
    top: Top | None = None

    @property
    def is_everything(self) -> bool:
        return self == Keep()

    def among(self, scores: Sequence[float | None]) -> list[int]:
        """Of one task, before `top` is applied."""
        scored = {index: score for index, score in enumerate(scores) if score is not None}
        kept = [i for i, score in scored.items() if self.min_score is None or score >= self.min_score]
        if not self.best:
            return kept
        # An unscored candidate might have been the best.
        return [max(kept, key=scored.__getitem__)] if kept and None not in scores else []


@dataclass(frozen=True)
class OutputRow:
    """One row to write."""

    own: dict[str, Any]
    columns: Mapping[str, Any]
    """The input's other cells."""
    kept: Sequence[int] | None = None
    """The places in the input of its candidates, when it has only some of them."""


def output_rows(row: Task | BadRow, judgement: Judgement, keep: Keep, kept: list[int]) -> Iterator[OutputRow]:
    if isinstance(row, BadRow):
        if keep.is_everything:
            yield OutputRow(judgement.model_dump(), row.columns)
    elif keep.is_everything:
        yield OutputRow(_task_fields(row, range(len(row.candidates))) | judgement.model_dump(), row.columns)
    elif keep.pairs:
        yield from _pairs(row, judgement, kept)
    elif kept:
        own = _task_fields(row, kept) | judgement.only(kept).model_dump() | {"kept": kept}
        yield OutputRow(own, _columns(row, kept), kept)


def flat_record(output: OutputRow) -> dict[str, Any]:
    """For JSON Lines and CSV, where a column that differs between a task's rows can be a list."""
    record = dict(output.own)
    for name, cell in output.columns.items():
        if isinstance(cell, PerCandidate) and output.kept is not None:
            cell = [cell[index] for index in output.kept]
        if not (name == "id" and isinstance(cell, str) and cell == record["id"]):
            record[carried_name(name, record, output.columns)] = cell
    return record


def carried_name(name: str, taken: Collection[str], inputs: Collection[str]) -> str:
    """An input column whose name the output needs, such as people's `scores`, gets the prefix `input_`."""
    free = name
    while free in taken or free in _OWN_NAMES or (free != name and free in inputs):
        free = f"input_{free}"
    return free


def short_hash(picture: Picture) -> str | None:
    try:
        return picture.digest[:16]
    except BadImage:
        return None


def _columns(task: Task, kept: Sequence[int]) -> dict[str, Any]:
    """Outside scores stay with their candidates. A column of long rows is cut down when it is written."""
    long = {name: cell for name, cell in task.columns.items() if isinstance(cell, PerCandidate)}
    return {**task.columns, **columns_for(task, kept), **long}


def _task_fields(task: Task, kept: Sequence[int]) -> dict[str, Any]:
    candidates = [task.candidates[index] for index in kept]
    hashes = list(map(short_hash, [*task.sources, *candidates]))
    fields = {"id": task.id, **_shared(task), "candidates": candidates, HASHES: hashes}
    if task.editors:
        fields["editors"] = [task.editors[index] for index in kept]
    return fields


def _pairs(task: Task, judgement: Judgement, kept: Sequence[int]) -> Iterator[OutputRow]:
    """Every kept candidate against each one in a lower tier. A tie is no preference."""
    tiers = judgement.places
    for pair in ((a, b) for a in kept for b in sorted(tiers) if tiers[a] < tiers[b]):
        own = {"id": f"{task.id}:{pair[0]}>{pair[1]}", **_shared(task)}
        for side, index in zip(("chosen", "rejected"), pair, strict=True):
            own |= {side: task.candidates[index], f"{side}_score": judgement.scores[index]}
            own |= {f"{side}_editor": task.editors[index]} if task.editors else {}
        yield OutputRow(own | {"library": judgement.library}, _columns(task, pair), pair)


def _shared(task: Task) -> dict[str, Any]:
    source = list(task.sources) if len(task.sources) > 1 else task.sources[0]
    return {"instruction": task.instruction, "source": source} | ({"group": task.group} if task.group else {})
