"""What passes does not end a run of Flow-Factory or UniRL, and what stays never becomes a reward."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from editharness.errors import BudgetSpent, Failure
from editharness.serving.limits import ServerLimits
from tests.fakes import FakeModel, read_the_mark
from tests.serving.running import (
    AbsentJudge,
    HeldJudge,
    begin_upload,
    harness_of,
    metric,
    post,
    serving,
    task_body,
    until,
)
from tests.serving.trainers import SAMPLES, RunEnded, expected, flow_factory, flow_factory_body, unirl

each_trainer = pytest.mark.parametrize("trainer", [flow_factory, unirl])


@each_trainer
def test_an_outage_is_waited_out(trainer):
    with serving(harness_of(AbsentJudge(seconds=1))) as server:
        assert trainer(server) == expected()


@each_trainer
def test_an_outage_that_stays_is_an_error_status_with_its_cause_in_the_log(trainer, caplog):
    judge = AbsentJudge(seconds=60)
    with serving(harness_of(judge), limits=ServerLimits(outage_seconds=0)) as server:
        with pytest.raises(RunEnded, match="503"):
            trainer(server)
        judge.leave(seconds=0)
        assert trainer(server) == expected()
    assert "the judge is away" in caplog.text


@each_trainer
def test_a_failure_that_stays_is_named_and_one_that_passes_is_tried_again(trainer):
    judge, asked = FakeModel(lambda question: Failure("it rambled")), itertools.count()
    with serving(harness_of(judge)) as server:
        with pytest.raises(RunEnded, match="it rambled"):
            trainer(server)
        judge.yes = lambda question: read_the_mark(question) if next(asked) else Failure("it rambled")
        assert trainer(server) == expected()


@each_trainer
def test_a_rollout_larger_than_a_full_queue_waits(trainer):
    judge = HeldJudge()
    with (
        serving(harness_of(judge), limits=ServerLimits(candidates=1)) as server,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(post, server, task_body(0.1))
        judge.entered.wait(60)
        answer = pool.submit(trainer, server)
        until(lambda: answer.done() or metric(server, "editharness_queued_candidates") > len(SAMPLES))
        judge.released.set()
        assert answer.result() == expected()


@each_trainer
def test_a_request_waits_for_room_for_its_body(trainer):
    with serving(limits=ServerLimits(body_bytes=300_000)) as server, ThreadPoolExecutor() as pool:
        uploads = [begin_upload(server, 300_000, "Expect: 100-continue") for _ in range(4)]
        assert all(b" 100 " in upload.recv(100) for upload in uploads)
        answer = pool.submit(trainer, server)
        time.sleep(0.7)
        waited = not answer.done()
        for upload in uploads:
            upload.close()
        assert answer.result() == expected() and waited


@each_trainer
def test_an_answer_may_take_longer_than_the_trainers_timeout(trainer):
    judge = HeldJudge()
    limits = ServerLimits(heartbeat_seconds=0.05)
    with serving(harness_of(judge), limits=limits) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(trainer, server, timeout=1)
        judge.entered.wait(60)
        time.sleep(1.5)
        judge.released.set()
        assert answer.result() == expected()
        assert metric(server, "editharness_requests_total", status="499") == 0


@each_trainer
def test_an_error_after_the_answer_has_started_breaks_the_connection(trainer, caplog):
    judge = FakeModel(lambda question: time.sleep(0.01) or BudgetSpent("the budget is spent"))
    with serving(harness_of(judge), limits=ServerLimits(heartbeat_seconds=0.01)) as server:
        with pytest.raises(RunEnded, match="ChunkedEncodingError"):
            trainer(server)
        assert metric(server, "editharness_requests_total", status="500") == 3
    assert "the budget is spent" in caplog.text


def test_a_trainer_that_leaves_a_started_answer_leaves_the_queue():
    judge = HeldJudge()
    with (
        serving(harness_of(judge), limits=ServerLimits(heartbeat_seconds=0.05)) as server,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(post, server, task_body(0.1))
        judge.entered.wait(60)
        with server.stream("POST", "/compute", json=flow_factory_body()) as response:
            assert response.headers["EditHarness-Library"] == harness_of().library.hash
            until(lambda: metric(server, "editharness_queued_candidates") > 1)
        until(lambda: metric(server, "editharness_queued_candidates") == 1)
        judge.released.set()
