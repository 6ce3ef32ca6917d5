"""The same harness on many machines, through Ray Data.

Ray Data cannot read a caller's iterator, and it replays a lost step from its start. So the dataset
is only a stream of block numbers, which is the same on every replay, and the blocks wait on a shelf
until their judgements have been handed over:

    tasks ─► shelf ─► numbers ─► workers, one harness each ─► back in order ─► judgements
"""

import asyncio
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from editharness.data import Picture, Task
from editharness.errors import BadInput, BudgetSpent, EditHarnessError, needs_extra
from editharness.judging import Judgement
from editharness.judging.batching import batches
from editharness.serving.ray_cluster import Allocation, allocate, connected

if TYPE_CHECKING:
    from editharness.judging import Harness

with needs_extra("ray"):
    import ray
    import ray.data
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_BLOCK_CANDIDATES = 64
# Enough for the others to keep working while one block is late, as it is when its worker restarts.
_BLOCKS_AHEAD_FOR_A_WORKER = 16
# Without a limit, a task that kills its worker would do so for ever.
_ATTEMPTS = 4
# Ray Data keeps 3 KB of statistics for every block until its dataset ends, so a long job is several.
_BLOCKS_IN_A_DATASET = 50_000


def score_on_ray(
    make_harness: Callable[[], "Harness"], tasks: Iterable[Task], workers: int | None = None
) -> Iterator[Judgement]:
    """Each task's judgement, once and in order. `tasks` is read only a bounded way ahead.

    `make_harness` runs once in each worker, and workers are replaced when they die or a dataset ends.
    """
    blocks = batches(map(_portable, tasks), _BLOCK_CANDIDATES)
    if (first := next(blocks, None)) is None:
        return
    with connected():
        allocation = allocate([node["Resources"] for node in ray.nodes() if node["Alive"]], workers)
        for block in itertools.chain([first], blocks):
            following = itertools.islice(blocks, _BLOCKS_IN_A_DATASET - 1)
            yield from _score_dataset(make_harness, itertools.chain([block], following), allocation)


def _score_dataset(
    make_harness: Callable[[], "Harness"], blocks: Iterator[list[Task]], allocation: Allocation
) -> Iterator[Judgement]:
    # Beside the caller, so that no other machine's loss can lose it.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    shelf: Any = ray.remote(_Shelf).options(num_cpus=0, scheduling_strategy=here).remote()
    try:
        # When the caller stops early, the workers must stop while there is still a Ray to tell.
        with closing(_results(make_harness, shelf, allocation)) as results:
            yield from _in_order(blocks, results, shelf, allocation.workers * _BLOCKS_AHEAD_FOR_A_WORKER)
    except ray.exceptions.RayError as error:
        raise EditHarnessError(f"Ray could not finish: {error}") from error
    finally:
        ray.kill(shelf)


class _Result(BaseModel):
    """A worker's answer. Our errors travel as values, since Ray would bury their text in tracebacks."""

    number: int
    judgements: list[Judgement] = []
    error: tuple[str, str] | None = None

    def unwrap(self) -> Iterator[Judgement]:
        yield from self.judgements
        if self.error:
            kinds = {kind.__name__: kind for kind in (BadInput, BudgetSpent)}
            raise kinds.get(self.error[0], EditHarnessError)(self.error[1])


def _in_order(
    blocks: Iterator[list[Task]], results: Iterator[_Result], shelf: Any, ahead: int
) -> Iterator[Judgement]:
    """Keep `ahead` blocks on the shelf, and replace each as its judgements are handed over."""
    arrived: dict[int, _Result] = {}
    shelved = 0
    for due in itertools.count():
        for block in itertools.islice(blocks, due + ahead - shelved):
            ray.get(shelf.put.remote(shelved, block))
            shelved += 1
        if shelved < due + ahead:
            ray.get(shelf.close.remote())
        if due == shelved:
            break
        while due not in arrived:
            result = next(results)
            arrived[result.number] = result
        yield from arrived.pop(due).unwrap()
        shelf.drop.remote(due)
    # Let the dataset end by itself.
    list(results)


def _results(make_harness: Callable[[], "Harness"], shelf: Any, allocation: Allocation) -> Generator[_Result]:
    def numbers(_: object) -> Iterator[dict[str, list[int]]]:
        for number in itertools.count():
            if not ray.get(shelf.reaches.remote(number)):
                return
            yield {"number": [number]}

    start = ray.data.from_items([0])
    # Pass every number on at once: gathering a block of them would wait for the results of the first.
    start.context.target_max_block_size = 1
    start.context.enable_progress_bars = start.context.print_on_execution_start = False
    dataset = start.map_batches(numbers, batch_size=None, num_cpus=0).map_batches(
        _Worker,
        fn_constructor_args=(make_harness, shelf),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=allocation.workers, max_tasks_in_flight_per_actor=2),
        num_cpus=allocation.cpus,
        num_gpus=allocation.gpus,
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        yield from map(_Result.model_validate_json, batch["result"])


class _Shelf:
    """The blocks that have been read and not yet answered. A worker that dies takes none with it."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[Task]] = {}
        self._attempts: Counter[int] = Counter()
        self._count = 0
        self._closed = False
        self._changed = asyncio.Event()

    async def put(self, number: int, block: list[Task]) -> None:
        self._blocks[number] = block
        self._count = number + 1
        self._changed.set()

    async def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def reaches(self, number: int) -> bool:
        """Whether there is a block of this number, as soon as that is known."""
        while number >= self._count and not self._closed:
            self._changed.clear()
            await self._changed.wait()
        return number < self._count

    async def take(self, number: int) -> tuple[list[Task], int]:
        """A block, and how many times it has now been taken."""
        self._attempts[number] += 1
        return self._blocks[number], self._attempts[number]

    async def drop(self, number: int) -> None:
        del self._blocks[number], self._attempts[number]


class _Worker:
    def __init__(self, make_harness: Callable[[], "Harness"], shelf: Any) -> None:
        self._make_harness, self._shelf = make_harness, shelf

    @cached_property
    def _harness(self) -> "Harness":
        return self._make_harness()

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        return {"result": [self._score(int(number)).model_dump_json() for number in batch["number"]]}

    def _score(self, number: int) -> _Result:
        result = _Result(number=number)
        block, attempt = ray.get(self._shelf.take.remote(number))
        try:
            if attempt > _ATTEMPTS:
                raise EditHarnessError(
                    f"a worker died {_ATTEMPTS} times on the tasks from {block[0].label} to "
                    f"{block[-1].label}; it may have run out of memory"
                )
            result.judgements.extend(self._harness.score_many(block))
        except EditHarnessError as error:
            result.error = type(error).__name__, str(error)
        return result


def _portable(task: Task) -> Task:
    """With absolute paths, since a worker has its own working folder."""

    def anchored(pictures: tuple[Picture, ...]) -> tuple[Picture, ...]:
        return tuple(Picture(p.path.absolute(), p.name) if p.path else p for p in pictures)

    return dataclasses.replace(task, sources=anchored(task.sources), candidates=anchored(task.candidates))
