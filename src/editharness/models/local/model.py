"""`local:`, the model in this process. Its weights are loaded at the first request that the cache lacks."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from editharness.errors import BadInput
from editharness.models.local.hub import folder_of, revision_of
from editharness.models.probes import LEAST_ANSWER_MASS
from editharness.models.protocol import Outcome, Profile, Question, Reply, Request, split_resolution
from editharness.models.usage import Usage

if TYPE_CHECKING:
    from editharness.models.local.engine import Engine

T = TypeVar("T")
_DEFAULT_RESOLUTION = 512
_NUMBER_TYPES = ("bfloat16", "float16", "float32")


class LocalModel:
    """`name` is a hub id or a folder. `NAME@768` sets the longest side of the images that it sees."""

    concurrency = 1

    def __init__(self, name: str, number_type: str | None = None, device: str | None = None) -> None:
        if number_type not in (None, *_NUMBER_TYPES):
            raise BadInput(f"the number type must be one of {', '.join(_NUMBER_TYPES)}")
        self.origin, self._resolution = split_resolution(name, _DEFAULT_RESOLUTION)
        self._number_type = number_type
        self._device = device
        self._lock = threading.Lock()
        self.usage = Usage()

    @cached_property
    def profile(self) -> Profile:
        config = json.loads((folder_of(self.origin) / "config.json").read_bytes())
        from editharness.models.local.hardware import pick_devices, pick_number_type

        sees = "vision_config" in config
        fastest = pick_number_type(pick_devices(self._device)[0], config.get("model_type", ""))
        suffix = "" if self._resolution == _DEFAULT_RESOLUTION else f"@{self._resolution}"
        return Profile(
            name=f"local:{self.origin}{suffix}",
            sees=sees,
            reading="probabilities",
            resolution=self._resolution if sees else None,
            revision=revision_of(self.origin),
            number_type=self._number_type or str(fastest).removeprefix("torch."),
        )

    @cached_property
    def engine(self) -> "Engine":
        from editharness.models.local.chat import Chat
        from editharness.models.local.engine import Engine
        from editharness.models.local.hardware import pick_devices
        from editharness.models.local.loading import load_weights

        model = load_weights(self.origin, self.profile, pick_devices(self._device))
        return Engine(model, Chat.load(self.origin, self.profile.resolution), self.usage)

    def ask(self, questions: Sequence[Question]) -> Sequence[Outcome[list[float]]]:
        def work(engine: "Engine") -> list[Outcome[list[float]]]:
            if engine.answer_mass < LEAST_ANSWER_MASS:
                raise BadInput(
                    f"{self.profile.name} does not begin its reply with Yes or No, so it cannot judge in "
                    "this process; choose an Instruct model, or serve this one and name it with openai:"
                )
            return engine.ask(questions)

        return self._run(work)

    def generate(self, requests: Sequence[Request[Reply]]) -> Sequence[Outcome[str]]:
        return self._run(lambda engine: engine.generate(requests))

    def _run(self, work: Callable[["Engine"], list[T]]) -> list[T]:
        with self._lock:
            engine = self.engine
            start = time.perf_counter()
            outcomes = work(engine)
            self.usage.add(Usage(requests=len(outcomes), seconds=time.perf_counter() - start))
            return outcomes
