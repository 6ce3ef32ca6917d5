"""Which editor is best, when candidates carry their editor's name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np
from pydantic import BaseModel, ConfigDict

from editharness.data import Demo, Task, source_groups
from editharness.evaluation.intervals import Estimate, Floats, bootstrap, ratio, spearman
from editharness.evaluation.metrics import standing
from editharness.judging.judgement import Judgement

WIN_RULE = "against other editors on the same task; a tie counts half; unscored candidates are left out"


@dataclass(frozen=True)
class Contest:
    """Candidates that compete. Each list has a value for each of them, and NaN where that is unknown."""

    source: int
    editors: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    """How high the judge puts it: by its tier or, if it was judged alone, by its score."""
    labels: list[float] = field(default_factory=list)
    """People's scores."""


class EditorStanding(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    win_rate: Estimate | None
    people_win_rate: Estimate | None
    unscored: int


def rank_editors(tasks: Sequence[Task], judgements: Sequence[Judgement]) -> list[EditorStanding]:
    """Best first. Empty unless at least two editors meet on a task."""
    if len({name for task in tasks for name in task.editors}) < 2:
        return []
    contests = find_contests(tasks, judgements)
    by_judge = _win_rates(contests, lambda contest: contest.levels)
    by_people = _win_rates(contests, lambda contest: contest.labels)
    unscored: dict[str, int] = defaultdict(int)
    for contest in contests:
        for name, level in zip(contest.editors, contest.levels, strict=True):
            unscored[name] += isnan(level)
    editors = [
        EditorStanding(name=name, win_rate=by_judge[name], people_win_rate=by_people[name], unscored=count)
        for name, count in sorted(unscored.items())
    ]
    if not any(editor.win_rate or editor.people_win_rate for editor in editors):
        return []
    return sorted(editors, key=lambda editor: -editor.win_rate.value if editor.win_rate else 1)


def per_editor_correlation(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> Estimate | None:
    """ImagenHub's figure: the tanh of the mean over editors of Spearman's correlation with the ratings."""
    # Scores that take no more values than a task has candidates are places, which differ in meaning by task.
    values = {score for demo in demos for score in demo.scores}
    if len(values) <= max((len(demo.scores) for demo in demos), default=0):
        return None
    rated = [
        (editor, rating, score, source)
        for demo, judgement, source in zip(demos, judgements, source_groups(demos), strict=True)
        for editor, rating, score in zip(demo.editors, demo.scores, judgement.scores, strict=False)
        if score is not None
    ]
    if not rated:
        return None
    editors, ratings, scores, sources = map(np.array, zip(*rated, strict=True))
    members = [np.flatnonzero(editors == name) for name in np.unique(editors)]

    def statistic(weights: Floats) -> Floats:
        each = [spearman(ratings[rows], scores[rows], weights[:, rows]) for rows in members]
        return np.asarray(np.tanh(np.ma.masked_invalid(each).mean(0).filled(np.nan)))

    return bootstrap(statistic, sources.tolist(), len(rated), "correlation")


def find_contests(tasks: Sequence[Task], judgements: Sequence[Judgement]) -> list[Contest]:
    """Each task is one, and so are the single candidates that answer the same instruction and source."""
    contests: dict[Hashable, Contest] = {}
    for index, (task, judgement, source) in enumerate(
        zip(tasks, judgements, source_groups(tasks), strict=True)
    ):
        if not task.editors:
            continue
        count = len(task.candidates)
        unknown = [nan] * count
        scores = np.array(judgement.scores or unknown, float)
        key = index if count > 1 else (task.instruction, *(each.identity for each in task.sources))
        contest = contests.setdefault(key, Contest(source))
        contest.editors.extend(task.editors)
        contest.scores.extend(scores)
        contest.levels.extend(standing(judgement, count) if count > 1 else scores)
        contest.labels.extend(task.scores if isinstance(task, Demo) else unknown)
    return list(contests.values())


def _win_rates(
    contests: Iterable[Contest], heights: Callable[[Contest], list[float]]
) -> dict[str, Estimate | None]:
    results: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for contest in contests:
        signs = np.sign(np.subtract.outer(heights(contest), heights(contest)))
        for name in set(contest.editors):
            mine = np.array(contest.editors) == name
            met = signs[mine][:, ~mine]
            results[name].append((np.nansum(met + 1) / 2, int(np.isfinite(met).sum()), contest.source))
    rates = {}
    for name, rows in results.items():
        wins, meetings, sources = zip(*rows, strict=True)
        rates[name] = ratio(wins, meetings, sources, "share")
    return rates
