"""The requests of one call, sent together and stopped together."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from typing import TypeVar

from editharness.errors import EditHarnessError, Failure
from editharness.models.protocol import Outcome
from editharness.support.threads import in_background

T = TypeVar("T")
U = TypeVar("U")


class Batch:
    """After a wrong key, a spent budget or Ctrl-C, no more requests are sent."""

    def __init__(self) -> None:
        self._stop: EditHarnessError | None = None

    def check(self) -> None:
        if self._stop:
            raise self._stop

    def outcome(self, work: Callable[[T], U], item: T) -> Outcome[U]:
        try:
            self.check()
            return work(item)
        except EditHarnessError as error:
            if not isinstance(error, Failure):
                self._stop = error
            return error

    def each(self, work: Callable[[T], None], items: Iterable[T], width: int) -> None:
        """Do `work` on every item, `width` at a time. Unlike with `in_order`, a slow one holds up none."""
        waiting = deque(items)
        crashes: list[Exception] = []

        def drain() -> None:
            while not crashes:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                try:
                    work(item)
                except Exception as error:
                    crashes.append(error)

        try:
            helpers = [in_background(drain) for _ in range(min(width, len(waiting)) - 1)]
            drain()
            wait(helpers)
        except KeyboardInterrupt:
            self._stop = EditHarnessError("interrupted")
            raise
        if crashes:
            raise crashes[0]
