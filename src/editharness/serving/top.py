"""The highest-scoring edits of a whole data set, which are known only when all of it is scored."""

import json
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from editharness.data import BadRow, Data, Task, stream_tasks
from editharness.errors import BadInput
from editharness.evaluation.records import Keep
from editharness.judging.judgement import Judgement
from editharness.serving.journal import key_of


@dataclass
class Cut:
    """Where `--top` fell."""

    kept: int = 0
    among: int = 0
    lowest_score: float | None = None
    ties_left_out: int = 0
    """Edits with the lowest score for which there was no room. The first in the input are kept."""


def top_of(
    judged: Iterable[tuple[Task | BadRow, Judgement]], data: Data, keep: Keep, folder: Path, cut: Cut
) -> Iterator[tuple[Task, Judgement, list[int]]]:
    """Each task with the candidates that are kept, as `cut` is filled in.

    The judgements wait in a nameless file in `folder`, so that memory holds only a number for each edit.
    """
    assert keep.top
    scores = array("d")
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=folder) as spool:
        for row, judgement in judged:
            contenders = replace(keep, min_score=None).among(judgement.scores)
            scores.extend(judgement.scores[index] or 0 for index in contenders)
            print(json.dumps([_identity(row), judgement.model_dump()]), file=spool)
        cut.among = len(scores)
        lowest, room_for_ties = _last_place(scores, keep.top.of(len(scores)))

        spool.seek(0)
        for row in stream_tasks(data, labels=False):
            identity, stored = json.loads(next(spool, "[null, null]"))
            if identity != _identity(row):
                raise BadInput(
                    f"{data.table.name}: {row.id} changed while it was being scored; run the command again"
                )
            if isinstance(row, BadRow):
                continue
            judgement, kept = Judgement.model_validate(stored), []
            for index in keep.among(judgement.scores):
                score = judgement.scores[index]
                assert score is not None
                if score == lowest and not room_for_ties:
                    cut.ties_left_out += 1
                elif score >= lowest:
                    room_for_ties -= score == lowest
                    cut.lowest_score = min(score, cut.lowest_score or score)
                    kept.append(index)
            cut.kept += len(kept)
            yield row, judgement, kept


def _last_place(scores: "array[float]", places: int) -> tuple[float, int]:
    """The lowest score that has a place, and how many of the places go to that score."""
    if not places:
        return np.inf, 0
    ordered = np.frombuffer(scores)
    ordered.sort()
    top = ordered[-places:]
    return float(top[0]), int(np.searchsorted(top, top[0], "right"))


def _identity(row: Task | BadRow) -> str:
    return f"{row.id} {key_of(row).hex()}" if isinstance(row, Task) else row.id
