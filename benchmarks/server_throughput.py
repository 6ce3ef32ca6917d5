"""The server's throughput as a share of scoring in process, from alternating rounds of one run.

    python -m benchmarks.server_throughput [--judge MODEL] [--judge-url URL] [--library DIR]

Both sides score the same new images in each round, so no cache helps, and never run at the same time.
The server is measured with a request for each task, and with each edit sent by a client of its own.
"""

import argparse
import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from editharness import Harness, Task, open_model
from editharness.data import Picture
from editharness.models import EMBEDDED_JUDGE
from editharness.training.client import RewardClient
from tests.fakes import marked, photo
from tests.serving.running import INSTRUCTION, command

_SEEDS = itertools.count()


def new_tasks(count, group, size):
    tasks = []
    for source in (photo(next(_SEEDS), size) for _ in range(count)):
        images = [source, *(marked(source, edit / group) for edit in range(group))]
        source, *edits = (Picture(image).encoded() for image in images)
        tasks.append(Task.of(INSTRUCTION, source, edits))
    return tasks


def timed(judgements):
    began = time.perf_counter()
    scores = [score for judgement in judgements for score in judgement.scores]
    return time.perf_counter() - began, scores


def through(client, tasks, split):
    if split:
        tasks = [replace(task, candidates=(edit,)) for task in tasks for edit in task.candidates]
    with ThreadPoolExecutor(64) as pool:
        yield from pool.map(lambda task: client.score_batch([task])[0], tasks)


def compare(harness, client, tasks, split, server_first):
    """Seconds in process, seconds through the server, and the largest difference in a score."""
    sides = {"process": harness.score_many(tasks), "server": through(client, tasks, split)}
    results = {side: timed(sides[side]) for side in sorted(sides, reverse=server_first)}
    (here, ours), (there, theirs) = results["process"], results["server"]
    return here, there, max(abs(a - b) for a, b in zip(ours, theirs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--judge", default=EMBEDDED_JUDGE)
    parser.add_argument("--judge-url", action="append", default=[])
    parser.add_argument("--library")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--tasks", type=int, default=2, help="in a round")
    parser.add_argument("--group", type=int, default=4, help="edits in a task")
    parser.add_argument("--size", type=int, default=512, help="of an image, in pixels")
    args = parser.parse_args()

    judge = open_model(args.judge, urls=args.judge_url, cache=False)
    harness = Harness(args.library, judge=judge, cache=False)
    options = ["--no-cache", "--judge", args.judge, *(f"--judge-url={url}" for url in args.judge_url)]
    with command(*options, *["--library", args.library] * bool(args.library)) as (_, url):
        client = RewardClient(url)
        compare(harness, client, new_tasks(1, 1, args.size), split=False, server_first=False)
        for split, name in enumerate(["a request for each task", "a client for each edit"]):
            rounds = [
                compare(harness, client, new_tasks(args.tasks, args.group, args.size), split, number % 2)
                for number in range(args.rounds)
            ]
            here, there, differences = zip(*rounds, strict=True)
            ratios = [a / b for a, b in zip(here, there, strict=True)]
            print(
                f"{name}: {statistics.median(ratios):.2f} of in process ({min(ratios):.2f} to "
                f"{max(ratios):.2f} over {args.rounds} rounds); in process "
                f"{args.rounds * args.tasks * args.group / sum(here):.2f} edits/s; "
                f"scores differ by at most {max(differences):.4f}"
            )


if __name__ == "__main__":
    main()
