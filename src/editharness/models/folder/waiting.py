"""Telling the user what a run is waiting for."""

import logging
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Literal

State = Literal["unanswered", "half written", "wrong"]

# Long enough for the requests of a pass to be counted together.
_SECONDS_BEFORE_FIRST_LINE = 2.0
_SECONDS_BETWEEN_LINES = 20.0
_log = logging.getLogger(__name__)


class Waiting:
    """The open requests of all threads, summed up in a line whenever they have changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._states: dict[str, State] = {}
        self._last_line = ""
        self._next_line_at = 0.0

    def note(self, name: str, state: State) -> None:
        with self._lock:
            if not self._states:
                self._last_line = ""
                self._next_line_at = time.monotonic() + _SECONDS_BEFORE_FIRST_LINE
            self._states[name] = state

    def close(self, name: str) -> None:
        with self._lock:
            self._states.pop(name, None)

    def report(self) -> None:
        with self._lock:
            if not self._states or time.monotonic() < self._next_line_at:
                return
            self._next_line_at = time.monotonic() + _SECONDS_BETWEEN_LINES
            counts = sorted(Counter(self._states.values()).items())
            line = ", ".join(f"{count} {state}" for state, count in counts)
            if line != self._last_line:
                self._last_line = line
                _log.warning(
                    "Waiting for the requests in %s: %s. %s says how to answer. "
                    "Ctrl-C stops, and the same command goes on.",
                    self._folder / "requests",
                    line,
                    self._folder / "README.md",
                )
