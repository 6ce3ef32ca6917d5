"""Which editor is best, when candidates carry their editor's name."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict

from editharness.data import Demo, Task, source_groups
from editharness.evaluation.intervals import Estimate, Floats, bootstrap, ratio, spearman
from editharness.evaluation.metrics import standing
from editharness.judging.judgement import Judgement

WIN_RULE = "against other editors on the same task; a tie counts half; unscored candidates are left out"

# Candidates that compete: each one's editor and how high it stands (NaN if unknown), and their source.
Contest: TypeAlias = tuple[list[str], list[float], int]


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
    ours = list(map(judged_levels, tasks, judgements))
    theirs = [task.scores if isinstance(task, Demo) else [np.nan] * len(task.candidates) for task in tasks]
    by_judge, by_people = _win_rates(find_contests(tasks, ours)), _win_rates(find_contests(tasks, theirs))
    unscored: dict[str, int] = defaultdict(int)
    for task, levels in zip(tasks, ours, strict=True):
        for name, level in zip(task.editors, levels, strict=False):
            unscored[name] += bool(np.isnan(level))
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
    if len({s for demo in demos for s in demo.scores}) <= max((len(d.scores) for d in demos), default=0):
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


def judged_levels(task: Task, judgement: Judgement) -> Floats:
    """How high each candidate stands: by its tier or, if it is alone, by its score."""
    if task.candidates[1:]:
        return standing(judgement, len(task.candidates))
    return np.array(judgement.scores or [None] * len(task.candidates), float)


def find_contests(tasks: Sequence[Task], levels: Sequence[Iterable[float]]) -> list[Contest]:
    """Each task is one, and so are the single candidates that answer the same instruction and source."""
    contests: dict[Hashable, Contest] = {}
    for index, (task, source) in enumerate(zip(tasks, source_groups(tasks), strict=True)):
        if task.editors:
            key = index if task.editors[1:] else (task.instruction, *(s.identity for s in task.sources))
            names, heights, _ = contests.setdefault(key, ([], [], source))
            names.extend(task.editors)
            heights.extend(levels[index])
    return list(contests.values())


def _win_rates(contests: Iterable[Contest]) -> dict[str, Estimate | None]:
    results: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for names, levels, source in contests:
        signs = np.sign(np.subtract.outer(levels, levels))
        for name in set(names):
            mine = np.array(names) == name
            met = signs[mine][:, ~mine]
            results[name].append((np.nansum(met + 1) / 2, int(np.isfinite(met).sum()), source))
    rates = {}
    for name, rows in results.items():
        wins, meetings, sources = zip(*rows, strict=True)
        rates[name] = ratio(wins, meetings, sources, "share")
    return rates
