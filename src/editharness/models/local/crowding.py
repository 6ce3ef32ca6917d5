"""Sharing the processor with other programs.

Torch's threads spin while they wait for each other. That is a tenth faster on an idle machine. On a busy one,
a spinning thread keeps its core from the thread that it waits for, and everything takes twice as long again.
OpenMP stops spinning while it has more threads than cores, so a second, idle team of threads is the switch.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from editharness.support.threads import in_background

# The share of a call for which threads may be ready to run and find no core.
_MOST_WAITING = 0.3
_SHORTEST_CALL = 0.1


class Crowding:
    def __init__(self) -> None:
        self._is_over: threading.Event | None = None

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Around a model's work. How crowded the processor was decides how the next call waits."""
        waited, start = _seconds_without_a_core(), time.perf_counter()
        yield
        if (seconds := time.perf_counter() - start) > _SHORTEST_CALL:
            self._switch(_seconds_without_a_core() - waited > _MOST_WAITING * seconds)

    def _switch(self, is_crowded: bool) -> None:
        if is_crowded and not self._is_over:
            self._is_over = is_over = threading.Event()
            in_background(lambda: _keep_a_team(is_over), reuse=False)
        elif self._is_over and not is_crowded:
            self._is_over.set()
            self._is_over = None


def _keep_a_team(until: threading.Event) -> None:
    import torch

    torch.ones(2**20)
    until.wait()


def _seconds_without_a_core() -> float:
    """Summed over this process's threads. Only Linux tells, so it is 0 elsewhere."""
    nanoseconds = 0
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            nanoseconds += int((thread / "schedstat").read_text().split()[1])
    return nanoseconds / 1e9


CROWDING = Crowding()
