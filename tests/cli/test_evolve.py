import os
import signal
import subprocess
import sys
import threading

import pytest

from editharness import Run
from tests.cli.scoring import run, write_lines, write_tasks
from tests.loopback import Loopback, Status


@pytest.fixture(autouse=True)
def light(monkeypatch):
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "0.001")


@pytest.fixture
def demos(tmp_path):
    return write_tasks(tmp_path, 8)


def paper(demos, server, *more):
    orchestrator = ["--orchestrator", "openai:writer", "--orchestrator-url", server.url]
    return [
        "evolve",
        demos,
        "--out",
        demos.parent / "run",
        "--preset",
        "paper",
        "--rounds",
        2,
        *orchestrator,
        *more,
    ]


def test_without_a_test_it_prints_a_selection_score_and_claims_no_gain(demos, tmp_path):
    with Loopback() as server:
        status, output, _ = run("evolve", demos, "--out", tmp_path / "run", "--rounds", 0, server=server)
        assert status == 0
        assert "Selection score" in output and output.strip().startswith("Not shown")
        assert (tmp_path / "run/report.html").exists()

        edits = [tmp_path / "0-poor.png", tmp_path / "0-good.png"]
        scoring = ["score", "--source", tmp_path / "0.png", "--instruction", "Paint it.", *edits]
        scoring += ["--library", tmp_path / "run/library"]
        assert "0-good.png" in run(*scoring, server=server)[1].splitlines()[1]
        status, _, errors = run(*scoring, "--judge", "openai:other", "--judge-url", server.url)
    assert status == 2
    assert f"--from {tmp_path / 'run/library'} --rounds 0" in errors and "--judge openai:judge" in errors


def test_with_a_test_it_prints_before_and_after(demos, tmp_path):
    lines = demos.read_text().splitlines(keepends=True)
    demos.write_text("".join(lines[:6]))
    (tmp_path / "test.jsonl").write_text("".join(lines[6:]))
    with Loopback() as server:
        status, output, _ = run(*paper(demos, server, "--test", tmp_path / "test.jsonl"), server=server)
    assert status == 0
    assert output.strip().startswith("Not shown to differ from the empty library: pair accuracy")


def test_every_row_is_checked_before_a_model_is_called(demos, tmp_path):
    (tmp_path / "2-good.png").unlink()
    (tmp_path / "7-poor.png").write_bytes(b"broken")
    with Loopback() as server:
        status, _, errors = run(*paper(demos, server), server=server)
        assert (status, server.seen) == (2, [])
    assert all(text in errors for text in ("row 3", "2-good.png", "row 8", "7-poor.png"))

    write_lines(
        demos, [{"instruction": "x", "source": "0.png", "candidates": ["0-good.png"], "scores": [1, 2]}]
    )
    assert "row 1" in run("evolve", demos, "--out", tmp_path / "run")[2]


@pytest.mark.parametrize("judge", ["gpt-4o", "local:", "local:/no/such/folder"])
def test_an_unknown_model_gets_one_message(demos, tmp_path, judge):
    status, _, errors = run("evolve", demos, "--out", tmp_path / "run", "--judge", judge)
    assert (status, errors.count("unknown model")) == (2, 1)


def test_a_wrong_key_stops_at_once(demos):
    with Loopback(key="right") as server:
        status, _, errors = run(*paper(demos, server), server=server)
        assert (status, "key" in errors) == (2, True)
        assert len(server.seen) < 5


def test_an_outage_stops_the_run_and_it_resumes_with_nothing_paid_twice(demos, tmp_path):
    answered = []

    def fault(seen):
        if down and len(answered) >= 30:
            return Status(503)
        # Every command looks at which model is served.
        if seen not in server.looks:
            answered.append(str(seen.body))
        return None

    with Loopback(fault=fault) as server:
        down = True
        status, _, errors = run(*paper(demos, server), server=server)
        assert (status, "resume" in errors) == (1, True)
        assert len(Run(tmp_path / "run").rounds) < 3
        down = False
        assert run(*paper(demos, server), server=server)[0] == 0
    assert len(answered) == len(set(answered)) > 30


def test_ctrl_c_leaves_a_run_that_resumes(demos, tmp_path):
    reached = threading.Event()

    def fault(seen):
        if "diagnosis" in seen.text and not reached.is_set():
            reached.set()
            return "hang"
        return None

    with Loopback(fault=fault) as server:
        arguments = [*map(str, paper(demos, server)), "--judge", "openai:judge", "--judge-url", server.url]
        process = subprocess.Popen(
            [sys.executable, "-m", "editharness", *arguments],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert reached.wait(120)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
        assert (process.returncode, "Traceback" in errors, "resume" in errors) == (130, False, True)
        assert run(*arguments)[0] == 0
    assert len(Run(tmp_path / "run").rounds) == 3


def test_a_run_in_which_nothing_could_be_judged_fails(demos):
    with Loopback(fault=lambda seen: "refusal" if "diagnosis" in seen.text else None) as server:
        status, _, errors = run(*paper(demos, server), server=server)
    assert (status, "no proposal could be judged" in errors) == (1, True)
