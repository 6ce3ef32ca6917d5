"""What is timed. Each returns its seconds, and imports what it needs as a user's program would."""

import contextlib
import io
import re
import sys
import threading
import time
from functools import partial
from pathlib import Path

from benchmarks.timing import seconds, seconds_to_score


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


def rounds(count, folder):
    from tests.evolution.scripted import quick_run, taste_demos

    demos = taste_demos(range(count // 2), each=2)
    return seconds(lambda: quick_run(folder / "run", demos, cache=folder / "cache"))


def labelling(data, out):
    """From the file to the first screen, then twenty labels, with the images that the page asks for."""

    def run():
        from fastapi.testclient import TestClient

        from editharness import read_tasks
        from editharness.events import ignore
        from editharness.web.labelling.app import labelling_app
        from editharness.web.labelling.label_queue import LabelQueue
        from editharness.web.labelling.screens import make_screens

        queue = LabelQueue(make_screens(read_tasks(data, labels=False), 0, ignore), out, test_share=0.2)
        page = TestClient(labelling_app(queue), base_url="http://127.0.0.1")
        state = page.get("/state")
        for _ in range(20):
            screen = state.json()["screens"][0]
            for digest in [*screen["sources"], *(each["image"] for each in screen["candidates"])]:
                page.get(f"/images/{digest}").raise_for_status()
            choice = {"action": "label", "screen": screen["key"], "scores": [5, 1]}
            state = page.post("/choices", json=choice).raise_for_status()

    return seconds(run)


def with_peak(work):
    taken = work()
    return taken, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
