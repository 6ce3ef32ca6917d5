import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.loopback import Loopback
from tests.serving.running import command, post, task_body, until


def refuses_connections(url):
    try:
        httpx2.get(f"{url}/health")
    except httpx2.TransportError:
        return True
    return False


def test_sigterm_finishes_what_was_taken_and_exits_cleanly(monkeypatch):
    monkeypatch.setenv("EDITHARNESS_TOKEN", "correct-horse")
    released = threading.Event()
    with (
        Loopback() as judge,
        command("--judge", "openai:judge", "--judge-url", judge.url) as (process, url),
        httpx2.Client(base_url=url, timeout=60) as client,
        ThreadPoolExecutor() as pool,
    ):
        assert url.startswith("http://127.0.0.1:") and post(client).status_code == 401
        judge.fault = lambda seen: None if released.wait(60) else "drop"
        answer = pool.submit(post, client, task_body(0.1, 0.9), auth=("", "correct-horse"))
        until(lambda: judge.in_flight)
        process.terminate()
        until(lambda: refuses_connections(url))
        released.set()
        assert answer.result().json()["judgements"][0]["ranking"] == [[1], [0]]
        assert process.wait(60) == 0


def test_a_taken_port_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = [sys.executable, "-m", "editharness", "serve", "--port", str(taken.getsockname()[1])]
        result = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2 and "cannot listen on 127.0.0.1" in result.stderr
