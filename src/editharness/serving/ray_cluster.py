"""Joining a Ray cluster, or starting a private one, and sharing it out between workers."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from editharness.errors import BadInput, needs_extra

with needs_extra("ray"):
    import ray
    from ray._private import auto_init_hook, node, ray_constants

_CORES_FOR_A_MODEL = 4


@contextmanager
def connected() -> Iterator[None]:
    """Use the caller's Ray, or else the cluster in RAY_ADDRESS, or else one on this machine alone."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            # For good: one late call from Ray Data, after the shutdown, would start a Ray with its defaults.
            auto_init_hook.enable_auto_connect = False
            stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
            stack.callback(ray.shutdown)
            if os.environ.get("RAY_ADDRESS", "") in ("", "local"):
                stack.enter_context(_kept_to_this_machine())
                # Given a count, Ray does not look for TPUs, whose type it would ask a metadata server.
                _init(address="local", include_dashboard=False, resources={"TPU": 0})
            else:
                _init()
        yield


@contextmanager
def _kept_to_this_machine() -> Iterator[None]:
    """Ray has no public setting for either of these, which is why its version is pinned."""
    with (
        # With clusters off it listens on loopback, and does not find its address by a route to 8.8.8.8.
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage statistics off, this process asks three clouds' metadata
        # servers where it is running. That is then its only job.
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


def _init(**settings: Any) -> None:
    try:
        # Workers' output would land on standard output, among the results.
        ray.init(logging_level=logging.WARNING, log_to_driver=False, **settings)
    except (ConnectionError, ValueError) as error:
        raise BadInput(f"cannot connect to Ray: {error}") from error
    logging.getLogger("ray.data").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Plan:
    """How many workers run, and what each reserves."""

    workers: int
    cpus: int
    gpus: int


def plan(nodes: Sequence[Mapping[str, float]], workers: int | None) -> Plan:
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
    return Plan(workers, max(cpus for cpus in range(1, largest + 1) if places(cpus) >= workers), gpus)
