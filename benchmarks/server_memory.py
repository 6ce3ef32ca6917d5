"""The peak memory of `editharness serve` when small requests hold the largest images. For Linux.

    python -m benchmarks.server_memory [--megapixels 64] [--requests 1 4] [--candidates 1]

Each count of requests is sent all at once to a new server, whose judge is a stand-in on loopback.
"""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from benchmarks.server_soak import endpoint
from editharness.data.encoding import encode
from editharness.editharness_client import rewards
from tests.serving.running import INSTRUCTION, command


def stripes(side, number):
    """Two colours, so that the file is tiny."""
    image = Image.new("1", (side, side))
    for left in range(0, side, side // 4):
        image.paste(1, (left, 0, left + side // 8 + number, side))
    return encode(image, "PNG")


def measure(judge_url, batches):
    """Peak MiB, and seconds."""
    with (
        command("--no-cache", "--judge=openai:judge", "--judge-url", judge_url) as (server, url),
        ThreadPoolExecutor(len(batches)) as pool,
    ):
        began = time.monotonic()
        list(pool.map(lambda batch: rewards(url, *batch), batches))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        return int(peak[1]) / 1024, time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megapixels", type=float, default=64)
    parser.add_argument("--requests", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--candidates", type=int, default=1, help="in a request")
    args = parser.parse_args()

    side, width = int(1000 * args.megapixels**0.5), args.candidates
    batches = []
    for request in range(max(args.requests)):
        source, *edits = (stripes(side, 20 * image + request) for image in range(1 + width))
        batches.append(([INSTRUCTION] * width, [source] * width, edits))
    with endpoint(0) as (_, judge_url):
        for count in args.requests:
            peak, seconds = measure(judge_url, batches[:count])
            print(f"{count} at once: {peak:,.0f} MiB, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
