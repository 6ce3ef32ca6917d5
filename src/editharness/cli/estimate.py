"""The line that says what a run on paid models is likely to cost."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from editharness.cli.console import note
from editharness.cli.options import ModelOptions
from editharness.errors import EditHarnessError

if TYPE_CHECKING:
    from editharness.data import Picture, Task
    from editharness.library import Library
    from editharness.models.estimate import Work
    from editharness.training.imgedit import BenchmarkItem

# Typical sizes, in tokens.
_PROMPT, _ANSWERS, _REASONING = 300, 100, 300
_EVOLVED_LIBRARY = 1000
_PLAN, _PROPOSALS = 12000, 3000
_REQUESTS_IN_A_CHAIN = 3
PLAN_IMAGES = 40
# About how many trials reach the judge for each task of an audit, and for each task of its search.
_AUDIT_TRIALS, _SEARCH_TRIALS = 18, 50
_SEARCHED_TASKS = 4


def announce_scoring(models: ModelOptions, library: "Library", rows: Iterable[object]) -> None:
    """Print nothing for a free judge. Only a paid one has `rows` read."""
    from editharness.data import Task
    from editharness.models.estimate import Work, is_paid

    if not is_paid(models.judge_model):
        return
    work, first = Work(), None
    text = sum(len(entry.model_dump_json()) for entry in library.entries) // 4
    for row in rows:
        if isinstance(row, Task):
            first = first or row
            _add_scoring(work, row, library.mode, text)
    if first:
        _announce(models, work, Work(), first.sources[0])


def announce_evolution(models: ModelOptions, tasks: "list[Task]", mode: str | None, rounds: int) -> None:
    """Each round is counted as one pass over the tasks."""
    from editharness.models.estimate import Work

    judging, proposing = Work(), Work()
    for task in tasks * (rounds + 1):
        _add_scoring(judging, task, mode or "direct", _EVOLVED_LIBRARY if rounds else 0)
    proposing.add(rounds, images=PLAN_IMAGES, text_tokens=_PLAN, reply_tokens=_PROPOSALS)
    if tasks:
        _announce(models, judging, proposing, tasks[0].sources[0])


def announce_audit(models: ModelOptions, library: "Library", tasks: Sequence["Task"], search: bool) -> None:
    from editharness.data import Task

    # Every trial has the same good edit, which is paid for again only where two are shown together.
    shown = 2 if library.mode in ("joint", "pairwise") else 1
    trials = [Task.of(task.instruction, task.sources, task.candidates[:1] * shown) for task in tasks]
    searched = trials[:_SEARCHED_TASKS] if search else []
    announce_scoring(models, library, trials * _AUDIT_TRIALS + searched * _SEARCH_TRIALS)


def announce_rating(models: ModelOptions, items: Sequence["BenchmarkItem"]) -> None:
    from editharness.models.estimate import Work

    work = Work()
    for item in items:
        work.add(1, images=2, text_tokens=len(item.question) // 4, reply_tokens=_ANSWERS)
    _announce(models, work, Work(), items[0].prompt.sources[0])


def _add_scoring(work: "Work", task: "Task", mode: str, library_tokens: int) -> None:
    sources, count, text = len(task.sources), len(task.candidates), _PROMPT + library_tokens
    work.add(count, images=sources + 1, text_tokens=text, reply_tokens=_ANSWERS)
    by_mode = {"reasoned": (count, 1), "joint": (1, count), "pairwise": (count * (count - 1), 2)}
    chains, shown = by_mode.get(mode, (0, 0))
    requests = chains * (_REQUESTS_IN_A_CHAIN if library_tokens else 1)
    work.add(requests, images=sources + shown, text_tokens=text, reply_tokens=_REASONING)


def _announce(models: ModelOptions, judging: "Work", proposing: "Work", typical: "Picture") -> None:
    from editharness.models.estimate import dollars_for, is_paid

    roles = [(models.judge_model, judging), (models.orchestrator_model, proposing)]
    # What is wrong with a model or an image is the run's to report.
    with suppress(EditHarnessError):
        paid = [(model, work) for model, work in roles if work.images and is_paid(model)]
        if dollars := sum(dollars_for(model, work, typical, models.store) for model, work in paid):
            note(
                f"This will cost roughly ${max(dollars, 0.01):,.2f} at list prices: less for what is cached, "
                "and more if a model thinks. --max-cost sets a limit."
            )
