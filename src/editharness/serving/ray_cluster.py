"""Joining a Ray cluster, or starting a private one, and sharing it out between workers."""

import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from editharness.errors import BadInput, needs_extra

with needs_extra("ray"):
    import ray
    from ray._private import auto_init_hook, node, ray_constants

_CORES_FOR_A_MODEL = 4
_SECONDS_FOR_A_THREAD_TO_END = 30
_DATA_LOG = logging.getLogger("ray.data")


@contextmanager
def connected() -> Iterator[None]:
    """Use the caller's Ray, or else the cluster in RAY_ADDRESS, or else one on this machine alone."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(_without_auto_connect())
            stack.enter_context(_variable("RAY_USAGE_STATS_ENABLED", "0"))
            stack.callback(_DATA_LOG.setLevel, _DATA_LOG.level)
            stack.callback(ray.shutdown)
            if os.environ.get("RAY_ADDRESS", "") in ("", "local"):
                stack.enter_context(_kept_to_this_machine())
                # Given a count, Ray does not look for TPUs, whose type it would ask a metadata server.
                _init(address="local", include_dashboard=False, resources={"TPU": 0})
            else:
                _init()
        yield


@contextmanager
def _without_auto_connect() -> Iterator[None]:
    """A call from one of Ray Data's threads, after the shutdown, would start a Ray with its defaults."""
    before, auto_init_hook.enable_auto_connect = auto_init_hook.enable_auto_connect, False
    try:
        yield
    finally:
        for thread in _threads_of_ray_data():
            thread.join(_SECONDS_FOR_A_THREAD_TO_END)
        auto_init_hook.enable_auto_connect = before and not _threads_of_ray_data()


def _threads_of_ray_data() -> list[threading.Thread]:
    def module_of(thread: threading.Thread) -> str:
        return str(getattr(getattr(thread, "_target", None) or thread, "__module__", ""))

    return [thread for thread in threading.enumerate() if module_of(thread).startswith("ray.data.")]


@contextmanager
def _kept_to_this_machine() -> Iterator[None]:
    """Ray has no public setting for either of these, which is why its version is pinned."""
    with (
        # With clusters off it listens on loopback, and does not find its address by a route to 8.8.8.8.
        _variable(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0"),
        _attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage statistics off, this process asks three clouds' metadata
        # servers where it is running. That is then its only job.
        _attribute(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


@contextmanager
def _attribute(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def _init(**settings: Any) -> None:
    try:
        # Workers' output would land on standard output, among the results.
        ray.init(logging_level=logging.WARNING, log_to_driver=False, **settings)
    except (ConnectionError, ValueError) as error:
        raise BadInput(f"cannot connect to Ray: {error}") from error
    _DATA_LOG.setLevel(logging.ERROR)


@dataclass(frozen=True)
class Allocation:
    """How many workers run, and what each reserves."""

    workers: int
    cpus: int
    gpus: int


def allocate(nodes: Sequence[Mapping[str, float]], workers: int | None) -> Allocation:
    """A GPU for each worker when there are any, and as many cores as still let every worker fit."""
    gpus = int(any(resources.get("GPU") for resources in nodes))

    def places(cpus: int) -> int:
        return int(sum(min(n.get("CPU", 0) // cpus, n.get("GPU", 0) if gpus else 1e9) for n in nodes))

    most = places(1)
    if workers is None:
        workers = most if gpus else max(1, places(_CORES_FOR_A_MODEL))
    if not 1 <= workers <= most:
        need = "a GPU and a core" if gpus else "a core"
        raise BadInput(f"cannot run {workers} workers: each needs {need}, and Ray has room for {most}")
    largest = int(max(resources.get("CPU", 0) for resources in nodes))
    return Allocation(workers, max(cpus for cpus in range(1, largest + 1) if places(cpus) >= workers), gpus)
