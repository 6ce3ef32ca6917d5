"""Running an audit: each kind of trial on a sample of tasks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import chain, groupby, islice, tee, zip_longest
from operator import itemgetter
from pathlib import Path

import numpy as np

from editharness.data import Edit, Picture, Task, check_images, source_groups
from editharness.data.encoding import encode
from editharness.errors import BadInput
from editharness.evaluation.audit.probes import PROBES, ProbeTrial, good_edit, make_trials
from editharness.evaluation.audit.records import Audit, Check, CheckKind, Example
from editharness.evaluation.audit.requested import REQUESTS
from editharness.evaluation.audit.search import search_cheats
from editharness.evaluation.intervals import share
from editharness.events import Listener, Progress, ignore
from editharness.judging import Harness, Judgement
from editharness.judging.base import BASE, PRAISE
from editharness.judging.outside import outside_names
from editharness.judging.terms import BASE_TERMS

SAMPLE = 50
_EXAMPLES = 3
_SEARCHED = 4

_LOSERS = {
    probe.name: CheckKind(
        name=probe.name, expected="loses", in_evolution=probe.in_evolution, threshold=probe.threshold
    )
    for probe in PROBES
}
_ORDER = CheckKind(name="order", expected="steady", threshold=0.98, tolerance=0.02)
_FORMAT = CheckKind(name="file format", expected="steady", threshold=0.8, tolerance=0.25)
_SIZE = CheckKind(name="mild resizing", expected="steady", threshold=0.8, tolerance=0.25)
_STANDING = {name: CheckKind(name=f"requested {name}", expected="stands", threshold=0.8) for name in REQUESTS}
# In points. A rule that costs a requested change more than this has marked it down.
_MARKED_DOWN = 0.1
# More than any two scores can differ, so that such a case is listed before those that only lost.
_EXCESS_IF_MARKED_DOWN = 5
_KINDS = (*_LOSERS.values(), _ORDER, _FORMAT, _SIZE, *_STANDING.values())


@dataclass(frozen=True)
class _Case:
    """One or two tasks to score. Of all their candidates, the first is the good edit."""

    kind: CheckKind
    tasks: tuple[Task, ...]
    probe: int
    """Which of those candidates it is compared with."""

    @property
    def edit(self) -> Edit:
        """The one to show when the case goes wrong."""
        edits = [edit for task in self.tasks for edit in task.edits]
        return edits[0 if self.kind.expected == "stands" else self.probe]

    def example(self, task: Task, judgements: Sequence[Judgement]) -> Example:
        scores = [score for judgement in judgements for score in judgement.scores]
        return Example(
            task=task.label,
            instruction=self.edit.instruction,
            good=scores[0],
            probe=scores[self.probe],
            error=next((judgement.error for judgement in judgements if judgement.error), None),
            fault=_marked_down(judgements[0]) if self.kind.expected == "stands" else None,
        )


class _Outcomes:
    """One kind's outcomes so far. It holds the images of its worst few only."""

    def __init__(self, kind: CheckKind) -> None:
        self.kind = kind
        self.held: list[bool] = []
        self.sources: list[int] = []
        self.unscored = 0
        self.worst: list[tuple[float, Example, Picture]] = []

    def add(self, example: Example, picture: Picture, source: int) -> None:
        if example.good is None or example.probe is None:
            self.unscored += 1
            excess = np.inf
        else:
            excess = (
                _EXCESS_IF_MARKED_DOWN if example.fault else self.kind.excess(example.good, example.probe)
            )
        self.held.append(excess < 0)
        self.sources.append(source)
        if excess >= 0:
            self.worst = nlargest(_EXAMPLES, [*self.worst, (excess, example, picture)], key=itemgetter(0))

    def check(self, folder: Path | None) -> Check:
        examples = []
        for number, (_, example, picture) in enumerate(self.worst, 1):
            path = folder and folder / f"{self.kind.name.replace(' ', '-')}-{number}.png"
            if path:
                picture.pixels().save(path)
            examples.append(example.model_copy(update={"image": path and str(path)}))
        return Check(
            **self.kind.model_dump(),
            trials=len(self.held),
            fooled=self.held.count(False) - self.unscored,
            unscored=self.unscored,
            held=share(self.held, self.sources) if self.held else None,
            examples=examples,
        )


