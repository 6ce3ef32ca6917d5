"""rewardharness, the RewardHarness authors' code, in an environment of its own."""

import json
import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

from benchmarks.servers import HOME, once, run

RELEASE = "rewardharness==0.4.1"


def environment():
    def install(draft):
        run(sys.executable, "-m", "venv", draft)
        run(draft / "bin" / "python", "-m", "pip", "install", RELEASE)

    return once(HOME / "rewardharness", install)


def shipped_library():
    return next(environment().glob("lib/*/site-packages/rewardharness/resources/library"))


def compare(tasks, url, *, model="judge", at_once=1, library=None):
    """Judge each task's candidates in pairs: `seconds`, `readable` replies, `pairs`, router `prompts`."""
    pairs = [
        [task.instruction, *(str(picture.path) for picture in (task.sources[0], *pair))]
        for task in tasks
        for pair in combinations(task.candidates, 2)
    ]
    job = {"pairs": pairs, "url": url, "at_once": at_once, "library": library and str(library)}
    done = subprocess.run(
        [environment() / "bin" / "python", "-I", Path(__file__).with_name("authors_driver.py")],
        input=json.dumps(job),
        env=os.environ | {"REWARDHARNESS_SUBAGENT_MODEL": model, "NO_PROXY": "127.0.0.1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout) | {"pairs": len(pairs)}
