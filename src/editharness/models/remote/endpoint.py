"""One server: how much it is given at once, and whether it is working."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from editharness.models.remote.faults import Silent, Throttled, Transient, Unreachable
from editharness.models.remote.limits import RequestLimits

LONGEST_WAIT = 120
_FIRST_WINDOW = 8
# One request that a server cannot digest must not fail the others.
_LOST_UNTIL_DEAD = 3


class Endpoint:
    """The window of requests in flight grows with each answer and halves at a 429, as in TCP."""

    def __init__(self, url: str, limits: RequestLimits) -> None:
        self.url = url
        self.in_flight = 0
        self.window = float(min(_FIRST_WINDOW, limits.concurrency))
        self.last_fault = ""
        self._limits = limits
        self._changed = threading.Condition()
        self._halved_at: float | None = None
        self._timed_out_at = 0.0
        self._quiet_until = 0.0
        self._left_out_until = 0.0
        self._faults = 0
        self._lost = 0

    @property
    def dead(self) -> bool:
        """Whether retries have already been spent on it in vain."""
        return self._lost >= _LOST_UNTIL_DEAD

    def admit(self) -> bool:
        """Whether to send it a request. While it is failing, one is let through after each rest."""
        with self._changed:
            if not self._left_out_until:
                return True
            if due := time.monotonic() >= self._left_out_until:
                self._leave_out(self._limits.rest)
            return due

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Around one try: waits for room, and learns from how the try ends."""
        self._enter()
        started = time.monotonic()
        try:
            yield
        except Transient as fault:
            self._failed(fault, started)
            raise
        else:
            self._answered()
        finally:
            with self._changed:
                self.in_flight -= 1
                self._changed.notify(int(self.window) - self.in_flight)

    def give_up(self, fault: Transient) -> None:
        """A request has used its last try here."""
        with self._changed:
            if self._faults:
                self._lose(_LOST_UNTIL_DEAD if isinstance(fault, Unreachable) else 1)

    def _enter(self) -> None:
        with self._changed:
            was_dead = self.dead
            while (quiet := self._quiet_until - time.monotonic()) > 0 or self.in_flight >= int(self.window):
                self._changed.wait(quiet if quiet > 0 else None)
                if self.dead and not was_dead:
                    raise Transient(self.last_fault, wait=0)
            self.in_flight += 1

    def _answered(self) -> None:
        with self._changed:
            self._faults = self._lost = 0
            self._left_out_until = 0
            # A window that is not full has not shown that the server can take more.
            if self.in_flight >= int(self.window):
                step = 1 if self._halved_at is None else 1 / self.window
                self.window = min(self.window + step, self._limits.concurrency)

    def _failed(self, fault: Transient, started: float) -> None:
        with self._changed:
            self.last_fault = str(fault)
            self._faults += 1
            if fault.wait and fault.wait > LONGEST_WAIT:
                self.last_fault += f"; it asks for a pause of {fault.wait:.0f} s"
                self._lose(_LOST_UNTIL_DEAD)
                self._leave_out(fault.wait)
            elif fault.wait:
                self._quiet_until = max(self._quiet_until, time.monotonic() + fault.wait)
            if isinstance(fault, Throttled):
                # The requests that were already in flight report the same overload.
                if self._halved_at is None or started > self._halved_at:
                    self.window, self._halved_at = max(self.window / 2, 1), time.monotonic()
            elif isinstance(fault, Silent) and started > self._timed_out_at:
                # A queue behind a hung server would take hours to use up each request's own tries.
                self._timed_out_at = time.monotonic()
                self._lose(1)
            elif isinstance(fault, Unreachable) or self._faults > 1:
                self._leave_out(self._limits.rest)

    def _lose(self, count: int) -> None:
        self._lost += count
        self._leave_out(self._limits.rest)
        self._changed.notify_all()

    def _leave_out(self, seconds: float) -> None:
        self._left_out_until = max(self._left_out_until, time.monotonic() + seconds)
