"""Work on daemon threads. An executor's would hold up Ctrl-C for as long as a server stays silent."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

from cachetools import cached

T = TypeVar("T")
U = TypeVar("U")

_MOST_CORES = 8
_Inbox: TypeAlias = SimpleQueue[Callable[[], None]]
# The inboxes of threads that wait for more work. OpenCV keeps a kilobyte of every thread that ever called it.
_resting: list[_Inbox] = []
_this_thread = threading.local()


def in_background(work: Callable[[], T], *, reuse: bool = True) -> Future[T]:
    """Start `work` at once. Without `reuse`, its thread is a new one that ends with it."""
    future: Future[T] = Future()
    if reuse:
        _free_inbox().put(partial(_fulfil, future, work))
    else:
        threading.Thread(target=_fulfil, args=(future, work), daemon=True).start()
    return future


def on_a_core(work: Callable[[], T]) -> T:
    """Do work on images on one of a few lasting threads, and wait for it.

    The allocator keeps what each thread frees for that thread. With a thread for every task in flight,
    large images would take gigabytes for no gain.
    """
    if hasattr(_this_thread, "is_core"):
        return work()
    future: Future[T] = Future()
    _cores_inbox().put(partial(_fulfil, future, work))
    return future.result()


def in_order(work: Callable[[T], U], items: Iterable[T], width: int) -> Iterator[U]:
    """As `map`, with `width` items in flight. No more than that are ever held."""
    if width == 1:
        yield from map(work, items)
        return
    flying: deque[Future[U]] = deque()
    try:
        for item in items:
            flying.append(in_background(partial(work, item)))
            while flying and (len(flying) >= width or flying[0].done()):
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    except Exception:
        # Let the work that is being paid for reach the cache.
        wait(flying)
        raise


def _fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


@cached({}, condition=threading.Condition())
def _cores_inbox() -> _Inbox:
    def serve() -> None:
        _this_thread.is_core = True
        while True:
            inbox.get()()

    inbox: _Inbox = SimpleQueue()
    for _ in range(min(os.cpu_count() or 1, _MOST_CORES)):
        threading.Thread(target=serve, daemon=True).start()
    return inbox


def _free_inbox() -> _Inbox:
    def serve() -> None:
        while True:
            inbox.get()()
            _resting.append(inbox)

    try:
        return _resting.pop()
    except IndexError:
        inbox: _Inbox = SimpleQueue()
        threading.Thread(target=serve, daemon=True).start()
        return inbox


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resting.clear)
    os.register_at_fork(after_in_child=_cores_inbox.cache_clear)
