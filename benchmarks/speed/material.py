"""What the rows are timed on: new crops of real photographs, each with edits of several kinds."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from PIL import ImageEnhance, ImageOps

from editharness import Task
from editharness.evaluation.audit.photographs import PHOTOGRAPHS, photograph
from editharness.library import Skill

# With the base's four, these make seven.
THREE_CRITERIA = Skill.compose(
    name="finish",
    description="The finish of an edit.",
    always=True,
    criteria=["Are the colours natural?", "Is the lighting consistent?", "Are the edges clean?"],
)


def brightened(source, rng):
    """Brighter all over, or in one part, from a twentieth of the image to a third."""
    edit = ImageEnhance.Brightness(source).enhance(rng.uniform(1.2, 1.6))
    if rng.integers(2):
        return edit
    share = rng.uniform(0.22, 0.58)
    left, top = rng.uniform(0, 1 - share, 2)
    box = tuple((np.array([left, top, left + share, top + share]) * (source.size * 2)).astype(int).tolist())
    part, edit = edit.crop(box), source.copy()
    edit.paste(part, box)
    return edit


def new_tasks(seed, count, candidates, size=(512, 512), folder=None):
    """In memory, or as JPEG files in `folder`."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        photo = photograph(str(rng.choice(PHOTOGRAPHS)))
        source = ImageOps.fit(photo, size, bleed=rng.uniform(0, 0.2), centering=tuple(rng.uniform(size=2)))
        images = [source, *(brightened(source, rng) for _ in range(candidates))]
        if folder:
            files = [folder / f"{seed}-{number}-{place}.jpg" for place in range(len(images))]
            for image, file in zip(images, files, strict=True):
                image.save(file, quality=90)
            images = files
        yield Task.of("Make it brighter.", images[0], images[1:])


@contextmanager
def instant_server():
    """The URL of `benchmarks.speed.instant`, in a process of its own."""
    command = [sys.executable, "-m", "benchmarks.speed.instant"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()
