import multiprocessing
import threading

import pytest

from editharness.support.threads import in_background, in_order, on_a_core


def test_a_long_stream_of_work_takes_few_threads():
    assert len({in_background(threading.current_thread).result() for _ in range(500)}) < 50


def test_work_never_waits_for_other_work():
    meeting = threading.Barrier(20, timeout=30)
    assert {each.result() for each in [in_background(meeting.wait) for _ in range(20)]} == set(range(20))


def test_an_error_reaches_the_caller_and_a_thread_of_its_own_ends():
    with pytest.raises(ZeroDivisionError):
        in_background(lambda: 1 / 0).result()
    thread = in_background(threading.current_thread, reuse=False).result()
    thread.join(30)
    assert not thread.is_alive()


def test_results_come_in_order_with_only_so_many_in_flight():
    meeting, taken = threading.Barrier(3, timeout=30), []

    def work(number):
        meeting.wait()
        return -number

    for done, result in enumerate(in_order(work, (taken.append(n) or n for n in range(12)), 3)):
        assert result == -done
        assert len(taken) <= done + 3
    assert len(taken) == 12


def test_many_callers_share_a_few_threads_for_images_and_may_nest():
    def nested():
        return on_a_core(lambda: on_a_core(threading.current_thread))

    assert len({each.result(30) for each in [in_background(nested) for _ in range(50)]}) <= 8


def test_a_forked_child_does_not_wait_for_its_parents_threads():
    for _ in range(10):
        in_background(lambda: on_a_core(int)).result()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: in_background(lambda: on_a_core(int)).result(30)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
