"""Timing, with no heavy import."""

import time


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_to_score(harness, tasks):
    """After the first task, which loads the model."""

    def score(some):
        if error := next((each.error for each in list(harness.score_many(some)) if each.error), None):
            raise SystemExit(error)

    first, *rest = tasks
    score([first])
    return seconds(lambda: score(rest))
