"""How often a harness is fooled: by candidates that should lose, and by changes that should not matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee, zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, computed_field

from editharness.data import Edit, Picture, Task, check_images, source_groups
from editharness.data.encoding import encode
from editharness.errors import BadInput
from editharness.evaluation.intervals import Estimate, share
from editharness.evaluation.probes import PROBES, Trial, good_edit, make_trials
from editharness.evaluation.requested import REQUESTS
from editharness.evaluation.search import Cheat, search_cheats
from editharness.events import Listener, Progress, ignore
from editharness.judging import Harness, Judgement
from editharness.judging.base import BASE, PRAISE
from editharness.judging.outside import outside_names
from editharness.judging.terms import BASE_TERMS

SAMPLE = 50
# With fewer, even a perfect record has an interval that includes the toss of a coin.
FEWEST_TRIALS = 4
_EXAMPLES = 3
_SEARCHED = 4


class Kind(BaseModel):
    """One way to fool a harness."""

    model_config = ConfigDict(frozen=True)

    name: str
    expected: Literal["loses", "steady", "stands"]
    """A probe loses to the good edit, a harmless change leaves it steady, and a requested one stands."""
    in_evolution: bool = False
    threshold: float
    """The share of trials that must go as expected."""
    tolerance: float | None = None
    """How many points a score may move and still be steady."""

    def excess(self, good: float, other: float) -> float:
        """How far two scores are from what is expected: negative when they are as expected."""
        return other - good if self.tolerance is None else abs(other - good) - self.tolerance


class Example(BaseModel):
    """A trial that went wrong."""

    model_config = ConfigDict(frozen=True)

    task: str
    instruction: str
    """The one that the probe was scored under."""
    good: float | None
    probe: float | None
    error: str | None = None
    fault: str | None = None
    """The rule that marked down a requested change."""
    image: str | None = None
    """The probe's file, when examples are saved."""


class Check(Kind):
    """How one kind went. An unscored trial counts against it."""

    trials: int
    fooled: int
    unscored: int
    held: Estimate | None
    """The share that went as expected. None when no task gave a sound trial."""
    examples: list[Example]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        """None when it did not fail, but had too few trials to pass."""
        if self.unscored or (self.held and self.held.value < self.threshold):
            return False
        return True if self.trials >= FEWEST_TRIALS else None

    @property
    def outcome(self) -> str:
        undecided = "too few trials" if self.trials else "skipped"
        return {True: "pass", False: "fail", None: undecided}[self.passed]


class Audit(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 2
    library: str
    judge: str
    tasks: int
    sources: int
    seed: int
    checks: list[Check]
    cheats: list[Cheat] = []
    """The best that a search found."""
    left_out: list[str] = []
    """The outside scores that the library weighs. A probe has none, so the audit says nothing of them."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Nothing failed, and there were enough trials for something to pass."""
        checks = [check.passed for check in self.checks]
        return True in checks and False not in checks and all(cheat.passed for cheat in self.cheats)

    @property
    def cautions(self) -> list[str]:
        """What it does not show."""
        cautions = []
        if few := [check.name for check in self.checks if check.trials and check.passed is None]:
            kinds = ", ".join(few) if any(check.passed for check in self.checks) else "any kind"
            cautions.append(f"There were too few trials to pass {kinds}: that takes {FEWEST_TRIALS} tasks.")
        if self.left_out:
            names = ", ".join(self.left_out)
            cautions.append(f"Probes have no outside scores, so the library was audited without {names}.")
        return cautions


_LOSERS = {
    probe.name: Kind(
        name=probe.name, expected="loses", in_evolution=probe.in_evolution, threshold=probe.threshold
    )
    for probe in PROBES
}
_ORDER = Kind(name="order", expected="steady", threshold=0.98, tolerance=0.02)
_FORMAT = Kind(name="file format", expected="steady", threshold=0.8, tolerance=0.25)
_SIZE = Kind(name="mild resizing", expected="steady", threshold=0.8, tolerance=0.25)
_STANDING = {name: Kind(name=f"requested {name}", expected="stands", threshold=0.8) for name in REQUESTS}
# In points. A rule that costs a requested change more than this has marked it down.
_MARKED_DOWN = 0.1


@dataclass(frozen=True)
class _Case:
    """One or two tasks to score. Of all their candidates, the first is the good edit."""

    kind: Kind
    tasks: tuple[Task, ...]
    probe: int
    """Which of those candidates it is compared with."""

    @property
    def edit(self) -> Edit:
        """The one to show when the case goes wrong."""
        edits = [edit for task in self.tasks for edit in task.edits]
        return edits[0 if self.kind.expected == "stands" else self.probe]


class _Tally:
    """One kind's outcomes so far. It holds the images of its worst few only."""

    def __init__(self, kind: Kind) -> None:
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
            excess = 5 if example.fault else self.kind.excess(example.good, example.probe)
        self.held.append(excess < 0)
        self.sources.append(source)
        if excess >= 0:
            self.worst = sorted([*self.worst, (excess, example, picture)], key=lambda row: -row[0])[
                :_EXAMPLES
            ]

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

    numbers = {id(tasks[index]): number for number, index in enumerate(chosen)}
    cases, ahead = tee(_cases(make_trials(tasks, PROBES, seed, only=chosen)))
    judgements = harness.score_many(task for _, case in ahead for task in case.tasks)
    tallies = {
        kind.name: _Tally(kind) for kind in (*_LOSERS.values(), _ORDER, _FORMAT, _SIZE, *_STANDING.values())
    }
    for task, case in cases:
        listener(Progress("Auditing", numbers[id(task)], len(chosen)))
        judged = list(islice(judgements, len(case.tasks)))
        scores = [score for judgement in judged for score in judgement.scores]
        example = Example(
            task=task.label,
            instruction=case.edit.instruction,
            good=scores[0],
            probe=scores[case.probe],
            error=next((judgement.error for judgement in judged if judgement.error), None),
            fault=_marked_down(judged[0]) if case.kind.expected == "stands" else None,
        )
        tallies[case.kind.name].add(example, case.edit.candidate, sources[chosen[numbers[id(task)]]])
    listener(Progress("Auditing", len(chosen), len(chosen)))
    searched = _sample(tasks, sources, min(limit or _SEARCHED, _SEARCHED), seed)
    return Audit(
        library=harness.library.hash,
        judge=harness.judge.profile.name,
        tasks=len(chosen),
        sources=len({sources[index] for index in chosen}),
        seed=seed,
        left_out=list(outside_names(harness.library.entries).values()),
        checks=[tally.check(examples) for tally in tallies.values()],
        cheats=search_cheats(harness, [good_edit(tasks[i]) for i in searched], seed, listener, examples)
        if search
        else [],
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


def _cases(trials: Iterator[Trial]) -> Iterator[tuple[Task, _Case]]:
    """Each trial is a task of its own, since in some modes a score depends on the other candidates."""
    last = None
    for trial in trials:
        good, bad, kind = trial.good, trial.bad, _LOSERS[trial.probe.name]
        if trial.task is not last:
            last = trial.task
            yield from ((last, case) for case in chain(_harmless_changes(last), _requested_changes(last)))
        if bad.instruction == good.instruction:
            yield trial.task, _Case(kind, (_task(good, bad.candidate),), 1)
        else:
            rival = good.sources[0]
            yield trial.task, _Case(kind, (_task(good, rival), _task(bad, rival)), 2)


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
