"""Runs in rewardharness's environment, and calls it as its own benchmark does: one pair at a time."""

import json
import logging
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from PIL import Image
from rewardharness.clients.endpoints import EndpointPool
from rewardharness.evaluation import Router, SubAgent
from rewardharness.evaluation.engine import FALLBACK_ANSWER
from rewardharness.evolution.pipeline import image_to_base64
from rewardharness.library import Library


def main(job, empty):
    library, prompts = Library(job["library"] or empty), []

    def choose_all(user_message, **options):
        prompts.append(user_message)
        summaries = library.get_all_summaries()
        return json.dumps({kind: [entry["name"] for entry in summaries[kind]] for kind in summaries})

    # Without `complete`, its router would call Google's cloud.
    router = Router(library, complete=choose_all)
    judge = SubAgent(library, EndpointPool([job["url"]]))

    def readable(pair):
        instruction, *files = pair
        context = router.prepare_context(instruction)
        verdict = judge.evaluate(*(image_to_base64(Image.open(file)) for file in files), instruction, context)
        if not verdict["chain"]:
            raise SystemExit("rewardharness got no reply, so there is nothing to time")
        return verdict.get("reasoning") != FALLBACK_ANSWER["reasoning"]

    start = time.perf_counter()
    with ThreadPoolExecutor(job["at_once"]) as pool:
        read = sum(pool.map(readable, job["pairs"]))
    print(json.dumps({"seconds": time.perf_counter() - start, "readable": read, "prompts": prompts}))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        main(json.load(sys.stdin), folder)
