"""What some data holds and all that is wrong with it, found without a model."""

from collections import Counter
from dataclasses import dataclass, field
from heapq import nsmallest
from operator import itemgetter

from editharness.data.locating import Data
from editharness.data.readers import BadRow, whole_tasks
from editharness.data.tasks import Demo, Task, image_faults
from editharness.events import Listener, ignore, track


@dataclass
class Inspection:
    tasks: int = 0
    labelled: int = 0
    with_raters: int = 0
    """Tasks whose label combines several raters' votes."""
    sizes: Counter[int] = field(default_factory=Counter)
    """How many tasks have each number of candidates."""
    editors: Counter[str] = field(default_factory=Counter)
    first: list[Task] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def inspect(data: Data, shown: int, listener: Listener = ignore) -> Inspection:
    """Read every row and decode every image, keeping the first `shown` tasks."""
    found, sound = Inspection(), set[str]()
    first: list[tuple[int, Task]] = []
    problems: list[tuple[int, str]] = []
    unlabelled: list[tuple[int, str]] = []
    for place, task in track(whole_tasks(data, labels=True), "Reading", None, listener):
        if isinstance(task, BadRow):
            problems.append((place, task.cause))
            continue
        found.tasks += 1
        found.sizes[len(task.candidates)] += 1
        found.editors.update(task.editors)
        first = nsmallest(shown, [*first, (place, task)], key=itemgetter(0))
        problems += [(place, cause) for cause in image_faults(task, sound)]
        if isinstance(task, Demo):
            found.labelled += 1
            found.with_raters += bool(task.votes)
        else:
            unlabelled.append((place, task.label))
    if found.labelled:
        problems += [(place, f"{label}: it has no scores, though others do") for place, label in unlabelled]
    found.first = [task for _, task in first]
    found.problems = [cause for _, cause in sorted(problems)]
    return found
