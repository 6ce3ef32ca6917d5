"""What a file of scores comes to: for all its edits, for each editor, and for each value of a column."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from pydantic import BaseModel, ConfigDict

from editharness.data import Picture, Task, cells, source_groups
from editharness.data.columns import listed
from editharness.errors import BadInput
from editharness.evaluation.head_to_head import HeadToHead, compare_editors
from editharness.evaluation.intervals import Estimate, share
from editharness.evaluation.means import mean_of, pooled
from editharness.evaluation.scored import Scored, read_scores
from editharness.events import Listener, ignore, track
from editharness.judging.judgement import Aspects, Judgement

EDITOR = "editor"
_FAULTS_LISTED = 3
_NOT_GROUPED_BY = {*Judgement.model_fields, "source", "candidates", "editors", "kept"} - {"id", "library"}


class Fault(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    edits: int
    share: Estimate
    """Of the scored edits."""
    points: float
    """What it costs an edit that has it, on average."""


class GroupSummary(BaseModel):
    """Some edits. The unscored count towards `edits` and `unscored` only."""

    model_config = ConfigDict(frozen=True)

    name: str
    edits: int
    sources: int
    mean: Estimate | None
    spread: float | None
    """The standard deviation of the scores."""
    aspects: dict[str, Estimate]
    """The mean of each aspect that the edits have."""
    unscored: int
    unscored_share: Estimate | None
    faults: list[Fault]
    """The commonest few."""


class ScoreSummary(BaseModel):
    """Intervals are 95%, by source."""

    model_config = ConfigDict(frozen=True)

    tasks: int
    overall: GroupSummary
    by: dict[str, list[GroupSummary]]
    """For each column, a group for each of its values, the highest mean first."""
    comparisons: list[HeadToHead]
    """Between editors."""
    cautions: list[str]


@dataclass(frozen=True)
class _JudgedEdit:
    score: float | None
    aspects: Aspects | None
    faults: dict[str, float]
    source: int


@dataclass
class _Collected:
    """All that a summary needs of a file. Its images, evidence and reasoning are let go row by row."""

    columns: dict[str, list[Any]]
    tasks: list[Task] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    faults: list[list[dict[str, float]]] = field(default_factory=list)
    known_columns: dict[str, None] = field(default_factory=dict)
    unreadable: int = 0
    filtered: bool = False
    _stand_ins: dict[Path, Picture] = field(default_factory=dict)

    def add(self, row: Scored) -> None:
        if not row.candidates:
            self.unreadable += 1
            return
        values = {name: cell for name, cell in row.cells.items() if name not in _NOT_GROUPED_BY}
        values |= {EDITOR: list(row.editors)} if row.editors else {}
        values |= {"source": row.sources[0].name} if row.sources[0].path else {}
        self.known_columns |= dict.fromkeys(values)
        for name, column in self.columns.items():
            column.append(cells.unpacked(values.get(name)))
        task = Task(
            instruction=row.instruction or "none",
            sources=tuple(map(self._stand_in, row.sources)),
            candidates=tuple(map(self._stand_in, row.candidates)),
            group=str(row.cells.get("group") or "") or None,
            editors=row.editors,
        )
        self.tasks.append(task)
        self.judgements.append(row.judgement.model_copy(update={"findings": [], "reasoning": []}))
        self.faults.append(list(map(row.faults, range(len(row.candidates)))))
        self.filtered |= not cells.is_blank(row.cells.get("kept"))

    def _stand_in(self, picture: Picture) -> Picture:
        """A few bytes that are equal for equal images, which is all that grouping by source asks of them."""
        if picture.path is None:
            return Picture(picture.identity.encode())
        if picture.path not in self._stand_ins:
            self._stand_ins[picture.path] = Picture(os.fsencode(picture.identity))
        return self._stand_ins[picture.path]


def summarise(
    scores: str | os.PathLike[str], by: str | Iterable[str] = (), *, listener: Listener = ignore
) -> ScoreSummary:
    """Of a file that `score --data` wrote. Edits are grouped by editor, if known, and by each of `by`."""
    asked = [EDITOR if name == "editors" else name for name in ([by] if isinstance(by, str) else by)]
    rows = _Collected({name: [] for name in (*asked, EDITOR)})
    for row in track(read_scores(Path(scores)), "Summarising", None, listener):
        rows.add(row)
    if unknown := [name for name in asked if name not in rows.known_columns]:
        raise BadInput(f"--by: {scores} has no column {unknown[0]!r}. It has: {listed(rows.known_columns)}")
    edits = list(map(_edits, rows.judgements, rows.faults, source_groups(rows.tasks)))
    groups = {
        name: _groups(edits, column) for name, column in rows.columns.items() if name in rows.known_columns
    }
    named = {name for task in rows.tasks for name in task.editors}
    editors = [group.name for group in groups.get(EDITOR, []) if group.mean and group.name in named]
    return ScoreSummary(
        tasks=len(rows.tasks),
        overall=_group("all", [edit for of_task in edits for edit in of_task]),
        by=groups,
        comparisons=compare_editors(rows.tasks, rows.judgements, editors),
        cautions=_cautions(rows),
    )


def _edits(judgement: Judgement, faults: Sequence[dict[str, float]], source: int) -> list[_JudgedEdit]:
    each = zip_longest(judgement.scores, judgement.aspects, faults)
    return [_JudgedEdit(score, aspects, own, source) for score, aspects, own in each]


def _groups(edits: Sequence[Sequence[_JudgedEdit]], column: Sequence[Any]) -> list[GroupSummary]:
    """Lists give a value for each candidate, if they all have that length. Otherwise a list is one value."""
    rows = list(zip(edits, column, strict=True))
    per_candidate = all(len(cell) == len(of_task) for of_task, cell in rows if isinstance(cell, list))
    members = defaultdict(list)
    for of_task, cell in rows:
        values = cell if per_candidate and isinstance(cell, list) else [cell] * len(of_task)
        for edit, value in zip(of_task, values, strict=True):
            members["(none)" if cells.is_blank(value) else str(value)].append(edit)
    groups = [_group(name, members[name]) for name in sorted(members)]
    return sorted(groups, key=lambda group: -group.mean.value if group.mean else 0)


def _group(name: str, edits: Sequence[_JudgedEdit]) -> GroupSummary:
    scored = [edit for edit in edits if edit.score is not None]
    scores = [edit.score for edit in edits if edit.score is not None]
    sources = [edit.source for edit in edits]
    return GroupSummary(
        name=name,
        edits=len(edits),
        sources=len(set(sources)),
        mean=mean_of(scores, [edit.source for edit in scored], "score"),
        spread=stdev(scores) if len(scores) > 1 else None,
        aspects={name: mean for name in Aspects.model_fields if (mean := _aspect_mean(edits, name))},
        unscored=len(edits) - len(scored),
        unscored_share=share([edit.score is None for edit in edits], pooled(sources)),
        faults=_commonest_faults(scored),
    )


def _aspect_mean(edits: Sequence[_JudgedEdit], aspect: str) -> Estimate | None:
    rated = [edit for edit in edits if getattr(edit.aspects, aspect, None) is not None]
    values = [getattr(edit.aspects, aspect) for edit in rated]
    return mean_of(values, [edit.source for edit in rated], "score")


def _commonest_faults(edits: Sequence[_JudgedEdit]) -> list[Fault]:
    costs = defaultdict(list)
    for edit in edits:
        for name, points in edit.faults.items():
            costs[name].append(points)
    units = pooled([edit.source for edit in edits])
    commonest = sorted(costs, key=lambda name: (len(costs[name]), sum(costs[name])), reverse=True)
    return [
        Fault(name=name, edits=len(costs[name]), share=estimate, points=fmean(costs[name]))
        for name in commonest[:_FAULTS_LISTED]
        if (estimate := share([name in edit.faults for edit in edits], units))
    ]


def _cautions(rows: _Collected) -> list[str]:
    cautions = []
    if rows.unreadable:
        cautions.append(f"Rows that were no task, and so have no edits to count: {rows.unreadable:,}.")
    if rows.filtered:
        cautions.append("This file holds only the edits that a filter kept, so it flatters every editor.")
    if len({judgement.library for judgement in rows.judgements} - {""}) > 1:
        cautions.append("These scores come from several libraries, whose scales may differ.")
    return cautions
