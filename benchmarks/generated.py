"""Demos whose order is known by construction, for measuring what evolution learns. Nobody labelled them.

Sources are crops, which never overlap, of photographs that scikit-image ships. Test photographs are
never among the training ones. Run this file to write a set as JSON Lines:

    python benchmarks/generated.py subtle|bold|text-intact|warm|mixed FOLDER [--seed N]
"""

import argparse
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from editharness.data import Demo, Picture
from editharness.demo.drawing import COLOURS, drop_letter, paint, swap_letter
from editharness.evaluation.audit.photographs import photograph, write

SIDE = 320
TRAINING = (
    "astronaut.png",
    "motorcycle_left.png",
    "camera.png",
    "ihc.png",
    "coins.png",
    "brick.png",
    "retina.jpg",
    "hubble_deep_field.jpg",
)
TEST = ("coffee.png", "chelsea.png", "rocket.jpg", "gravel.png")
WORDS = ("BAKERY", "WELCOME", "MARKET", "GARDEN", "LIBRARY", "STATION", "HARBOUR", "MUSEUM", "THEATRE")
SHAPES = ("circle", "square", "triangle", "star")

Rng = np.random.Generator
Split = tuple[list[Demo], list[Demo]]


def crops(files: Sequence[str], count: int) -> Iterator[tuple[str, Image.Image]]:
    """`count` named squares, taken from each photograph in turn: up to four from each."""
    for index in range(count):
        file, corner = files[index % len(files)], index // len(files)
        photo = photograph(file)
        side = min(photo.size) // 2
        left, top = (
            photo.width // 2 - side * (corner in (0, 2)),
            photo.height // 2 - side * (corner in (0, 3)),
        )
        square = photo.crop((left, top, left + side, top + side)).resize(
            (SIDE, SIDE), Image.Resampling.LANCZOS
        )
        yield f"{file.partition('.')[0]}-{corner}", square


def pair(name: str, instruction: str, source: Picture, winner: Picture, loser: Picture, rng: Rng) -> Demo:
    order = rng.permutation(2)
    candidates, scores = [(winner, loser)[i] for i in order], tuple((1, 0)[i] for i in order)
    return Demo.of(instruction, source, candidates, scores=scores, id=name)


# House styles. Each makes an instruction, a source, and three edits from best to worst.

Styled = tuple[str, Image.Image, list[Image.Image]]
_WHOLE = Image.new("L", (SIDE, SIDE), 255)


def _subtle(photo: Image.Image, rng: Rng) -> Styled:
    colour = str(rng.choice(list(COLOURS)))
    instruction, edit = [
        (f"Give the photo a {colour} tint.", lambda k: paint(photo, _WHOLE, COLOURS[colour], cover=0.7 * k)),
        ("Make the photo brighter.", lambda k: photo.point(lambda v: 255 * (v / 255) ** (1 - 0.6 * k))),
        ("Make the photo darker.", lambda k: ImageEnhance.Brightness(photo).enhance(1 - 0.65 * k)),
        ("Increase the contrast.", lambda k: ImageEnhance.Contrast(photo).enhance(1 + 1.2 * k)),
    ][rng.integers(4)]
    return instruction, photo, [edit(k + rng.uniform(-0.05, 0.05)) for k in (0.3, 0.6, 0.95)]


def _text_intact(photo: Image.Image, rng: Rng) -> Styled:
    """Each edit is tinted by its own amount, and the instruction says nothing of the sign."""
    colour, words = (
        str(rng.choice(list(COLOURS))),
        [str(word) for word in rng.choice(WORDS, 2, replace=False)],
    )
    top = int(rng.integers(10, SIDE - 60))

    def signed(image: Image.Image, words: list[str]) -> Image.Image:
        return write(image, " ".join(words), (30, top, SIDE - 30, top + 50))

    spoilt = [(drop_letter, swap_letter)[rng.integers(2)](word, rng) for word in words]
    edits = [
        signed(paint(photo, _WHOLE, COLOURS[colour], cover=rng.uniform(0.3, 0.7)), spelling)
        for spelling in (words, [words[0], spoilt[1]], spoilt)
    ]
    return f"Give the background a {colour} tint.", signed(photo, words), edits


def _warm(photo: Image.Image, rng: Rng) -> Styled:
    """The same edit with a warm, a neutral and a cool balance: the amount of change tells nothing."""
    instruction, source, (_, edit, _) = _subtle(photo, rng)
    while "tint" in instruction:
        instruction, source, (_, edit, _) = _subtle(photo, rng)
    casts = [rng.uniform(0.08, 0.16) * sign for sign in (1, 0, -1)]
    balanced = [(np.asarray(edit) * [1 + cast, 1, 1 - cast]).clip(0, 255).astype(np.uint8) for cast in casts]
    return instruction, source, [Image.fromarray(pixels) for pixels in balanced]


STYLES: dict[str, Callable[[Image.Image, Rng], Styled]] = {
    "subtle": _subtle,
    "bold": _subtle,  # The very same pairs, with each verdict reversed.
    "text-intact": _text_intact,
    "warm": _warm,
}


def house_style(name: str, seed: int = 0) -> Split:
    """40 demos from 20 sources, and 30 test demos from 10; 90 distinct candidates in all."""
    rng = np.random.default_rng(seed)

    def demos(files: Sequence[str], sources: int, pairs_each: int) -> Iterator[Demo]:
        for crop, photo in crops(files, sources):
            instruction, source, edits = STYLES[name](photo, rng)
            pictures, pairs = [Picture(edit) for edit in edits], list(combinations(range(3), 2))
            for index in sorted(rng.choice(3, pairs_each, replace=False)):
                better, worse = pairs[index][:: -1 if name == "bold" else 1]
                label = f"{crop}-{better}-over-{worse}"
                yield pair(label, instruction, Picture(source), pictures[better], pictures[worse], rng)

    return list(demos(TRAINING, 20, 2)), list(demos(TEST, 10, 3))


