"""`local:`, the model in this process. Its weights are loaded at the first request that the cache lacks."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from editharness.models.local.hub import folder_of, revision_of
from editharness.models.protocol import Outcome, Profile, Question, Reply, Request, split_resolution
from editharness.models.usage import Usage

if TYPE_CHECKING:
    from editharness.models.local.engine import Engine

T = TypeVar("T")
_DEFAULT_RESOLUTION = 512


class LocalModel:
    """`name` is a hub id or a folder. `NAME@768` sets the longest side of the images that it sees."""

    concurrency = 1

    def __init__(self, name: str, number_type: str | None = None) -> None:
        self._name, self._resolution = split_resolution(name, _DEFAULT_RESOLUTION)
        self._number_type = number_type
        self._lock = threading.Lock()
        self.usage = Usage()

    @cached_property
    def profile(self) -> Profile:
        sees = "vision_config" in json.loads((folder_of(self._name) / "config.json").read_bytes())
        from editharness.models.local.hardware import pick_number_type

        suffix = "" if self._resolution == _DEFAULT_RESOLUTION else f"@{self._resolution}"
        return Profile(
            name=f"local:{self._name}{suffix}",
            sees=sees,
            reading="probabilities",
            resolution=self._resolution if sees else None,
            revision=revision_of(self._name),
            number_type=self._number_type or str(pick_number_type()).removeprefix("torch."),
        )

    @cached_property
    def engine(self) -> "Engine":
        from editharness.models.local.engine import Engine

        return Engine.load(self._name, self.profile, self.usage)

    def ask(self, questions: Sequence[Question]) -> Sequence[Outcome[list[float]]]:
        return self._run(lambda engine: engine.ask(questions))

    def generate(self, requests: Sequence[Request[Reply]]) -> Sequence[Outcome[str]]:
        return self._run(lambda engine: engine.generate(requests))

    def _run(self, work: Callable[["Engine"], list[T]]) -> list[T]:
        with self._lock:
            engine = self.engine
            start = time.perf_counter()
            outcomes = work(engine)
            self.usage.add(Usage(requests=len(outcomes), seconds=time.perf_counter() - start))
            return outcomes
