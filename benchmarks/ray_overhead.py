"""The rate and memory of the process that feeds Ray, with workers that do no judging.

python -m benchmarks.ray_overhead [--edits 50000]
"""

import argparse
import time

import psutil

from editharness import Finding, Judgement, Task
from editharness.serving.ray_data import score_on_ray

GROUP = 4
FINDINGS = [Finding(entry="skill", name=f"criterion-{n}", value=0.5, evidence="x" * 60) for n in range(8)]


class Instant:
    def score_many(self, tasks):
        for task in tasks:
            yield Judgement(id=task.id, scores=[3.0] * GROUP, ranking=[], findings=[FINDINGS] * GROUP)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--edits", type=int, default=50_000)
    count = parser.parse_args().edits // GROUP
    tasks = (
        Task.of("Make the cup red.", f"/{n}.jpg", [f"/{n}-{k}.png" for k in range(GROUP)], id=str(n))
        for n in range(count)
    )
    marks = []
    for n, judgement in enumerate(score_on_ray(Instant, tasks)):
        assert judgement.id == str(n)
        if n % (count // 5) == 0 or n == count - 1:
            marks.append(
                (time.perf_counter(), time.process_time(), psutil.Process().memory_info().rss / 2**20)
            )
    for clock, name in enumerate(["second", "second of this process's CPU time"]):
        print(f"{count * GROUP / (marks[-1][clock] - marks[0][clock]):,.0f} edits a {name}")
    print("memory at each fifth, in MiB:", *(f"{size:.0f}" for *_, size in marks))


if __name__ == "__main__":
    main()
