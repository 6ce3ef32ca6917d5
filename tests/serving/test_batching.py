import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest

from editharness.serving.limits import ServerLimits
from tests.serving.running import HeldJudge, harness_of, in_process, metric, post, serving, task_body, until


@contextmanager
def busy_server(**options):
    """A server at work on a first task: a client, a way to queue more, and a way to let it go on."""
    harness = harness_of(judge := HeldJudge())
    score_batch, batches = harness.score_batch, []

    def spy(tasks):
        batches.append([task.id for task in tasks])
        if "poison" in batches[-1]:
            raise RuntimeError("a bug")
        return score_batch(tasks)

    def queue(task):
        before = metric(client, "editharness_queued_candidates")
        answer = clients.submit(post, client, task)
        until(lambda: metric(client, "editharness_queued_candidates") > before)
        return answer

    harness.score_batch = spy
    with serving(harness, **options) as client, ThreadPoolExecutor(16) as clients:
        queue(task_body(0.5, seed=9, id="first"))
        judge.entered.wait(60)
        try:
            yield client, queue, judge.released.set, batches
        finally:
            judge.released.set()


def scores(answer):
    return answer.result().json()["judgements"][0]["scores"]


def test_clients_that_share_a_source_are_scored_together_and_get_their_own_answers():
    samples = {"a1": (0, [0.1] * 6), "b1": (1, [0.3]), "a2": (0, [0.6]), "c1": (2, [0.4])}
    samples |= {"b2": (1, [0.8]), "a3": (0, [1.0])}
    with busy_server() as (_, queue, release, batches):
        answers = [queue(task_body(*marks, seed=seed, id=id)) for id, (seed, marks) in samples.items()]
        release()
        assert list(map(scores, answers)) == [in_process(*q, seed=seed) for seed, q in samples.values()]
    # The first source fills a batch; the other two are small enough to share one.
    assert batches == [["first"], ["a1", "a2", "a3"], ["b1", "b2", "c1"]]


def test_a_slow_task_holds_up_no_other():
    harness, released = harness_of(), threading.Event()
    harness.judge.concurrency = 2
    score_batch = harness.score_batch

    def spy(tasks):
        assert tasks[0].id != "slow" or released.wait(60)
        return score_batch(tasks)

    harness.score_batch = spy
    with serving(harness) as client, ThreadPoolExecutor() as clients:
        slow = clients.submit(post, client, task_body(0.1, id="slow"))
        until(lambda: metric(client, "editharness_pixels") > 0)
        for seed in range(1, 5):
            assert post(client, task_body(0.5, seed=seed)).status_code == 200
        assert not slow.done()
        released.set()
        assert scores(slow) == in_process(0.1)


def test_a_task_that_raises_does_not_fail_its_batch():
    with busy_server() as (_, queue, release, _):
        poison, sound = queue(task_body(0.1, id="poison")), queue(task_body(0.9))
        release()
        assert poison.result().status_code == 500
        assert scores(sound) == in_process(0.9)


def test_a_full_queue_answers_503_and_recovers():
    with busy_server(limits=ServerLimits(candidates=3)) as (client, queue, release, _):
        waiting = queue(task_body(0.1, 0.2))
        refused = post(client, task_body(0.3))
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert client.get("/health").status_code == 200
        assert post(client, task_body(0.1, 0.2, 0.3, 0.4)).status_code == 413
        release()
        assert scores(waiting) == in_process(0.1, 0.2)
        assert post(client, task_body(0.1, 0.2, 0.3)).status_code == 200


@pytest.mark.parametrize("concurrency", [1, 8])
def test_only_a_budget_of_pixels_is_scored_at_once_and_the_rest_wait(concurrency):
    harness, image = harness_of(judge := HeldJudge()), 96 * 96
    judge.concurrency = concurrency
    score_batch, active, seen = harness.score_batch, [], []

    def spy(tasks):
        active.append(images := sum(1 + len(task.candidates) for task in tasks))
        seen.append((images, sum(active)))
        judgements = score_batch(tasks)
        active.remove(images)
        return judgements

    harness.score_batch = spy
    samples = [([0.1], 0), ([0.2], 0), ([0.3], 0), ([0.4], 1), ([0.5] * 6, 2), ([0.6], 3), ([0.7], 3)]
    with serving(harness, limits=ServerLimits(pixels=5 * image)) as client, ThreadPoolExecutor(8) as clients:
        answers = [clients.submit(post, client, task_body(*marks, seed=seed)) for marks, seed in samples]
        until(lambda: metric(client, "editharness_queued_candidates") == 12)
        judge.released.set()
        assert list(map(scores, answers)) == [in_process(*marks, seed=seed) for marks, seed in samples]
        assert metric(client, "editharness_pixels") == 0
    # The task that is larger than the budget was scored alone.
    assert [moment for moment in seen if moment[1] > 5] == [(7, 7)]


def test_the_tasks_of_a_client_that_left_are_not_scored():
    with busy_server() as (client, queue, release, batches):
        with pytest.raises(httpx2.ReadTimeout):
            post(client, task_body(0.1, id="left"), timeout=httpx2.Timeout(60, read=0.3))
        until(lambda: metric(client, "editharness_requests_total", status="499") == 1)
        assert metric(client, "editharness_queued_candidates") == 1
        stayed = queue(task_body(0.9, id="stayed"))
        release()
        assert scores(stayed) == in_process(0.9)
    assert batches == [["first"], ["stayed"]]