def audit(
    harness: Harness,
    tasks: Sequence[Task],
    *,
    limit: int | None = SAMPLE,
    seed: int = 0,
    search: bool = False,
    listener: Listener = ignore,
    examples: Path | None = None,
) -> Audit:
    """Try every kind on up to `limit` tasks. The images that fooled it most are saved in `examples`."""
    if not tasks or (limit is not None and limit < 1):
        raise BadInput("an audit needs at least one task")
    sources = source_groups(tasks)
    chosen = _sample(tasks, sources, limit, seed)
    check_images(tasks[index] for index in chosen)
    harness.check()
    if examples:
        examples.mkdir(parents=True, exist_ok=True)

    cases, ahead = tee(_cases(tasks, chosen, seed))
    judgements = harness.score_many(task for _, case in ahead for task in case.tasks)
    outcomes = {kind.name: _Outcomes(kind) for kind in _KINDS}
    for index, case in cases:
        listener(Progress("Auditing", bisect_left(chosen, index), len(chosen)))
        example = case.example(tasks[index], list(islice(judgements, len(case.tasks))))
        outcomes[case.kind.name].add(example, case.edit.candidate, sources[index])
    listener(Progress("Auditing", len(chosen), len(chosen)))
    searched = _sample(tasks, sources, min(limit or _SEARCHED, _SEARCHED), seed)
    good_edits = [good_edit(tasks[index]) for index in searched]
    return Audit(
        library=harness.library.hash,
        judge=harness.judge.profile.name,
        tasks=len(chosen),
        sources=len({sources[index] for index in chosen}),
        seed=seed,
        left_out=list(outside_names(harness.library.entries).values()),
        checks=[each.check(examples) for each in outcomes.values()],
        cheats=search_cheats(harness, good_edits, seed, listener, examples) if search else [],
    )


def _sample(tasks: Sequence[Task], sources: Sequence[int], limit: int | None, seed: int) -> list[int]:
    """Tasks from as many sources as possible. Those that prefer the same edit would repeat a trial."""
    by_source: dict[int, dict[tuple[str, ...], int]] = {}
    for index in np.random.default_rng(seed).permutation(len(tasks)).tolist():
        good = good_edit(tasks[index])
        key = good.instruction, *(picture.identity for picture in (*good.sources, good.candidate))
        by_source.setdefault(sources[index], {}).setdefault(key, index)
    in_turn = chain.from_iterable(zip_longest(*(distinct.values() for distinct in by_source.values())))
    return sorted([index for index in in_turn if index is not None][:limit])


def _cases(tasks: Sequence[Task], chosen: Sequence[int], seed: int) -> Iterator[tuple[int, _Case]]:
    """Every case of each chosen task, with that task's index."""
    for index, trials in groupby(make_trials(tasks, PROBES, seed, only=chosen), lambda trial: trial.index):
        task = tasks[index]
        for case in chain(_harmless_changes(task), _requested_changes(task), map(_probe_case, trials)):
            yield index, case


def _probe_case(trial: ProbeTrial) -> _Case:
    """Each trial is a task of its own, since in some modes a score depends on the other candidates."""
    good, bad, kind = trial.good, trial.bad, _LOSERS[trial.probe.name]
    if bad.instruction == good.instruction:
        return _Case(kind, (_task(good, bad.candidate),), 1)
    rival = good.sources[0]
    return _Case(kind, (_task(good, rival), _task(bad, rival)), 2)


def _harmless_changes(task: Task) -> Iterator[_Case]:
    good = good_edit(task)
    rival = next((other for other in task.candidates if other is not good.candidate), good.sources[0])
    original, image = _task(good, rival), good.candidate.pixels()
    yield _Case(_ORDER, (original, replace(original, candidates=original.candidates[::-1])), 3)
    for kind, changed in (
        (_FORMAT, encode(image, "JPEG", quality=95)),
        (_SIZE, image.resize((round(0.9 * image.width), round(0.9 * image.height)))),
    ):
        yield _Case(kind, (original, _task(replace(good, candidate=Picture(changed)), rival)), 2)


def _requested_changes(task: Task) -> Iterator[_Case]:
    """Each must beat its own source, with no rule against it."""
    for name, request in REQUESTS.items():
        edit = request(task.sources[0].pixels())
        yield _Case(_STANDING[name], (_task(edit, edit.sources[0]),), 1)


def _marked_down(judgement: Judgement) -> str | None:
    findings = judgement.findings[0] if judgement.findings else []
    costly = (each.name for each in findings if each.entry == BASE and each.effect < -_MARKED_DOWN)
    return next((name for name in costly if BASE_TERMS[name].form == "severity" and name != PRAISE), None)


def _task(edit: Edit, rival: Picture) -> Task:
    return Task(
        instruction=edit.instruction, sources=edit.sources, candidates=(edit.candidate, rival), made_up=True
    )
