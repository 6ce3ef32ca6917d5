"""A program that is interrupted while it scores on Ray, and then calls Ray itself. For test_ray.py."""

import contextlib
import gc
import itertools
import logging
import os
import time

import ray

from editharness import Harness, Task
from editharness.serving.ray_data import score_on_ray
from tests.fakes import FakeModel


def settings():
    variables = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
    return {**variables, "log level": logging.getLogger("ray.data").level}


def main():
    before, starts = settings(), []
    tasks = (Task.of("Edit.", b"", [b""]) for _ in itertools.count())
    judgements = score_on_ray(lambda: Harness(judge=FakeModel(), cache=False), tasks, workers=1)
    next(judgements)
    # From here on, no call can start a real Ray with its defaults.
    ray.init = lambda: starts.append(1)
    with contextlib.suppress(KeyboardInterrupt):
        judgements.throw(KeyboardInterrupt)
    gc.collect()
    time.sleep(1)
    late = len(starts)
    with contextlib.suppress(ray.exceptions.RaySystemError):
        ray.wait([])
    changed = sorted({name for name, _ in before.items() ^ settings().items()})
    print(f"{late} late starts, {min(1, len(starts) - late)} own start, changed: {changed}")


if __name__ == "__main__":
    main()
