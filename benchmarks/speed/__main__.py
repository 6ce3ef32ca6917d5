"""Speed against the RewardHarness authors' code, plain transformers and the model's own floor.

    python -m benchmarks.speed [ROW...] [--seed N]

Each row is a ratio within one run, in a process of its own. Run it with nothing else on the machine.
"""

import argparse
import secrets
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pkgutil import resolve_name

from editharness.memory import allow_tuning

ROWS = {
    "transformers-serve": "served:behind_transformers_serve",
    "llama-server": "served:through_llama_server",
    "round": "served:evolution_round",
    "criteria": "embedded:seven_criteria",
    "client": "served:client_throughput",
    "tokens": "served:billed_tokens",
    "hosted-round": "served:billed_round",
    "warm": "start:warm_cache",
    "start": "start:start_up",
    "photos": "machine:large_photos",
    "busy": "machine:beside_a_busy_process",
    "avx2": "machine:with_avx2_only",
    "overlap": "gpu:overlap_with_a_stand_in",
    "gpu": "gpu:on_a_gpu",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new images by default")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {min(unknown)}")
    print(f"Seed {options.seed}", flush=True)
    for name in options.rows or ROWS:
        row = resolve_name(f"benchmarks.speed.{ROWS[name]}")
        with ProcessPoolExecutor(1, get_context("spawn"), initializer=allow_tuning) as alone:
            print(f"{name}: {alone.submit(row, options.seed).result()}", flush=True)


if __name__ == "__main__":
    main()
