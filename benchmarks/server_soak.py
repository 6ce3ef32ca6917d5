"""Many clients on `editharness serve`, with one of its judge's two endpoints killed midway.

    python -m benchmarks.server_soak [--seconds 180] [--clients 64] [--delay 2]

The endpoints are stand-ins that read a mark painted in each edit, so every answer can be checked.
Clients use all three protocols, never repeat an edit, and never retry. The exit status is 1 for a wrong
or lost answer, or for memory that grows.
"""

import argparse
import base64
import io
import itertools
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import httpx2
import psutil

from editharness import Harness, open_model
from tests.fakes import marked, photo
from tests.serving.running import INSTRUCTION, command

QUALITIES = [step / 15 for step in range(16)]
SOURCES = 8
SIZE = 512
# The invariant on scores. Neighbouring qualities are checked to lie further apart than twice this.
TOLERANCE = 0.02
MOST_GROWTH = 0.05
_SERIALS = itertools.count()


@contextmanager
def endpoint(delay):
    line = [sys.executable, "-m", "tests.loopback", "--delay", str(delay)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@cache
def jpeg(seed, quality=None):
    image = photo(seed, SIZE) if quality is None else marked(photo(seed, SIZE), quality)
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def ask(client, protocol, seed, quality):
    source = base64.b64encode(jpeg(seed)).decode()
    # Bytes after a JPEG's end leave its pixels alone, and make it an image that no cache has seen.
    edit = base64.b64encode(jpeg(seed, quality) + b"%d" % next(_SERIALS)).decode()
    if protocol == 0:
        body = {"tasks": [{"instruction": INSTRUCTION, "source": source, "candidates": [edit]}]}
        return client.post("/v1/score", json=body).json()["judgements"][0]["scores"][0]
    if protocol == 1:
        body = {"prompt": [INSTRUCTION], "image": [edit], "condition_images": [[source]]}
        return client.post("/compute", json=body).json()["rewards"][0]
    history = [{"text": INSTRUCTION, "image_b64": image} for image in (source, edit)]
    body = {"requests": [{"history": history, "required_rewards": ["editharness"]}]}
    return client.post("/score", json=body).json()["results"][0]["editharness"]["score"]


def expected_scores():
    with endpoint(0) as (_, url):
        harness = Harness(judge=open_model("openai:judge", urls=[url], cache=False), cache=False)
        table = [
            harness.score(INSTRUCTION, jpeg(seed), [jpeg(seed, quality) for quality in QUALITIES]).scores
            for seed in range(SOURCES)
        ]
    assert all(b - a > 2 * TOLERANCE for scores in table for a, b in itertools.pairwise(scores)), table
    return table


def run_client(number, url, expected, end):
    """When each answer came, and whether it was right, wrong or lost."""
    rng, outcomes = random.Random(number), []
    with httpx2.Client(base_url=url, timeout=120) as client:
        while time.monotonic() < end:
            seed, step = rng.randrange(SOURCES), rng.randrange(len(QUALITIES))
            try:
                error = abs(ask(client, number % 3, seed, QUALITIES[step]) - expected[seed][step])
                outcome = "right" if error <= TOLERANCE else "wrong"
            except (httpx2.HTTPError, LookupError, TypeError, ValueError):
                outcome = "lost"
            outcomes.append((time.monotonic(), outcome))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--delay", type=float, default=2, help="seconds that an endpoint takes to answer")
    args = parser.parse_args()

    expected = expected_scores()
    with (
        endpoint(args.delay) as (doomed, first),
        endpoint(args.delay) as (_, second),
        command("--no-cache", "--judge=openai:judge", "--judge-url", first, "--judge-url", second) as served,
        ThreadPoolExecutor(args.clients) as pool,
    ):
        server, url = served
        end = time.monotonic() + args.seconds
        clients = [pool.submit(run_client, number, url, expected, end) for number in range(args.clients)]
        memory, killed = [], None
        while (now := time.monotonic()) < end:
            if not killed and end - now < args.seconds / 2:
                broken, killed = len(psutil.Process(doomed.pid).net_connections()) - 1, now
                doomed.kill()
            memory.append(psutil.Process(server.pid).memory_info().rss / 2**20)
            time.sleep(0.5)
        outcomes = [outcome for client in clients for outcome in client.result()]

    counts = Counter(outcome for _, outcome in outcomes)
    after = sum(when > killed for when, _ in outcomes)
    print(f"{len(outcomes)} requests, {after} answered after a kill that broke {broken} connections")
    print(f"{counts['right']} right, {counts['wrong']} wrong, {counts['lost']} lost")
    sixths = [statistics.median(memory[n * len(memory) // 6 : (n + 1) * len(memory) // 6]) for n in range(6)]
    print("server memory by sixths of the run, in MiB:", *(f"{size:.0f}" for size in sixths))
    # The first third is left out: the bounded store of decoded images fills then.
    sys.exit(counts["right"] < len(outcomes) or not after or sixths[5] > sixths[2] * (1 + MOST_GROWTH))


if __name__ == "__main__":
    main()
