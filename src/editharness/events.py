"""Progress, as typed events that any display can follow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    """`done` of `total` steps of a stage are finished. `total` is None while it is unknown."""

    stage: str
    done: int
    total: int | None


@dataclass(frozen=True)
class Note:
    """A line worth keeping on the screen."""

    text: str


Event = Progress | Note
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""


def track(items: Iterable[T], stage: str, total: int | None, listener: Listener) -> Iterator[T]:
    """Pass `items` through, counting each as done when the caller comes back for the next."""
    listener(Progress(stage, 0, total))
    for done, item in enumerate(items, 1):
        yield item
        listener(Progress(stage, done, total))
