"""What a command costs when no model has any work."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.speed.material import THREE_CRITERIA, new_tasks
from benchmarks.timing import seconds
from editharness import Library
from editharness.library import write_library

COMMAND = [sys.executable, "-m", "editharness"]


def typical(*command, times=7):
    return median(
        seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(times)
    )


def start_up(seed):
    with tempfile.TemporaryDirectory() as folder:
        write_library(Library(entries=[THREE_CRITERIA]), library := Path(folder, "library"))
        bare = typical(sys.executable, "-c", "pass")
        helping, showing = typical(*COMMAND, "--help"), typical(*COMMAND, "library", "show", library)
    return f"past Python, --help takes {helping - bare:.2f} s and library show {showing - bare:.2f} s"


def warm_cache(seed):
    with tempfile.TemporaryDirectory() as folder:
        times = []
        for task in new_tasks(seed, 2, 4, folder=Path(folder)):
            score = ["score", "--cache", Path(folder, "cache"), "--instruction", task.instruction, "--source"]
            score += [picture.path for picture in task.sources + task.candidates]
            times.append(typical(*COMMAND, *score, times=1))
        (cold, new_images), warm = times, typical(*COMMAND, *score, times=5)
        traced = subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *score], capture_output=True
        )
    imported = "torch was imported" if b" torch\n" in traced.stderr else "torch was not imported"
    return (
        f"the whole command takes {cold:.1f} s with an empty cache, {new_images:.1f} s for new images, "
        f"and {warm:.2f} s for the same again, when {imported}"
    )
