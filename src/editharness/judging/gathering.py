"""Read each task's instruction and route it, then gather its candidates' findings in the library's mode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias, TypeVar

from editharness.data import Edit, Picture, Task
from editharness.errors import BadInput, Failure
from editharness.judging.base import pool_checklist
from editharness.judging.direct import Look, take_looks
from editharness.judging.judgement import Finding
from editharness.judging.models import Models, Observed
from editharness.judging.outside import outside_findings
from editharness.judging.planning import Plan, make_plan, needs_intent
from editharness.judging.reading import is_capable, read_intents
from editharness.judging.routing import route
from editharness.judging.rules import FLOORS, check_pixels, failed_requirements, measure_rules
from editharness.judging.showing import reveal_transparency
from editharness.judging.tools import run_instrument
from editharness.judging.verdicts import MODES
from editharness.library import Library
from editharness.models import Cache
from editharness.support.threads import on_a_core

T = TypeVar("T")
Gathered: TypeAlias = list[Observed | Failure]


@dataclass
class _Candidate:
    """One candidate on its way through the steps. A step passes over one that has failed."""

    edit: Edit
    failure: Failure | None = None
    plan: Plan = field(default_factory=lambda: Plan(None, [], [], [], []))
    observed: Observed = field(default_factory=lambda: Observed([]))
    is_settled: bool = False
    """A floor has set its score, so the judge need not be asked."""

    def add(self, findings: list[Finding]) -> None:
        self.observed = replace(self.observed, findings=findings + self.observed.findings)


def gather(models: Models, library: Library, tasks: Sequence[Task]) -> list[Gathered]:
    """For each task and each of its candidates, the findings, or why there are none."""
    groups = [_with_images(models, partial(_open, models, library, task)) for task in tasks]
    sound = [(task, own) for task, group in zip(tasks, groups, strict=True) if (own := _sound(group))]
    if sound:
        if needs_judge(library):
            check_judge_sees(models)
        capable = needs_intent(library) and is_capable(models, models.judge)
        _plan(models, library, sound, capable)
        for task, group in zip(tasks, groups, strict=True):
            _add_outside_scores(library, task, group)
            _with_images(models, partial(_measure, models, library, _sound(group)))
        unsettled = [each for group in groups for each in _sound(group) if not each.is_settled]
        _look(models, library, unsettled, capable)
        if library.mode != "direct":
            for group in groups:
                _reason(models, library, _sound(group))
    return [
        [each.failure or replace(each.observed, intent=each.plan.intent) for each in group]
        for group in groups
    ]


def needs_judge(library: Library) -> bool:
    """A library of instruments alone, with no base, scores without any judge."""
    measured = all(entry.kind == "tool" and entry.instrument and entry.always for entry in library.entries)
    return needs_intent(library) or library.mode != "direct" or not measured


def check_judge_sees(models: Models) -> None:
    profile = models.judge.model.profile
    if not profile.sees:
        raise BadInput(f"{profile.name} does not take images, so it cannot be the judge")


def _sound(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    return [candidate for candidate in candidates if not candidate.failure]


def _with_images(models: Models, work: Callable[[], T]) -> T:
    """A judge that takes one call at a time has only this thread, which is where torch is fastest."""
    return work() if models.judge.model.concurrency == 1 else on_a_core(work)


def _open(models: Models, library: Library, task: Task) -> list[_Candidate]:
    cache, candidates = models.instruments.cache, list(map(_Candidate, task.edits))
    for candidate in candidates:
        try:
            for source in task.sources:
                _is_transparent(cache, source)
            if _is_transparent(cache, candidate.edit.candidate):
                candidate.edit = reveal_transparency(candidate.edit)
            if library.base:
                # Now, since a large image may have to be decoded again by the time that its intent is known.
                check_pixels(cache, candidate.edit)
        except Failure as failure:
            candidate.failure = failure
    return candidates


def _is_transparent(cache: Cache, picture: Picture) -> bool:
    """Raises for an image that cannot be read. Remembered, so that a warm cache decodes nothing."""
    return cache.remember(Cache.key("transparent", picture), lambda: picture.opacity is not None)


def _plan(
    models: Models, library: Library, tasks: list[tuple[Task, list[_Candidate]]], capable: bool
) -> None:
    instructions = [task.instruction for task, _ in tasks] if needs_intent(library) else []
    intents = read_intents(models, instructions, capable)
    for (task, candidates), routed in zip(tasks, route(models, library, [t for t, _ in tasks]), strict=True):
        intent = intents.get(task.instruction)
        if isinstance(intent, Failure):
            outcome: Plan | Failure = intent
        else:
            outcome = routed if isinstance(routed, Failure) else make_plan(library, routed, intent, capable)
        for candidate in candidates:
            if isinstance(outcome, Failure):
                candidate.failure = outcome
            else:
                candidate.plan = outcome


def _add_outside_scores(library: Library, task: Task, candidates: list[_Candidate]) -> None:
    tools = next((candidate.plan.measurements for candidate in _sound(candidates)), [])
    for candidate, found in zip(candidates, outside_findings(task, tools, library.weighing), strict=True):
        if isinstance(found, Failure):
            candidate.failure = candidate.failure or found
        else:
            candidate.add(found)


def _measure(models: Models, library: Library, candidates: list[_Candidate]) -> None:
    for candidate in candidates:
        intent = candidate.plan.intent
        try:
            # Most editors flatten a transparent source. That is an edit only when it was asked for.
            if intent and intent.asks_for("transparency"):
                candidate.edit = reveal_transparency(candidate.edit)
            if intent and library.base:
                candidate.add(measure_rules(models.instruments.cache, candidate.edit, intent))
                floors = [each.name for each in candidate.observed.findings if each.name in FLOORS]
                candidate.is_settled = any(library.weighing.rules.get(name, True) for name in floors)
            for tool in () if candidate.is_settled else candidate.plan.measurements:
                candidate.add(run_instrument(models, tool, candidate.edit))
        except Failure as failure:
            candidate.failure = failure


def _look(models: Models, library: Library, candidates: list[_Candidate], capable: bool) -> None:
    looks = [Look(each.edit, each.plan.criteria, each.plan.queries) for each in candidates]
    for candidate, found in zip(candidates, take_looks(models, looks), strict=True):
        if isinstance(found, Failure):
            candidate.failure = found
            continue
        if library.base and candidate.plan.intent:
            found += failed_requirements(found, candidate.plan.intent, capable, library.weighing.rules)
        candidate.add(pool_checklist(found))


def _reason(models: Models, library: Library, candidates: list[_Candidate]) -> None:
    """The verdicts on one task's candidates."""
    if not candidates:
        return
    verdicts = MODES[library.mode](models, [each.edit for each in candidates], candidates[0].plan.entries)
    for candidate, verdict in zip(candidates, verdicts, strict=True):
        if isinstance(verdict, Failure):
            candidate.failure = verdict
        else:
            candidate.observed = replace(verdict, findings=verdict.findings + candidate.observed.findings)
