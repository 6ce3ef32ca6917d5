"""Resident memory of `score --data` as it streams, against the loopback model. Linux only.

python -m benchmarks.streaming_memory [--rows 100000] [--images 10000]

The rows draw on `--images` tiny candidates, met evenly through the file. A repeat is answered from the
cache, but every row is read, hashed, weighed and written. With as many images as rows, nothing repeats.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.speed.material import instant_server


def write_data(folder: Path, rows: int, images: int) -> Path:
    rng = np.random.default_rng(0)
    source = Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8))
    source.save(folder / "source.png")
    for number in range(images):
        edit = source.copy()
        edit.paste((number % 256, number // 256 % 256, number // 65536), (0, 0, 16, 16))
        edit.save(folder / f"{number}.png")
    with (folder / "data.jsonl").open("w") as file:
        for number in range(rows):
            image = number * images // rows
            task = {"instruction": f"Paint corner {image // 10}.", "source": "source.png"}
            print(json.dumps({"id": number, **task, "candidates": [f"{image}.png"]}), file=file)
    return folder / "data.jsonl"


def resident_mib(process: subprocess.Popen) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 2**20


def watch(process: subprocess.Popen, out: Path, rows: int) -> None:
    """Print the most memory seen during each tenth of the rows."""
    written, tenth, most, start = 0, 1, 0.0, time.monotonic()
    while process.poll() is None and not out.exists():
        time.sleep(0.2)
    with out.open("rb") as file:
        while tenth <= 10:
            running = process.poll() is None
            most = max(most, resident_mib(process) if running else 0)
            written += file.read().count(b"\n")
            if written >= rows * tenth / 10:
                print(f"{written:>9,} rows {most:7.1f} MiB {time.monotonic() - start:7.0f} s", flush=True)
                tenth, most = tenth + 1, 0.0
            elif not running:
                return
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--images", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, instant_server() as url:
        data, out = write_data(Path(scratch), options.rows, options.images), Path(scratch, "scores.jsonl")
        models = ["--judge", "openai:judge", "--judge-url", url, "--cache", Path(scratch, "cache")]
        command = [sys.executable, "-m", "editharness", "score", "--data", data, "--out", out, *models]
        with subprocess.Popen(command) as scorer:
            watch(scorer, out, options.rows)
    sys.exit(scorer.returncode)


if __name__ == "__main__":
    main()