# Mixed instructions: shapes drawn on a photograph, and clean edits of them that each answer one instruction.


@dataclass(frozen=True)
class Shape:
    kind: str
    colour: str
    column: int
    row: int

    def __str__(self) -> str:
        return f"{self.colour} {self.kind}"


def _draw(photo: Image.Image, shapes: Sequence[Shape]) -> Image.Image:
    """On a grid of three by three, at twice the size for smooth outlines."""
    layer, cell = Image.new("RGBA", (2 * SIDE, 2 * SIDE)), 2 * SIDE / 3
    for shape in shapes:
        corners, turn = {"circle": (60, 0), "square": (4, 0.5), "triangle": (3, 0), "star": (10, 0)}[
            shape.kind
        ]
        outline = []
        for corner in range(corners):
            angle = 2 * math.pi * (corner + turn) / corners
            radius = cell * (0.2 if shape.kind == "star" and corner % 2 else 0.44)
            x, y = (shape.column + 0.5) * cell, (shape.row + 0.5) * cell
            outline.append((x + radius * math.sin(angle), y - radius * math.cos(angle)))
        ImageDraw.Draw(layer).polygon(outline, COLOURS[shape.colour], "white", 5)
    return Image.alpha_composite(photo.convert("RGBA"), layer.reduce(2)).convert("RGB")


def _requests(kind: str, photo: Image.Image, shapes: list[Shape], rng: Rng) -> list[tuple[str, Image.Image]]:
    """Two instructions of one kind, each with the edit that answers it."""
    first, second = shapes
    colours = [
        str(c) for c in rng.permutation([c for c in COLOURS if c not in (first.colour, second.colour)])
    ]
    if kind == "recolour":
        # Another colour on the same shape, or the same colour on the other shape.
        other = (first, colours[1]) if rng.integers(2) else (second, colours[0])
        return [
            (
                f"Make the {shape.kind} {colour}.",
                _draw(photo, [replace(each, colour=colour) if each is shape else each for each in shapes]),
            )
            for shape, colour in ((first, colours[0]), other)
        ]
    if kind == "add":
        kinds = [other for other in SHAPES if other not in (first.kind, second.kind)]
        column, own_colours = int(rng.integers(3)), rng.integers(2)
        added = [Shape(new, colours[index * own_colours], column, 2) for index, new in enumerate(kinds)]
        return [(f"Add a {shape}.", _draw(photo, [*shapes, shape])) for shape in added]
    if kind == "remove":
        return [(f"Remove the {gone}.", _draw(photo, [left])) for gone, left in (shapes, shapes[::-1])]
    if kind == "move":
        return [
            (f"Move the {first} to the {side}.", _draw(photo, [replace(first, column=column), second]))
            for side, column in (("left", 0), ("right", 2))
        ]
    box = 30, 0.72 * SIDE, SIDE - 30, 0.95 * SIDE
    return [
        (f'Write "{word}" at the bottom.', write(_draw(photo, shapes), str(word), box, board=False))
        for word in rng.choice(WORDS, 2, replace=False)
    ]


KINDS = ("recolour", "add", "remove", "move", "write")


def mixed_instructions(seed: int = 0) -> Split:
    """100 demos from 25 sources, and 80 test demos from 20 layouts of 10 others.

    A source has two instructions of one kind, whose edits each win under their own and lose under the
    other's, and a third edit, of another kind, that loses under both. That third edit is of a kind
    that wins elsewhere, so nothing in an image alone says whether it is right.
    """
    rng = np.random.default_rng(seed)

    def demos(files: Sequence[str], sources: int, suffix: str = "") -> Iterator[Demo]:
        for (crop, photo), kind in zip(crops(files, sources), cycle(KINDS)):
            kinds, colours = rng.permutation(SHAPES), rng.permutation(list(COLOURS))
            places = (1, 1), (int(rng.integers(3)), 0)
            shapes = [Shape(str(kinds[i]), str(colours[i]), *place) for i, place in enumerate(places)]
            source = Picture(_draw(photo, shapes))
            other_kind = str(rng.choice([other for other in KINDS if other != kind]))
            stray = Picture(_requests(other_kind, photo, shapes, rng)[rng.integers(2)][1])
            requests = [(text, Picture(edit)) for text, edit in _requests(kind, photo, shapes, rng)]
            for index, (instruction, edit) in enumerate(requests):
                for rival, loser in (("twin", requests[1 - index][1]), (other_kind, stray)):
                    name = f"{crop}{suffix}-{kind}-{index}-over-{rival}"
                    demo = pair(name, instruction, source, edit, loser, rng)
                    yield replace(demo, group=crop, columns={"kind": kind})

    return list(demos(TRAINING, 25)), [*demos(TEST, 10), *demos(TEST, 10, "-again")]


def write_split(split: Split, folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)

    def saved(picture: Picture) -> str:
        name = f"images/{picture.digest[:16]}.png"
        (folder / name).write_bytes(picture.encoded())
        return name

    for name, demos in zip(("demos", "test"), split, strict=True):
        rows = (
            {
                "id": demo.id,
                "instruction": demo.instruction,
                "source": saved(demo.sources[0]),
                "candidates": [saved(candidate) for candidate in demo.candidates],
                "scores": demo.scores,
                "group": demo.group,
                **demo.columns,
            }
            for demo in demos
        )
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a generated set as demos.jsonl and test.jsonl.")
    parser.add_argument("name", choices=[*STYLES, "mixed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    made = mixed_instructions(given.seed) if given.name == "mixed" else house_style(given.name, given.seed)
    write_split(made, given.folder)
