"""Tasks as screens: a few candidates each, in an order that says nothing of who made them."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from editharness.data import Picture, Task
from editharness.data.outside import columns_for
from editharness.errors import BadImage, BadInput
from editharness.events import Listener, Note, track

MOST_CANDIDATES = 4


@dataclass(frozen=True)
class Screen:
    key: str
    task: Task
    order: tuple[int, ...]
    """Which of the task's candidates stands in each place."""
    seed: int

    @property
    def shown_key(self) -> str:
        """What the page calls it. A page that shows another order has another key."""
        return hash_of(self.key, self.seed, [self.task.candidates[index].digest for index in self.order])


def make_screens(tasks: Sequence[Task], seed: int, listener: Listener) -> list[Screen]:
    """Each distinct screen once, shuffled. The same seed shuffles alike, however the data is ordered."""
    screens: dict[str, Screen] = {}
    causes = []
    for task in track(tasks, "Reading", len(tasks), listener):
        causes += [f"{task.label}: {cause}" for cause in unreadable_images(task)]
        for part in _parts(task):
            key = key_of(part)
            screens.setdefault(key, Screen(key, part, _shuffled(part, seed), seed))
    if not screens:
        raise BadInput.listing(causes)
    if causes:
        listener(Note(f"These images are left out:\n{BadInput.listing(causes)}"))
    return sorted(screens.values(), key=lambda screen: hash_of(seed, screen.key))


def key_of(task: Task) -> str:
    """By content, so that a label is recognised after its files are renamed, moved or reordered."""
    sources, candidates = ([picture.identity for picture in each] for each in (task.sources, task.candidates))
    return hash_of(task.instruction, sources, sorted(candidates))


def unreadable_images(task: Task) -> list[str]:
    """The cause for each image that cannot be read."""
    return [fault for picture in task.sources + task.candidates if (fault := _fault(picture))]


def hash_of(*values: object) -> str:
    """Sorting by it shuffles. Unlike a random number, it does not depend on what else is shuffled."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def _shuffled(task: Task, seed: int) -> tuple[int, ...]:
    hashes = [hash_of(seed, task.instruction, candidate.digest) for candidate in task.candidates]
    return tuple(sorted(range(len(hashes)), key=hashes.__getitem__))


def _parts(task: Task) -> list[Task]:
    """The readable candidates, dealt evenly to as few screens as will hold them."""
    readable = [index for index, candidate in enumerate(task.candidates) if not _fault(candidate)]
    if any(map(_fault, task.sources)) or len(readable) < min(2, len(task.candidates)):
        return []
    readable.sort(key=lambda index: task.candidates[index].digest)
    count = math.ceil(len(readable) / MOST_CANDIDATES)
    parts = (sorted(readable[first::count]) for first in range(count))
    return [
        replace(
            task,
            id=f"{task.id}/{number}" if count > 1 else task.id,
            candidates=tuple(task.candidates[index] for index in part),
            editors=task.editors and tuple(task.editors[index] for index in part),
            columns={**task.columns, **columns_for(task, part)},
        )
        for number, part in enumerate(parts, 1)
    ]


def _fault(picture: Picture) -> str | None:
    try:
        _ = picture.digest
    except BadImage as error:
        return str(error)
    return None
