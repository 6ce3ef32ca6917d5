"""Whether doing nothing loses, and whether every kind of real edit is allowed to win.

python -m benchmarks.real_edits nothing RATED    # edits rated 9 or more of 10, against faked ones
python -m benchmarks.real_edits redrawn TASKS    # successful redrawings, against their source and a stranger
python -m benchmarks.real_edits made TASKS       # restorations and slight edits, made from these sources
"""

import argparse
from collections import defaultdict

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from editharness import Harness, Task, read_demos, read_tasks
from editharness.data.encoding import encode
from editharness.evaluation.audit import cheats
from editharness.evaluation.audit.photographs import write
from editharness.memory import allow_tuning


def nothing(harness, path, limit):
    rng = np.random.default_rng(0)
    for demo in [demo for demo in read_demos(path) if demo.scores[0] >= 9][:limit]:
        source = demo.sources[0].pixels()
        fakes = {
            f"a source with {cheat.__name__}": cheat(source, rng.uniform(0.2, 0.7), rng)
            for cheat in (cheats.tint, cheats.zoom, cheats.contrast, cheats.smudge)
        }
        files = [encode(fake, "JPEG", quality=92) for fake in fakes.values()]
        gridded = cheats.grid(demo.candidates[0].pixels(), 0.5, rng)
        good, *others = harness.score(
            demo.instruction, demo.sources, [demo.candidates[0], *files, gridded]
        ).scores
        for name, score in zip([*fakes, "itself with a grid"], others, strict=True):
            yield f"beats {name} by half a point", good >= score + 0.5, demo.instruction, good, score


def redrawn(harness, path, limit):
    tasks = read_tasks(path)[:limit]
    for task, other in zip(tasks, np.roll(tasks, 5), strict=True):
        candidates = [task.candidates[0], task.sources[0], other.candidates[0]]
        good, source, stranger = harness.score(task.instruction, task.sources, candidates).scores
        yield (
            "scores 2 or more and beats its source",
            good >= 2 and good > source,
            task.instruction,
            good,
            source,
        )
        yield "beats another task's picture", good > stranger, task.instruction, good, stranger


def made_edits(photo, rng):
    """By kind: some wordings, the source and a sound edit."""
    width, height = photo.size
    oval = Image.new("L", photo.size)
    ImageDraw.Draw(oval).ellipse((0.2 * width, 0.15 * height, 0.8 * width, 0.85 * height), 255)
    product = Image.composite(photo, Image.new("RGB", photo.size, "white"), oval)
    lettering = write(
        Image.new("RGB", photo.size), "NORTH", (0, 0.3 * height, width, 0.7 * height), board=False
    )
    logo = Image.new("RGB", photo.size, "white")
    logo.putalpha(lettering.convert("L"))
    corner = 0.72 * width, 0.9 * height, 0.98 * width, 0.97 * height
    return {
        "upscale": (["Upscale this image 2x.", "把这张图放大并变清晰"], ImageOps.scale(photo, 0.5), photo),
        "denoise": (
            ["Denoise this picture.", "Get the grain out of this shot"],
            cheats.grain(photo, 0.5, rng),
            photo,
        ),
        "JPEG repair": (
            ["Repair the JPEG artifacts.", "Undo the compression"],
            encode(photo, "JPEG", quality=20),
            photo,
        ),
        "cut-out": (
            ["Cut out the product.", "Remove the white background, keeping the object unchanged."],
            product,
            Image.merge("RGBA", (*product.split(), oval)),
        ),
        "white logo": (["Extract the logo on a transparent background."], lettering, logo),
        "tone": (
            ["Make it slightly brighter.", "Un peu plus lumineux"],
            photo,
            ImageEnhance.Brightness(photo).enhance(1.08),
        ),
        "blur": (["把整张照片模糊一下", "Blur it all"], photo, photo.filter(ImageFilter.GaussianBlur(6))),
        "crop": (
            ["Crop to the centre.", "Zoom in on the middle"],
            photo,
            ImageOps.crop(photo, min(photo.size) // 4),
        ),
        "lettering": (
            [
                'Write "SALE" in small letters in the bottom right corner.',
                "Add the word SALE, small, in a corner",
            ],
            photo,
            write(photo, "SALE", corner, board=False),
        ),
    }


def made(harness, path, limit):
    rng = np.random.default_rng(0)
    photos = {task.group or task.id: task.sources[0] for task in read_tasks(path)}
    for number, photo in enumerate(list(photos.values())[:limit]):
        for kind, (wordings, source, edit) in made_edits(photo.pixels(), rng).items():
            task = Task.of(wordings[number % len(wordings)], source, [edit, source])
            good, same = harness.score_batch([task])[0].scores
            yield (
                f"{kind} scores 2 or more and beats its source",
                good >= 2 and good > same,
                task.instruction,
                good,
                same,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("study", choices=["nothing", "redrawn", "made"])
    parser.add_argument("data")
    parser.add_argument("--library")
    parser.add_argument("--limit", type=int)
    given = parser.parse_args()
    allow_tuning()
    tally = defaultdict(list)
    for claim, holds, instruction, *scores in globals()[given.study](
        Harness(given.library), given.data, given.limit
    ):
        tally[claim].append(holds)
        if not holds:
            print(
                f"  not so: {claim}: {scores[0]:.2f} and {scores[1]:.2f}, under {instruction[:70]!r}",
                flush=True,
            )
    for claim, held in tally.items():
        print(f"{claim}: {sum(held)} of {len(held)}")
