"""Time and peak memory of each command and interface, at the usual size and at ten times it. Linux only.

    python -m benchmarks.wide [WORD...]

Words pick the cases whose names hold them. Each runs in a new process with a cold cache. Unless a case says
"embedded", its models answer at once from loopback, so that only our own work is timed.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed.material import instant_server
from benchmarks.wide.inputs import FOUR_K, USUAL, Inputs
from benchmarks.wide.work import (
    command,
    in_python,
    instrument,
    labelling,
    reader,
    rounds,
    through_server,
    with_peak,
)


def cases(at):
    """By name: two sizes, and for a size the function to time with its arguments."""
    images, tasks = (USUAL, FOUR_K), (100, 1000)

    def evolve(count):
        run = at.folder / f"run-{count}"
        return command, "evolve", at.data(count), "--out", run, "--rounds", 0, *at.models()

    def report_of_run(count):
        if not (run := at.folder / f"run-{count}").exists():
            command(*evolve(count)[1:])
        return command, "report", run

    yield "score, embedded, candidates", (4, 32), lambda k: (command, "score", *at.one_task(k), "--no-cache")
    yield "score, embedded, pixels", images, lambda s: (command, "score", *at.one_task(4, s), "--no-cache")
    yield "score, candidates", (4, 32), lambda k: (command, "score", *at.one_task(k), *at.models())
    yield "score, pixels", images, lambda s: (command, "score", *at.one_task(4, s), *at.models())
    yield (
        "score, pixels, 32 candidates",
        images,
        lambda s: (command, "score", *at.one_task(32, s), *at.models()),
    )
    yield (
        "score, entries",
        (5, 50),
        lambda n: (command, "score", *at.one_task(4), "--library", at.library(n), *at.models()),
    )
    yield (
        "score --data, tasks",
        tasks,
        lambda n: (
            command,
            "score",
            "--data",
            at.data(n),
            "--out",
            at.folder / f"scores-{n}.jsonl",
            *at.models(),
        ),
    )
    yield (
        "eval --predictions, tasks",
        tasks,
        lambda n: (command, "eval", at.data(n), "--predictions", at.scores(n)),
    )
    yield "report, tasks", tasks, lambda n: (command, "report", at.scores(n))
    yield "audit, tasks", (5, 50), lambda n: (command, "audit", at.data(100), "--limit", n, *at.models())
    yield "evolve --rounds 0, demos", tasks, evolve
    yield "report after evolve, demos", tasks, report_of_run
    yield "two rounds with stand-ins in process, demos", tasks, lambda n: (rounds, n, at.new())
    for name in ("show", "validate"):
        yield (
            f"library {name}, entries",
            (5, 50),
            lambda n, name=name: (command, "library", name, at.library(n)),
        )
    yield (
        "library diff, entries",
        (5, 50),
        lambda n: (command, "library", "diff", at.library(0), at.library(n)),
    )
    yield (
        "library import, entries",
        (5, 50),
        lambda n: (command, "library", "import", at.authors_library(n), "--out", at.new()),
    )
    yield "label, 20 of so many tasks", tasks, lambda n: (labelling, at.data(n), at.new(".jsonl"))
    yield "imgedit, items", tasks, lambda n: (command, "imgedit", *at.imgedit(n), *at.models())
    yield "train, a tiny editor, prompts an epoch", (4, 40), lambda n: (command, "train", at.training(n))
    for name, call in (("Python", in_python), ("server", through_server)):
        yield f"{name}, 10 tasks, candidates", (4, 32), lambda k, call=call: (call, at.url, at.data(11, k))
        yield f"{name}, 10 tasks, pixels", images, lambda s, call=call: (call, at.url, at.data(11, 4, s))
    for name in "integrity change colour sharpness structure text objects phrases resemblance".split():  # noqa: SIM905
        yield f"instrument {name}, pixels", images, lambda s, name=name: (instrument, name, at.data(1, 8, s))
    for suffix in (".jsonl", ".json", ".csv", ".xlsx", ".parquet"):
        yield f"read {suffix}, rows", (2000, 20_000), lambda n, suffix=suffix: (reader, at.table(suffix, n))


def main(words):
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        for name, sizes, case in cases(Inputs(Path(folder), url)):
            if words and not any(word in name for word in words):
                continue
            cells = []
            for size in sizes:
                with ProcessPoolExecutor(1, get_context("spawn")) as alone:
                    taken, peak = alone.submit(with_peak, partial(*case(size))).result()
                shown = f"{size:,}" if isinstance(size, int) else "{}×{}".format(*size)
                cells.append(f"{shown}: {taken:.3g} s, {peak:,} MiB")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
