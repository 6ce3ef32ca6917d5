"""Evolution's own time and memory at the usual size and at ten times it, with stand-in models.

python -m benchmarks.many_demos
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.evolution.scripted import quick_run, taste_demos


def measure(count):
    demos = taste_demos(range(count // 2), each=2)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quick_run(Path(folder, "run"), demos, cache=Path(folder, "cache"))
        seconds = time.perf_counter() - start
    return (
        f"{count:,} demos: {seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB"
    )


if __name__ == "__main__":
    for count in (100, 1000):
        with ProcessPoolExecutor(1) as alone:
            print(alone.submit(measure, count).result())
