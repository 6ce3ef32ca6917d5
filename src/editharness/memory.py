"""How the process holds memory and gives it back. Allocators other than glibc's are left alone."""

import ctypes
import gc
import mmap
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from editharness.support.threads import in_background

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_may_tune = threading.Event()


def allow_tuning() -> None:
    """For a program that owns its process: these settings hold for all of it, and for good."""
    _may_tune.set()
    # Importing torch and transformers makes a million lasting objects, which each full collection visits.
    gc.set_threshold(100_000)
    # NumPy's threads otherwise spin long after each small product, on the cores that the model needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def reuse_large_blocks() -> None:
    """Otherwise each activation of a model is mapped afresh, and a sixth of a pass goes on page faults."""
    if _GLIBC and _may_tune.is_set():
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


def return_freed_memory() -> None:
    gc.collect()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


class MappedFiles:
    """The files that are mapped now. A page of one that was read counts as this process's memory."""

    def __init__(self) -> None:
        self._spans = []
        for line in Path("/proc/self/maps").read_bytes().splitlines() if _GLIBC else ():
            span, _, _, _, inode, *_ = line.split()
            if int(inode):
                self._spans.append(range(*(int(address, 16) for address in span.split(b"-"))))

    def release(self, address: int, size: int) -> None:
        """Give back those bytes if a file holds them. They are read from it again when they are needed."""
        start = address + -address % mmap.PAGESIZE
        end = (address + size) // mmap.PAGESIZE * mmap.PAGESIZE
        if start < end and any(start in span and end - 1 in span for span in self._spans):
            ctypes.CDLL(None).madvise(
                ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED
            )


@contextmanager
def returning_memory(seconds: float) -> Iterator[None]:
    """What each thread frees is kept for it, so with images on many threads a server would creep up."""
    stopped = threading.Event()

    def trim() -> None:
        while not stopped.wait(seconds):
            ctypes.CDLL(None).malloc_trim(0)

    if _GLIBC:
        in_background(trim)
    try:
        yield
    finally:
        stopped.set()
