"""Score a data set of any size into a file, keeping all of it, the best of it, or its preference pairs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from editharness.data import BadRow, Data, Task, stream_tasks
from editharness.data.merging import PerCandidate
from editharness.data.writers import Record, check_format, write_records
from editharness.errors import BadInput
from editharness.evaluation.journal import Journal, open_journal
from editharness.events import Listener, Note, ignore, track
from editharness.judging.judgement import Judgement

ScoreMany: TypeAlias = Callable[[Iterable[Task]], Iterator[Judgement]]

_CAUSES_KEPT = 10
_OWN_NAMES = {*Judgement.model_fields, "instruction", "source", "candidates", "editors", "group"}


@dataclass(frozen=True)
class Keep:
    """Which candidates are written. With `pairs`, the other two say which may be the chosen one."""

    best: bool = False
    min_score: float | None = None
    pairs: bool = False

    def among(self, scores: Sequence[float | None]) -> list[int]:
        scored = {index: score for index, score in enumerate(scores) if score is not None}
        kept = [i for i, score in scored.items() if self.min_score is None or score >= self.min_score]
        if not self.best:
            return kept
        # An unscored candidate might have been the best.
        return [max(kept, key=scored.__getitem__)] if kept and None not in scores else []


@dataclass
class Summary:
    tasks: int = 0
    resumed: int = 0
    written: int = 0
    unscored: int = 0
    causes: list[str] = field(default_factory=list)
    """Of the first few unscored tasks."""


def score_data(
    data: Data,
    out: Path,
    score: ScoreMany,
    job: Mapping[str, str],
    *,
    keep: Keep | None = None,
    overwrite: bool = False,
    listener: Listener = ignore,
) -> Summary:
    """Write the judgements of `score`, such as `harness.score_many`, in input order.

    `job` names what the scores depend on besides the data: an earlier run resumes only if it is the same.
    """
    check_output(data, out)
    keep, total, rivals = keep or Keep(), 0, False
    for row in track(stream_tasks(data, labels=False), "Reading", None, listener):
        total += 1
        rivals = rivals or isinstance(row, BadRow) or len(row.candidates) > 1
    if (keep.best or keep.pairs) and not rivals:
        listener(Note("No task has two candidates to compare. If ids name rows, not tasks, add --column id="))
    name = data.table.name
    job = {"input": os.path.relpath(name, out.parent) if data.table.files else name, **job}
    summary = Summary()

    def records(journal: Journal) -> Iterator[Record]:
        for row, judgement in track(_judged(data, score, journal, summary), "Scoring", total, listener):
            for record in _records(row, judgement, keep):
                summary.written += 1
                yield record

    with open_journal(out, job, overwrite) as journal:
        write_records(out, records(journal))
    return summary


def check_output(data: Data, out: Path) -> None:
    if out.exists() and any(map(out.samefile, data.table.files)):
        raise BadInput(f"{out} is the input, which is never overwritten: choose another --out")
    check_format(out)


def _judged(
    data: Data, score: ScoreMany, journal: Journal, summary: Summary
) -> Iterator[tuple[Task | BadRow, Judgement]]:
    """The scorer has its own pass over the data: it may look past many finished rows, holding none."""
    ahead = stream_tasks(data, labels=False)
    fresh = score(row for row in ahead if isinstance(row, Task) and journal.recall(row) is None)
    for row in stream_tasks(data, labels=False):
        if isinstance(row, BadRow):
            judgement = Judgement.unscored(row.id, row.cause)
        elif recalled := journal.recall(row):
            judgement = recalled
            summary.resumed += 1
        else:
            answer = next(fresh, None)
            if answer is None or answer.id != row.id:
                raise BadInput(f"{row.label} changed while it was being scored; run the command again")
            journal.record(row, judgement := answer)
        summary.tasks += 1
        if judgement.error is not None:
            summary.unscored += 1
            if len(summary.causes) < _CAUSES_KEPT:
                summary.causes.append(judgement.error)
        yield row, judgement
    next(fresh, None)  # Lets the scorer stop its workers.


def _records(row: Task | BadRow, judgement: Judgement, keep: Keep) -> Iterator[Record]:
    if isinstance(row, BadRow):
        if keep == Keep():
            yield _with_columns(judgement.model_dump(), row.columns)
    elif keep == Keep():
        yield _task_record(row, judgement.model_dump(), range(len(row.candidates)))
    elif keep.pairs:
        yield from _pair_records(row, judgement, keep.among(judgement.scores))
    elif kept := keep.among(judgement.scores):
        yield _task_record(row, judgement.only(kept).model_dump() | {"kept": kept}, kept)


def _task_record(task: Task, judgement: Mapping[str, Any], kept: Sequence[int]) -> Record:
    record = {"id": task.id, **_shared(task), "candidates": [task.candidates[index] for index in kept]}
    if task.editors:
        record["editors"] = [task.editors[index] for index in kept]
    return _with_columns({**record, **judgement}, _columns_of(task, kept))


def _pair_records(task: Task, judgement: Judgement, kept: Sequence[int]) -> Iterator[Record]:
    """Every kept candidate against each one in a lower tier. A tie is no preference."""
    tiers = judgement.places
    for pair in ((a, b) for a in kept for b in sorted(tiers) if tiers[a] < tiers[b]):
        record = {"id": f"{task.id}:{pair[0]}>{pair[1]}", **_shared(task)}
        for side, index in zip(("chosen", "rejected"), pair, strict=True):
            record |= {side: task.candidates[index], f"{side}_score": judgement.scores[index]}
            record |= {f"{side}_editor": task.editors[index]} if task.editors else {}
        yield _with_columns(record | {"library": judgement.library}, _columns_of(task, pair))


def _shared(task: Task) -> dict[str, Any]:
    source = list(task.sources) if task.sources[1:] else task.sources[0]
    return {"instruction": task.instruction, "source": source} | ({"group": task.group} if task.group else {})


def _columns_of(task: Task, kept: Sequence[int]) -> dict[str, Any]:
    return {
        name: [cell[index] for index in kept] if isinstance(cell, PerCandidate) else cell
        for name, cell in task.columns.items()
    }


def _with_columns(record: dict[str, Any], columns: Mapping[str, Any]) -> Record:
    """An input column whose name the output needs, such as people's `scores`, gets the prefix `input_`."""
    for name, cell in columns.items():
        if name == "id" and str(cell) == record["id"]:
            continue
        free = name
        while free in record or free in _OWN_NAMES or (free != name and free in columns):
            free = f"input_{free}"
        record[free] = cell
    return record
