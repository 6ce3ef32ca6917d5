"""On a lesser machine: one with little memory, one that is busy, and one with an older processor."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed.material import instant_server, new_tasks
from benchmarks.timing import seconds_to_score
from benchmarks.wide.inputs import Inputs
from benchmarks.wide.work import command, in_python, through_server, with_peak
from editharness import Harness, open_model
from editharness.memory import allow_tuning
from editharness.models import EMBEDDED_JUDGE

TWELVE_MEGAPIXELS = (4000, 3000)
AVX2_ONLY = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def in_new_process(work, *arguments, initializer=allow_tuning):
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=initializer) as alone:
        return alone.submit(work, *arguments).result()


def large_photos(seed):
    """Sixteen tasks of four candidates, against a judge that answers at once, so that all are in flight."""
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        at = Inputs(Path(folder), url)
        data = at.data(16, 4, TWELVE_MEGAPIXELS)
        interfaces = {
            "the command": partial(command, "score", "--data", data, "--out", at.new(".jsonl"), *at.models()),
            "Python": partial(in_python, url, data),
            "the server": partial(through_server, url, data),
        }
        measured = {
            name: in_new_process(with_peak, work, initializer=None) for name, work in interfaces.items()
        }
    return "; ".join(f"{name} {peak:,} MiB in {taken:.1f} s" for name, (taken, peak) in measured.items())


def seconds_a_candidate(seed, number_type=None):
    harness = Harness(judge=open_model(EMBEDDED_JUDGE, cache=False, number_type=number_type), cache=False)
    return seconds_to_score(harness, new_tasks(seed, 4, 4)) / 12


def beside_a_busy_process(seed):
    idle = in_new_process(seconds_a_candidate, seed)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            busy = in_new_process(seconds_a_candidate, seed)
        finally:
            other.kill()
    return f"{busy:.2f} s a candidate against {idle:.2f} s when idle: {busy / idle:.2f} times as slow"


def with_avx2_only(seed):
    """The libraries are told to use nothing newer, and such a processor gets float32."""
    usual = in_new_process(seconds_a_candidate, seed)
    os.environ.update(AVX2_ONLY)
    older = in_new_process(seconds_a_candidate, seed, "float32")
    return f"{older:.2f} s a candidate against {usual:.2f} s: {older / usual:.2f} times as slow"
