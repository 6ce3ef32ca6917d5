"""`local:`, the model in this process. Its weights are loaded at the first request that the cache lacks."""

import json
import os
import platform
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from editharness.errors import BadInput
from editharness.models.cache import Cache, CacheLike
from editharness.models.local.crowding import CROWDING
from editharness.models.local.hub import folder_of, revision_of
from editharness.models.probes import LEAST_ANSWER_MASS
from editharness.models.protocol import Outcome, Profile, Question, Reply, Request, split_resolution
from editharness.models.usage import Usage

if TYPE_CHECKING:
    from cachetools import LRUCache

    from editharness.models.local.engine import Engine
    from editharness.models.local.vision import Encoded

T = TypeVar("T")
_DEFAULT_RESOLUTION = 512
_NUMBER_TYPES = ("bfloat16", "float16", "float32")
# While one call has the GPU, the others check and prepare their images.
CALLS_ON_A_GPU = 3


class LocalModel:
    """`name` is a hub id or a folder. `NAME@768` sets the longest side of the images that it sees."""

    def __init__(
        self, name: str, number_type: str | None = None, device: str | None = None, cache: CacheLike = False
    ) -> None:
        if number_type not in (None, *_NUMBER_TYPES):
            raise BadInput(f"the number type must be one of {', '.join(_NUMBER_TYPES)}")
        self.origin, self._resolution = split_resolution(name, _DEFAULT_RESOLUTION)
        self._number_type = number_type
        self._device = device
        self._cache = cache
        self._loading, self._running = threading.Lock(), threading.Lock()
        self.usage = Usage()

    @cached_property
    def profile(self) -> Profile:
        config = json.loads((folder_of(self.origin) / "config.json").read_bytes())
        sees = "vision_config" in config
        fastest = self._hardware(config.get("model_type", ""))["number_type"]
        suffix = "" if self._resolution == _DEFAULT_RESOLUTION else f"@{self._resolution}"
        return Profile(
            name=f"local:{self.origin}{suffix}",
            sees=sees,
            reading="probabilities",
            resolution=self._resolution if sees else None,
            revision=revision_of(self.origin),
            number_type=self._number_type or fastest,
        )

    @cached_property
    def concurrency(self) -> int:
        return 1 if self.is_on_cpu else CALLS_ON_A_GPU

    @cached_property
    def is_on_cpu(self) -> bool:
        return self._hardware()["device"] == "cpu"

    @cached_property
    def engine(self) -> "Engine":
        from editharness.models.local.chat import Chat
        from editharness.models.local.engine import Engine
        from editharness.models.local.hardware import pick_devices
        from editharness.models.local.loading import load_weights

        model = load_weights(self.origin, self.profile, pick_devices(self._device))
        return Engine(model, Chat.load(self.origin, self.profile.resolution), self.usage, self._images)

    def unload(self) -> None:
        """Free the weights until they are next needed. What the vision tower made of each image is kept."""
        with self._loading:
            vars(self).pop("engine", None)

    def ask(self, questions: Sequence[Question]) -> Sequence[Outcome[list[float]]]:
        engine = self._loaded()

        def work() -> list[Outcome[list[float]]]:
            if engine.answer_mass < LEAST_ANSWER_MASS:
                raise BadInput(
                    f"{self.profile.name} does not begin its reply with Yes or No, so it cannot judge in "
                    "this process; choose an Instruct model, or serve this one and name it with openai:"
                )
            return engine.ask(questions)

        with engine.prepared(questions):
            return self._run(work)

    def generate(self, requests: Sequence[Request[Reply]]) -> Sequence[Outcome[str]]:
        return self._run(partial(self._loaded().generate, requests))

    def _loaded(self) -> "Engine":
        with self._loading:
            return self.engine

    def _run(self, work: Callable[[], list[T]]) -> list[T]:
        with self._running, CROWDING.watched() if self.is_on_cpu else nullcontext():
            start = time.perf_counter()
            outcomes = work()
            self.usage.add(Usage(requests=len(outcomes), seconds=time.perf_counter() - start))
            return outcomes

    @cached_property
    def _images(self) -> "LRUCache[str, Encoded]":
        from editharness.models.local.vision import image_store

        return image_store()

    def _hardware(self, family: str = "") -> dict[str, str]:
        """Importing torch takes longer than all the rest of a cached answer, so its choice is remembered."""

        def ask_torch() -> dict[str, str]:
            from editharness.models.local.hardware import pick_devices, pick_number_type

            device = pick_devices(self._device)[0]
            number_type = str(pick_number_type(device, family)).removeprefix("torch.")
            return {"device": device.type, "number_type": number_type}

        if "torch" in sys.modules:
            Cache.of(self._cache).put(self._machine(family), hardware := ask_torch())
            return hardware
        return Cache.of(self._cache).remember(self._machine(family), ask_torch)

    def _machine(self, family: str) -> bytes:
        """All that torch's choice depends on. Hardware changes only while a machine is off."""
        boot = Path("/proc/sys/kernel/random/boot_id")
        settings = [os.environ.get(name) for name in ("EDITHARNESS_DEVICE", "CUDA_VISIBLE_DEVICES")]
        machine = platform.node(), boot.exists() and boot.read_text(), version("torch")
        return Cache.key("hardware", machine, settings, self._device, family)
