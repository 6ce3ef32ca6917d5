"""The queue between requests and the harness, where tasks that share a source meet."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from editharness.data import Task
from editharness.judging import Harness, Judgement
from editharness.serving.limits import too_large, try_again
from editharness.serving.metrics import Metrics

_MOST_OF_A_SOURCE = 64
# A model that takes one call at a time is kept busy by several sources in that call.
_LEAST_FOR_A_LONE_MODEL = 8
# Long enough for the ranks of a trainer, which send together, to meet on an idle server.
_GATHER_SECONDS = 0.005


@dataclass(eq=False)
class _Job:
    task: Task
    source: tuple[str, ...]
    answer: Future[Judgement] = field(default_factory=Future)
    arrived: float = field(default_factory=time.monotonic)


class Batcher:
    """Scores the oldest waiting task together with the others of its source, whoever sent them."""

    def __init__(self, harness: Harness, metrics: Metrics, capacity: int) -> None:
        self._harness = harness
        self._metrics = metrics
        self._capacity = capacity
        self._least = _LEAST_FOR_A_LONE_MODEL if harness.judge.concurrency == 1 else 1
        self._lock = threading.RLock()
        self._waiting: deque[_Job] = deque()
        self._queued = 0
        self._pool = ThreadPoolExecutor(harness.judge.concurrency, thread_name_prefix="score")
        metrics.queued.set_function(lambda: self._queued)

    def submit(self, tasks: Sequence[Task]) -> list[Future[Judgement]]:
        """Queue all of the tasks or none. Cancelling a future withdraws its task, unless it has begun."""
        candidates = sum(len(task.candidates) for task in tasks)
        if candidates > self._capacity:
            raise too_large(f"{candidates:,} candidates are more than the queue's {self._capacity:,}")
        jobs = [_Job(task, tuple(source.digest for source in task.sources)) for task in tasks]
        with self._lock:
            if self._queued + candidates > self._capacity:
                raise try_again(f"the server is busy with {self._queued:,} candidates")
            self._queued += candidates
            self._waiting.extend(jobs)
        for job in jobs:
            job.answer.add_done_callback(self._withdraw)
            # A turn for each task is always enough; a turn that finds nothing left just ends.
            self._pool.submit(self._take_turn)
        return [job.answer for job in jobs]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _withdraw(self, answer: Future[Judgement]) -> None:
        """Free a cancelled task's place and images now, not when its turn comes."""
        if answer.cancelled():
            with self._lock:
                for job in self._waiting:
                    if job.answer is answer:
                        self._waiting.remove(job)
                        self._release([job])
                        break

    def _take_turn(self) -> None:
        with self._lock:
            ready = self._waiting[0].arrived + _GATHER_SECONDS if self._waiting else 0
        time.sleep(max(0, ready - time.monotonic()))
        if batch := self._next_batch():
            outcomes = self._score([job.task for job in batch])
            self._release(batch)
            for job, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    job.answer.set_exception(outcome)
                else:
                    job.answer.set_result(outcome)

    def _next_batch(self) -> list[_Job]:
        with self._lock:
            chosen: list[_Job] = []
            while self._waiting and _candidates(chosen) < self._least:
                chosen += self._oldest_source()
            self._release([job for job in chosen if not job.answer.set_running_or_notify_cancel()])
            return [job for job in chosen if job.answer.running()]

    def _oldest_source(self) -> list[_Job]:
        chosen = [self._waiting.popleft()]
        others: deque[_Job] = deque()
        for job in self._waiting:
            fits = job.source == chosen[0].source and _candidates([*chosen, job]) <= _MOST_OF_A_SOURCE
            (chosen if fits else others).append(job)
        self._waiting = others
        return chosen

    def _score(self, tasks: list[Task]) -> Sequence[Judgement | Exception]:
        try:
            judgements = self._harness.score_batch(tasks)
        except Exception as error:
            # One client's task must not fail those that it happened to be batched with.
            return [error] if len(tasks) == 1 else [self._score([task])[0] for task in tasks]
        self._metrics.record(judgements)
        return judgements

    def _release(self, jobs: Sequence[_Job]) -> None:
        with self._lock:
            self._queued -= _candidates(jobs)


def _candidates(jobs: Sequence[_Job]) -> int:
    return sum(len(job.task.candidates) for job in jobs)
