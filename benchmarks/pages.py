"""The size and speed of the two pages, in headless Chromium: `python -m benchmarks.pages [TASKS]`.

The images are those of `editharness demo`. The gallery's are linked under a new name for each task, so its
size is that of as many different images. Its findings and reasoning are random, so they pack no better than
a judge's.
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import expect, sync_playwright

from editharness.data import Picture
from editharness.data.writers import write_records
from editharness.demo.samples import demo_tasks
from editharness.judging import Finding, Judgement, Step, rank
from editharness.judging.base import QUESTIONS
from editharness.web.gallery import write_gallery
from tests.web.conftest import QUIET
from tests.web.pages import open_queue, serving

WORDS = " ".join(list(QUESTIONS)[:3]).split()


def save(tasks, folder, side):
    for number, task in enumerate(tasks):
        for place, picture in enumerate(task.sources + task.candidates):
            image = picture.pixels()
            image.resize((side, side * image.height // image.width)).save(folder / f"{number}-{place}.jpg")


def rows(tasks, folder, count):
    for number in range(count):
        images = [folder / f"task{number}-{place}.jpg" for place in range(3)]
        for place, image in enumerate(images):
            image.hardlink_to(folder / f"{number % len(tasks)}-{place}.jpg")
        source, *candidates = map(Picture, images)
        instruction = tasks[number % len(tasks)].instruction
        yield {"id": f"task{number}", "instruction": instruction, "source": source, "candidates": candidates}


def judged(row):
    def finding(name):
        return Finding(entry="skill", name=name, value=random.random(), effect=random.gauss(0, 0.3))

    scores = [random.uniform(1, 5) for _ in range(2)]
    judgement = Judgement(
        id=row["id"],
        scores=scores,
        ranking=rank(scores),
        findings=[list(map(finding, list(QUESTIONS)[:3] * 3)) for _ in scores],
        reasoning=[[Step(kind="rubric", text=" ".join(random.choices(WORDS, k=100)))] for _ in scores],
    )
    return row | judgement.model_dump()


def seconds(act, until):
    start = time.perf_counter()
    act()
    until()
    return time.perf_counter() - start


def gallery(page, tasks, folder, count):
    save(tasks, folder, 384)
    write_records(folder / "scores.jsonl", map(judged, rows(tasks, folder, count)))
    path = write_gallery(folder / "scores.jsonl")
    first = page.locator(".task").first
    opening = seconds(lambda: page.goto(path.as_uri()), first.wait_for)
    side = median(page.locator(".photo").evaluate_all("all => all.map(image => image.naturalWidth)"))
    moved = page.locator(".task h3 .quiet").first.filter(has_not_text="task0")
    sorting = seconds(lambda: page.select_option("#order", "Closest call first"), moved.wait_for)
    print(
        f"gallery of {count:,} pairs: {path.stat().st_size / 1e6:.0f} MB, thumbnails {side:.0f} pixels wide"
    )
    print(f"  opens in {opening:.1f} s, sorts in {sorting:.2f} s")


def labelling(page, tasks, folder):
    save(tasks, folder, 1024)
    write_records(folder / "data.jsonl", rows(tasks, folder, len(tasks)))
    ready = page.locator("body[aria-busy=false]")
    drawn = page.locator("body:not([data-phase=waiting])")
    with serving(open_queue(folder / "data.jsonl")) as url:
        page.goto(url)
        waits = []
        for _ in range(20):
            ready.wait_for()
            page.wait_for_timeout(1000)
            waits.append(seconds(lambda: page.keyboard.press("1"), drawn.wait_for))
        expect(page.locator("#count")).to_contain_text("20 of")
    print(
        f"labelling pairs of 1024 pixels, a second apart: {median(waits):.2f} s from a key to the next task"
    )


if __name__ == "__main__":
    random.seed(0)
    demos, test = demo_tasks()
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        with tempfile.TemporaryDirectory() as scratch:
            labelling(tab, demos + test, Path(scratch))
        with tempfile.TemporaryDirectory() as scratch:
            gallery(tab, demos + test, Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
