"""Score a data set of any size into a file, keeping all of it, the best of it, or its preference pairs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from editharness.data import BadRow, Data, Task, stream_tasks
from editharness.data.writers import Record, check_format, write_records
from editharness.errors import BadInput, EditHarnessError
from editharness.evaluation.parquet_layout import ImageShapes, ParquetLayout
from editharness.evaluation.records import Keep, Top, flat_record, output_rows
from editharness.events import Listener, Note, ignore, track
from editharness.judging.judgement import Judgement
from editharness.serving.journal import Journal, key_of, open_journal
from editharness.serving.top import Cut, top_of

__all__ = ["Keep", "ScoreMany", "Summary", "Top", "check_output", "score_data"]

ScoreMany: TypeAlias = Callable[[Iterable[Task]], Iterator[Judgement]]

_CAUSES_KEPT = 10


@dataclass
class Summary:
    tasks: int = 0
    resumed: int = 0
    written: int = 0
    unscored: int = 0
    causes: list[str] = field(default_factory=list)
    """Of the first few unscored tasks."""
    top: Cut | None = None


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
    keep = keep or Keep()
    total, has_rivals, shapes = 0, False, ImageShapes()
    for row in track(stream_tasks(data, labels=False), "Reading", None, listener):
        total += 1
        has_rivals = has_rivals or isinstance(row, BadRow) or len(row.candidates) > 1
        if isinstance(row, Task):
            shapes.add(row)
    if (keep.best or keep.pairs) and not has_rivals:
        listener(Note("No task has two candidates to compare. If ids name rows, not tasks, add --column id="))
    layout = ParquetLayout(data, keep, shapes) if out.suffix.lower() == ".parquet" else None
    name = data.table.name
    job = {"input": os.path.relpath(name, out.parent) if data.table.files else name, **job}
    summary = Summary(top=Cut() if keep.top else None)

    def records(journal: Journal) -> Iterator[Record]:
        judged = track(_judged(data, score, journal, summary), "Scoring", total, listener)
        chosen: Iterable[tuple[Task | BadRow, Judgement, list[int]]]
        if summary.top:
            chosen = top_of(judged, data, keep, out.parent, summary.top)
        else:
            chosen = ((row, judgement, keep.among(judgement.scores)) for row, judgement in judged)
        for row, judgement, kept in chosen:
            for output in output_rows(row, judgement, keep, kept):
                summary.written += 1
                yield layout.record(output) if layout else flat_record(output)
        if out.suffix.lower() != ".jsonl":
            journal.check_output()  # Someone may have edited the earlier table during this run.

    with open_journal(out, job, overwrite, listener) as journal:
        try:
            write_records(out, records(journal), layout and layout.schema, journal.expect_output)
        except OSError as error:
            cause = error.strerror or error
            raise EditHarnessError(f"cannot write {out}: {cause}. The same command resumes") from error
    return summary


def check_output(data: Data, out: Path) -> None:
    if out.exists() and any(map(out.samefile, data.table.files)):
        raise BadInput(f"{out} is the input, which is never overwritten: choose another --out")
    check_format(out)


def _judged(
    data: Data, score: ScoreMany, journal: Journal, summary: Summary
) -> Iterator[tuple[Task | BadRow, Judgement]]:
    """The scorer has its own pass over the data: it may look past many finished rows, holding none."""
    sent: deque[bytes] = deque()

    def unfinished() -> Iterator[Task]:
        for row in stream_tasks(data, labels=False):
            if isinstance(row, Task) and journal.recall(row) is None:
                sent.append(key_of(row))
                yield row

    fresh = score(unfinished())
    for row in stream_tasks(data, labels=False):
        if isinstance(row, BadRow):
            judgement = Judgement.unscored(row.id, row.cause)
        elif recalled := journal.recall(row):
            judgement = recalled
            summary.resumed += 1
        else:
            answer = next(fresh, None)
            cause = f"{row.label} changed while it was being scored; run the command again"
            if answer is None or answer.id != row.id:
                raise BadInput(cause)
            key, row = sent.popleft(), row.current()
            if key == key_of(row):
                judgement = answer
                journal.record(key, judgement)
            else:
                count = len(row.candidates)
                judgement = Judgement.unscored(row.id, cause, candidates=count, library=answer.library)
        summary.tasks += 1
        if judgement.error is not None:
            summary.unscored += 1
            if len(summary.causes) < _CAUSES_KEPT:
                summary.causes.append(judgement.error)
        yield row, judgement
    next(fresh, None)  # Lets the scorer stop its workers.
