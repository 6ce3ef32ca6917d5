"""When glibc's allocator hands freed memory back to the system. Other allocators are left alone."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_may_tune = threading.Event()


def allow_tuning() -> None:
    """For a program that owns its process: the allocator's settings hold for all of it, and for good."""
    _may_tune.set()


def reuse_large_blocks() -> None:
    """Otherwise each activation of a model is mapped afresh, and a sixth of a pass goes on page faults."""
    if _GLIBC and _may_tune.is_set():
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


@contextmanager
def returning_memory(seconds: float) -> Iterator[None]:
    """What each thread frees is kept for it, so with images on many threads a server would creep up."""
    stopped = threading.Event()

    def trim() -> None:
        while not stopped.wait(seconds):
            ctypes.CDLL(None).malloc_trim(0)

    if _GLIBC:
        threading.Thread(target=trim, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
