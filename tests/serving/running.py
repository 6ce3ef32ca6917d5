"""Real servers on loopback, in a thread or as the command, and the bodies that clients send them."""

import base64
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from editharness import Harness
from editharness.data import Picture
from editharness.errors import Outage
from editharness.serving.app import create_app
from tests.fakes import FakeModel, marked, photo

INSTRUCTION = "Paint the corner green."


def harness_of(judge=None, library=None):
    return Harness(library, judge=judge or FakeModel(), cache=False)


@contextmanager
def serving(harness=None, port=0, **options):
    """A client of a server that runs in a thread."""
    app = create_app(harness or harness_of(), **options)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
    with socket.create_server(("127.0.0.1", port)) as door:
        thread = threading.Thread(target=server.run, args=([door],), daemon=True)
        thread.start()
        try:
            with httpx2.Client(base_url=f"http://127.0.0.1:{door.getsockname()[1]}", timeout=60) as client:
                until(lambda: server.started)
                yield client
        finally:
            server.should_exit = True
            thread.join(60)


@contextmanager
def command(*options):
    """`editharness serve` on a free port: its process and its URL."""
    line = [sys.executable, "-m", "editharness", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"Serving .* at (\S+)", said)):
                said += (line := process.stderr.readline())
                assert line, said
            threading.Thread(target=sys.stderr.writelines, args=(process.stderr,), daemon=True).start()
            yield process, found[1]
        finally:
            process.kill()


class HeldJudge(FakeModel):
    """Answers nothing until it is released, so that a test can fill the queue behind it."""

    def __init__(self):
        super().__init__()
        self.entered, self.released = threading.Event(), threading.Event()

    def ask(self, questions):
        self.entered.set()
        assert self.released.wait(60)
        return super().ask(questions)


class AbsentJudge(FakeModel):
    """Out of reach for some seconds, counted from the first question."""

    def __init__(self, seconds):
        super().__init__()
        self.leave(seconds)

    def leave(self, seconds):
        self._seconds, self._back = seconds, None

    def ask(self, questions):
        self._back = self._back or time.monotonic() + self._seconds
        if time.monotonic() < self._back:
            return [Outage("the judge is away")] * len(questions)
        return super().ask(questions)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def b64(image):
    return base64.b64encode(Picture(image).encoded()).decode()


def task_body(*qualities, seed=0, **fields):
    candidates = [b64(marked(photo(seed), quality)) for quality in qualities]
    return {"instruction": INSTRUCTION, "source": b64(photo(seed)), "candidates": candidates} | fields


def post(client, *tasks, **options):
    return client.post("/v1/score", json={"tasks": tasks}, **options)


def begin_upload(client, length, *headers):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    lines = ["POST /v1/score HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def in_process(*qualities, seed=0):
    edits = [marked(photo(seed), quality) for quality in qualities]
    return harness_of().score(INSTRUCTION, photo(seed), edits).scores
