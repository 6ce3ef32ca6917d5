"""How fast the client can drive a server that answers at once: its ceiling, whatever the GPUs.

    python -m benchmarks.client_throughput [--judge openai:judge] [--tasks 200] [--edit-side 200]

A task is a source and a pair of candidates, all new 512-pixel JPEG files, scored by the empty library
with a cold cache on disk. The stand-in server runs in another process on the same cores. Each candidate
inverts one square of its source; a tiny one is the worst case for the base's test of "no change".
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

from editharness import Harness, Task, open_model
from tests.fakes import photo


def edited(source: Image.Image, corner: int, side: int) -> Image.Image:
    edit, square = source.copy(), (corner, corner, corner + side, corner + side)
    edit.paste(ImageOps.invert(source.crop(square)), square)
    return edit


def write_tasks(folder: Path, count: int, side: int) -> list[Task]:
    tasks = []
    for seed in range(count):
        source = photo(seed, 512)
        files = [folder / f"{seed}-{index}.jpg" for index in range(3)]
        for file, image in zip(
            files, (source, edited(source, 50, side), edited(source, 250, side)), strict=True
        ):
            image.save(file, quality=90)
        tasks.append(Task.of(f"Invert a part of picture {seed}.", files[0], files[1:]))
    return tasks


def measure(judge: str, url: str, folder: Path, count: int, side: int) -> None:
    first, *tasks = write_tasks(folder, count + 1, side)
    model = open_model(
        judge, urls=[url if judge.startswith("openai") else url.removesuffix("/v1")], cache=False
    )
    harness = Harness(judge=model, cache=folder / "cache")
    harness.score_batch([first])
    before, began, cpu = model.usage.requests, time.perf_counter(), time.process_time()
    errors = [judgement.error for judgement in harness.score_many(tasks) if judgement.error]
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    if errors:
        raise SystemExit(errors[0])
    requests = model.usage.requests - before
    print(
        f"{count / seconds:.1f} pairs a second, {requests / seconds:.0f} requests a second, "
        f"{1000 * cpu / count:.1f} ms of the client's CPU time a pair"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--judge", default="openai:judge", help="or anthropic:judge, google:judge")
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--edit-side", type=int, default=200, help="in pixels")
    options = parser.parse_args()
    command = [sys.executable, "-m", "tests.loopback"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        try:
            measure(
                options.judge,
                server.stdout.readline().strip(),
                Path(folder),
                options.tasks,
                options.edit_side,
            )
        finally:
            server.kill()


if __name__ == "__main__":
    main()
