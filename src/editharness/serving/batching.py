"""The queue between requests and the harness, where tasks that share a source meet."""

import io
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Self

from PIL import Image

from editharness.data import Picture, Task
from editharness.data.decoding import FORMATS
from editharness.judging import Harness, Judgement
from editharness.judging.batching import candidates_a_batch
from editharness.serving.limits import ServerLimits, too_large, try_again
from editharness.serving.metrics import Metrics
from editharness.support.threads import in_background

_MOST_OF_A_SOURCE = 64
# Long enough for the ranks of a trainer, which send together, to meet on an idle server.
_GATHER_SECONDS = 0.005


@dataclass(eq=False)
class Job:
    """A task in the queue. Cancelling its answer withdraws it, unless it has begun."""

    task: Task
    source: tuple[str, ...]
    pixels: int
    answer: Future[Judgement] = field(default_factory=Future)
    arrived: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, task: Task) -> Self:
        pixels = sum(map(_declared_pixels, task.sources + task.candidates))
        return cls(task, tuple(source.digest for source in task.sources), pixels)


class Batcher:
    """Scores the oldest waiting task together with the others of its source, whoever sent them.

    Images are decoded only while they are scored, so the budget of pixels is kept here.
    """

    def __init__(self, harness: Harness, metrics: Metrics, limits: ServerLimits) -> None:
        self._harness = harness
        self._metrics = metrics
        self._limits = limits
        self._least = candidates_a_batch(harness.judge)
        self._lock = threading.Condition()
        self._waiting: deque[Job] = deque()
        self._queued = 0
        self._pixels_in_use = 0
        self._workers: list[Future[None]] = []
        self._closed = False
        metrics.queued.set_function(lambda: self._queued)
        metrics.pixels.set_function(lambda: self._pixels_in_use)

    def submit(self, jobs: Sequence[Job], *, unlimited: bool) -> None:
        """Queue all of the jobs or none. `unlimited` refuses none, as their images are held anyway."""
        candidates = _candidates(jobs)
        capacity = math.inf if unlimited else self._limits.candidates
        if candidates > capacity:
            raise too_large(f"{candidates:,} candidates are more than the queue's {capacity:,}")
        with self._lock:
            if self._queued + candidates > capacity:
                raise try_again(f"the server is busy with {self._queued:,} candidates")
            self._queued += candidates
            self._waiting.extend(jobs)
            self._lock.notify(len(jobs))
            # A worker keeps its thread, since torch starts a team of its own for every thread that calls it.
            while len(self._workers) < min(self._queued, self._harness.judge.concurrency):
                self._workers.append(in_background(self._work, reuse=False))
        for job in jobs:
            job.answer.add_done_callback(self._withdraw)

    def close(self) -> None:
        """Finish the batches that have begun, and start no more."""
        with self._lock:
            self._closed = True
            self._lock.notify_all()
        wait(self._workers)

    def _withdraw(self, answer: Future[Judgement]) -> None:
        """Free a cancelled task's place and images now, not when its turn comes."""
        if answer.cancelled():
            with self._lock:
                for job in self._waiting:
                    if job.answer is answer:
                        self._waiting.remove(job)
                        self._release([job])
                        break

    def _work(self) -> None:
        while True:
            with self._lock:
                self._lock.wait_for(lambda: self._closed or self._can_start())
                if self._closed:
                    return
                gathered = self._waiting[0].arrived + _GATHER_SECONDS
            time.sleep(max(0, gathered - time.monotonic()))
            self._answer(self._next_batch())

    def _answer(self, batch: list[Job]) -> None:
        if not batch:
            return
        outcomes = self._score([job.task for job in batch])
        with self._lock:
            self._pixels_in_use -= _pixels(batch)
            self._release(batch)
        for job, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Exception):
                job.answer.set_exception(outcome)
            else:
                job.answer.set_result(outcome)

    def _can_start(self) -> bool:
        """The oldest task goes first, so that small ones cannot keep a large one waiting for ever."""
        return bool(self._waiting) and self._has_room(self._waiting[0])

    def _next_batch(self) -> list[Job]:
        """Empty if another worker has taken the tasks meanwhile."""
        with self._lock:
            chosen: list[Job] = []
            while self._can_start() and _candidates(chosen) < self._least:
                chosen += self._oldest_source()
            withdrawn = [job for job in chosen if not job.answer.set_running_or_notify_cancel()]
            self._pixels_in_use -= _pixels(withdrawn)
            self._release(withdrawn)
            return [job for job in chosen if job.answer.running()]

    def _oldest_source(self) -> list[Job]:
        chosen = [self._waiting.popleft()]
        self._pixels_in_use += chosen[0].pixels
        others: deque[Job] = deque()
        for job in self._waiting:
            belongs = job.source == chosen[0].source and _candidates([*chosen, job]) <= _MOST_OF_A_SOURCE
            if belongs and self._has_room(job):
                chosen.append(job)
                self._pixels_in_use += job.pixels
            else:
                others.append(job)
        self._waiting = others
        return chosen

    def _has_room(self, job: Job) -> bool:
        """A task that is larger than the whole budget is scored alone."""
        return not self._pixels_in_use or self._pixels_in_use + job.pixels <= self._limits.pixels

    def _score(self, tasks: list[Task]) -> Sequence[Judgement | Exception]:
        try:
            judgements = self._harness.score_batch(tasks)
        except Exception as error:
            # One client's task must not fail those that it happened to be batched with.
            return [error] if len(tasks) == 1 else [self._score([task])[0] for task in tasks]
        self._metrics.record(judgements)
        return judgements

    def _release(self, jobs: Sequence[Job]) -> None:
        with self._lock:
            self._queued -= _candidates(jobs)
            if jobs and self._waiting:
                self._lock.notify_all()


def _candidates(jobs: Sequence[Job]) -> int:
    return sum(len(job.task.candidates) for job in jobs)


def _pixels(jobs: Sequence[Job]) -> int:
    return sum(job.pixels for job in jobs)


def _declared_pixels(picture: Picture) -> int:
    """From the header alone. A file without one is never decoded, and scoring says what is wrong with it."""
    try:
        with Image.open(io.BytesIO(picture.encoded()), formats=FORMATS) as image:
            return image.width * image.height
    except Exception:
        return 0
