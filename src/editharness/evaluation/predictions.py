"""Judgements made earlier, or by another system, lined up with the tasks that they are about."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from editharness.data import Task, cells
from editharness.data.formats import open_file
from editharness.data.labels import Ballot, Vote, vote_of
from editharness.data.tables import Row
from editharness.errors import BadInput
from editharness.judging.judgement import Judgement, rank

_FIELDS = ("id", "scores", "ranking", "vote", "error", "library", "benchmark", "dimension")


class Prediction(Judgement):
    """A judgement on any scale. One that was given as a `vote` can tell the two kinds of tie apart."""

    vote: Vote | None = None


def read_predictions(path: Path, tasks: Sequence[Task], benchmark: str | None = None) -> list[Judgement]:
    """One judgement for each task, matched by id. A task that has none is unscored."""
    rows = _rows_by_id(path, benchmark)
    if not any(task.id in rows for task in tasks):
        theirs = repr(next(iter(rows))) if rows else "nothing"
        raise BadInput(f"no id in {path} is a task's: it starts with {theirs}, the data with {tasks[0].id!r}")
    sharing = Counter((task.id, _dimension(task)) for task in tasks)
    namesakes, seen = Counter(task.id for task in tasks), Counter[Any]()
    judgements: list[Judgement] = []
    causes = []
    for task in tasks:
        offered, key, count = rows.get(task.id, []), (task.id, ""), namesakes[task.id]
        if _dimension(task) and any(row.cells.get("dimension") for row in offered):
            offered = [row for row in offered if row.cells.get("dimension") == _dimension(task)]
            key, count = (task.id, _dimension(task)), sharing[task.id, _dimension(task)]
        try:
            judgements.append(_prediction(offered, seen[key], count, task))
        except BadInput as error:
            causes.append(str(error))
        seen[key] += 1
    if causes:
        raise BadInput.listing(causes)
    return judgements


def _dimension(task: Task) -> str:
    return str(task.columns.get("dimension") or "")


def _rows_by_id(path: Path, benchmark: str | None) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    causes = []
    for row in open_file(path, lambda header: sum(name.lower() in _FIELDS for name in header)).rows():
        fields = {name.lower(): cell for name, cell in row.cells.items() if name.lower() in _FIELDS}
        if row.fault or not isinstance(fields.get("id"), str | int | float):
            causes.append(f"{row.origin}: {row.fault or 'a prediction needs an id'}")
        elif not benchmark or (fields.get("benchmark") or benchmark) == benchmark:
            rows.setdefault(cells.text(fields["id"], "id"), []).append(Row(row.origin, fields))
    if causes:
        raise BadInput.listing(causes)
    return rows


def _prediction(rows: Sequence[Row], turn: int, namesakes: int, task: Task) -> Judgement:
    """Tasks that share an id take its predictions in order. Spare ones must not contradict each other."""
    if not rows:
        return Judgement.unscored(
            task.id, f"{task.label}: it has no prediction", candidates=len(task.candidates)
        )
    if len(rows) == namesakes:
        return _parse(rows[turn], task)
    first, *others = (_parse(row, task) for row in rows)
    # Each rater may have seen the candidates in another order; a demo has the order of its first row.
    if any(Counter(other.scores) != Counter(first.scores) for other in others) or (
        not getattr(task, "votes", ()) and any(other.ranking != first.ranking for other in others)
    ):
        raise BadInput(f"{rows[1].origin}: the id {task.id!r} already has another prediction")
    if namesakes > 1 and not _dimension(task):
        raise BadInput(
            f"{task.label}: {namesakes} tasks have the id {task.id!r}, but {len(rows)} predictions"
        )
    return first


def _parse(row: Row, task: Task) -> Prediction:
    fields, count = row.cells, len(task.candidates)
    try:
        vote = (
            vote_of(fields["vote"]) if count == 2 and "scores" not in fields and _has_vote(fields) else None
        )
        scores = _scores(fields, task) if vote is None else [float(vote == "left"), float(vote == "right")]
        ranking = _ranking(cells.unpacked(fields.get("ranking")), scores)
    except BadInput as error:
        raise BadInput(f"{row.origin}: {error}") from error
    cause = f"{row.origin}: {fields.get('error') or 'a score is missing'}" if None in scores else None
    library = str(fields.get("library") or "")
    return Prediction(id=task.id, scores=scores, ranking=ranking, error=cause, library=library, vote=vote)


def _has_vote(fields: Mapping[str, Any]) -> bool:
    return not cells.is_blank(fields.get("vote"))


def _scores(fields: Mapping[str, Any], task: Task) -> list[float | None]:
    if not fields.keys() & {"scores", "vote"}:
        raise BadInput("a prediction needs scores")
    given, count = fields.get("scores"), len(task.candidates)
    if isinstance(given, dict):
        if _dimension(task) not in given:
            raise BadInput(f"the scores have no dimension {_dimension(task)!r}")
        given = given[_dimension(task)]
    if cells.is_blank(given) or cells.unpacked(given) == []:
        return [None] * count
    scores = [cells.number(cell) for cell in cells.several(given, count)]
    if len(scores) != count:
        raise BadInput(f"there are {len(scores)} scores, but {task.label} has {count} candidates")
    if not all(score is None or math.isfinite(score) for score in scores):
        raise BadInput("scores must be finite numbers")
    return scores


def _ranking(given: Any, scores: Sequence[float | None]) -> list[list[int]]:
    if cells.is_blank(given) or given == []:
        return rank(scores)
    if isinstance(given, str):
        levels = Ballot([score is not None for score in scores]).scores(given)
        return rank([None if score is None else level for score, level in zip(scores, levels, strict=True)])
    tiered = isinstance(given, list) and all(isinstance(tier, list) for tier in given)
    named = [index for tier in given for index in tier] if tiered else [None]
    scored = [index for index, score in enumerate(scores) if score is not None]
    if not all(type(index) is int for index in named) or Counter(named) != Counter(scored):
        raise BadInput(
            f"the ranking {cells.shown(given)} must list tiers, best first, that hold each scored "
            "candidate once, such as [[1], [0, 2]]"
        )
    return list(given)
