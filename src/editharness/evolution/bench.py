"""The demos and the models, on which any library can be tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from editharness.data import Demo, Task, source_groups
from editharness.errors import Outage
from editharness.events import Listener, track
from editharness.judging import Harness, Judgement
from editharness.judging.batching import in_batches
from editharness.judging.gathering import Gathered, gather
from editharness.judging.observer import Observer
from editharness.library import Library


@dataclass(frozen=True)
class Bench:
    demos: Sequence[Demo]
    observer: Observer
    listener: Listener

    @cached_property
    def sources(self) -> list[int]:
        return source_groups(self.demos)

    def gather(self, library: Library, tasks: Sequence[Task], stage: str) -> list[Gathered]:
        """Findings for `tasks`. An outage stops the run, since a library must not be judged by one."""

        def work(batch: Sequence[Task]) -> list[Gathered]:
            gathered = gather(self.observer, library, batch)
            if outage := next((each for task in gathered for each in task if isinstance(each, Outage)), None):
                raise outage
            return gathered

        # By source, so that a source's prefix is still at hand for all of its candidates.
        order = sorted(range(len(tasks)), key=lambda index: tasks[index].sources[0].digest)
        stream = in_batches(work, (tasks[index] for index in order), self.observer.judge.model.concurrency)
        found = dict(zip(order, track(stream, stage, len(tasks), self.listener), strict=True))
        return [found[index] for index in range(len(tasks))]

    def judge(self, library: Library, tasks: Sequence[Task], stage: str) -> list[Judgement]:
        return list(map(self.harness(library).conclude, tasks, self.gather(library, tasks, stage)))

    def harness(self, library: Library) -> Harness:
        return Harness(
            library,
            judge=self.observer.judge.model,
            orchestrator=self.observer.orchestrator.model,
            cache=self.observer.instruments.cache,
            reply_tokens=self.observer.reply_tokens,
        )
