"""Time and peak memory of each command and interface, at the usual size and at ten times it. Linux only.

    python -m benchmarks.speed.wide [WORD...]

Words pick the cases whose names hold them. Each runs in a new process with a cold cache. Unless a case says
"embedded", its models answer at once from loopback, so that only our own work is timed.
"""

import contextlib
import csv
import io
import json
import re
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed.material import THREE_CRITERIA, instant_server, new_tasks, seconds, seconds_to_score

USUAL, FOUR_K = (512, 512), (3840, 2160)


# What is timed. Each returns its seconds, and imports what it needs as a user's program would.


def command(*words):
    def run():
        from editharness.cli.app import app

        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            # An audit of a judge that does not look fails, as it should.
            assert not app(list(map(str, words)), standalone_mode=False) or words[0] == "audit"

    return seconds(run)


def harness_at(url):
    from editharness import Harness, open_model

    return Harness(judge=open_model("openai:judge", urls=[url], cache=False), cache=False)


def in_python(url, data):
    from editharness import read_tasks

    return seconds_to_score(harness_at(url), read_tasks(data))


def through_server(url, data):
    import uvicorn

    from editharness import read_tasks
    from editharness.serving.app import create_app
    from editharness.training.client import RewardClient

    server = uvicorn.Server(uvicorn.Config(create_app(harness_at(url)), port=0, log_level="error"))
    threading.Thread(target=server.run, daemon=True).start()
    while not server.started:
        time.sleep(0.01)
    client = RewardClient(f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}")
    first, *rest = read_tasks(data)
    client.score_batch([first])
    return seconds(lambda: [all(each.scores) or sys.exit(each.error) for each in client.score_batch(rest)])


def instrument(name, data):
    """For each new candidate, decoding included, once the model is loaded."""
    from editharness import read_tasks
    from editharness.instruments import Instruments, Learner
    from editharness.instruments.integrity import Integrity
    from editharness.models import Cache

    found = Integrity(Cache()) if name == "integrity" else Instruments(Cache())[name]
    read = (
        found.embed if isinstance(found, Learner) else partial(found.measure, parameters=found.parameters())
    )
    first, *rest = read_tasks(data)[0].edits
    read(first)
    return seconds(lambda: list(map(read, rest))) / len(rest)


def reader(data):
    from editharness import read_demos

    return seconds(lambda: read_demos(data))


def with_peak(work):
    taken = work()
    return taken, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


class Inputs:
    """Files for the cases, each written once."""

    def __init__(self, folder, url):
        self.folder, self.url, self._count = folder, url, 0

    def new(self, suffix=""):
        self._count += 1
        return self.folder / f"new-{self._count}{suffix}"

    def models(self):
        remote = ["--judge", "openai:judge", "--judge-url", self.url, "--cache", self.new()]
        return [*remote, "--orchestrator", "openai:judge", "--orchestrator-url", self.url]

    def data(self, count, candidates=2, size=USUAL):
        file = self.folder / f"{count}-{candidates}-{size[0]}" / "data.jsonl"
        if not file.exists():
            file.parent.mkdir()
            rows = (
                {"instruction": task.instruction, "source": task.sources[0].path.name}
                | {"candidates": [each.path.name for each in task.candidates], "scores": [*range(candidates)]}
                for task in new_tasks(count, count, candidates, size, file.parent)
            )
            file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return file

    def one_task(self, candidates, size=USUAL):
        file = self.data(1, candidates, size)
        row = json.loads(file.read_text())
        images = [file.with_name(name) for name in (row["source"], *row["candidates"])]
        return ["--instruction", row["instruction"], "--source", *images]

    def library(self, entries):
        from editharness.library import Library, write_library

        own = [{"name": f"skill-{n}", "body": f"Rule {n}.\n\n{THREE_CRITERIA.body}"} for n in range(entries)]
        fields = {"description": THREE_CRITERIA.description}
        write_library(
            Library(entries=[type(THREE_CRITERIA)(**each, **fields) for each in own]), at := self.new()
        )
        return at

    def scores(self, count):
        out = self.folder / f"scores-{count}.jsonl"
        if not out.exists():
            command("score", "--data", self.data(count), "--out", out, *self.models())
        return out

    def table(self, suffix, count):
        import openpyxl
        import pyarrow.parquet

        header = ["instruction", "source", "image_a", "image_b", "winner"]
        rows = [[f"Edit {n}.", f"{n}.jpg", f"{n}a.jpg", f"{n}b.jpg", "AB"[n % 2]] for n in range(count)]
        records, file = [dict(zip(header, row, strict=True)) for row in rows], self.new(suffix)
        if suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
        elif suffix == ".xlsx":
            book = openpyxl.Workbook()
            for row in [header, *rows]:
                book.active.append(row)
            book.save(file)
        elif suffix == ".csv":
            with file.open("w", newline="") as text:
                csv.writer(text).writerows([header, *rows])
        else:
            file.write_text(json.dumps(records) if suffix == ".json" else "\n".join(map(json.dumps, records)))
        return file


def cases(at):
    """By name: two sizes, and for a size the function to time with its arguments."""
    images, tasks = (USUAL, FOUR_K), (100, 1000)

    def evolve(count):
        run = at.folder / f"run-{count}"
        return command, "evolve", at.data(count), "--out", run, "--rounds", 0, *at.models()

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
    yield "two rounds with stand-ins in process, demos", tasks, lambda n: (rounds, n, at.new())
    for name in ("show", "validate"):
        yield (
            f"library {name}, entries",
            (5, 50),
            lambda n, name=name: (command, "library", name, at.library(n)),
        )
    for name, call in (("Python", in_python), ("server", through_server)):
        yield f"{name}, 10 tasks, candidates", (4, 32), lambda k, call=call: (call, at.url, at.data(11, k))
        yield f"{name}, 10 tasks, pixels", images, lambda s, call=call: (call, at.url, at.data(11, 4, s))
    for name in "integrity change colour sharpness structure text objects phrases resemblance".split():  # noqa: SIM905
        yield f"instrument {name}, pixels", images, lambda s, name=name: (instrument, name, at.data(1, 8, s))
    for suffix in (".jsonl", ".json", ".csv", ".xlsx", ".parquet"):
        yield f"read {suffix}, rows", (2000, 20_000), lambda n, suffix=suffix: (reader, at.table(suffix, n))


def rounds(count, folder):
    from tests.evolution.scripted import quick_run, taste_demos

    demos = taste_demos(range(count // 2), each=2)
    return seconds(lambda: quick_run(folder / "run", demos, cache=folder / "cache"))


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
