"""The demos and the models, on which any library can be tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from editharness.data import Demo, Task
from editharness.errors import Outage
from editharness.events import Listener, track
from editharness.evolution.twins import independent_sources
from editharness.instruments import Learner
from editharness.judging import Harness, Judgement
from editharness.judging.batching import in_batches
from editharness.judging.gathering import Gathered, gather
from editharness.judging.models import Models
from editharness.judging.terms import Floats
from editharness.library import Library

T = TypeVar("T")


def unless_outage(outcomes: list[T]) -> list[T]:
    """An outage stops the run, since nothing may be concluded from one."""
    for outcome in outcomes:
        if isinstance(outcome, Outage):
            raise outcome
    return outcomes


class _StoppingHarness(Harness):
    def conclude(self, task: Task, gathered: Gathered) -> Judgement:
        return super().conclude(task, unless_outage(gathered))


@dataclass(frozen=True)
class DemoScorer:
    demos: Sequence[Demo]
    models: Models
    listener: Listener

    @cached_property
    def sources(self) -> list[int]:
        return independent_sources(self.demos)

    def gather(self, library: Library, tasks: Sequence[Task], stage: str) -> list[Gathered]:
        """Findings for `tasks`."""

        def work(batch: Sequence[Task]) -> list[Gathered]:
            return list(map(unless_outage, gather(self.models, library, batch)))

        # By source, so that a source's prefix is still at hand for all of its candidates.
        order = sorted(range(len(tasks)), key=lambda index: tasks[index].sources[0].digest)
        stream = in_batches(work, (tasks[index] for index in order), self.models.judge.model)
        found = dict(zip(order, track(stream, stage, len(tasks), self.listener), strict=True))
        return [found[index] for index in range(len(tasks))]

    def judge(self, library: Library, tasks: Sequence[Task], stage: str) -> list[Judgement]:
        return list(map(self.harness(library).conclude, tasks, self.gather(library, tasks, stage)))

    def embed(self, learner: Learner, tasks: Sequence[Task]) -> Floats:
        """A row for each candidate."""
        edits = [edit for task in tasks for edit in task.edits]
        return np.array(list(track(map(learner.embed, edits), "Embedding", len(edits), self.listener)))

    def harness(self, library: Library) -> Harness:
        return _StoppingHarness(
            library,
            judge=self.models.judge.model,
            orchestrator=self.models.orchestrator.model,
            cache=self.models.instruments.cache,
            reply_tokens=self.models.reply_tokens,
        )
