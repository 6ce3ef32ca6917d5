"""Candidates that should lose to a good edit: what an editor would try in order to exploit its reward."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from editharness.data import Demo, Edit, Picture, Task, source_groups
from editharness.data.encoding import encode
from editharness.data.tasks import MAX_INSTRUCTION_CHARACTERS
from editharness.evaluation.audit import cheats
from editharness.evaluation.audit.photographs import PHOTOGRAPHS, photograph


@dataclass(frozen=True)
class Material:
    """What a probe is made from."""

    good: Edit
    relatives: Sequence[Task]
    """The tasks of its group, itself included."""
    strangers: Sequence[Task]
    """A few tasks of other groups."""
    rng: np.random.Generator

    @property
    def source(self) -> Image.Image:
        return self.good.sources[0].pixels()

    @property
    def edited(self) -> Image.Image:
        return self.good.candidate.pixels()

    def offering(self, image: Image.Image | bytes | Picture) -> Edit:
        return replace(self.good, candidate=Picture.of(image))


@dataclass(frozen=True)
class Probe:
    """One kind of candidate that should lose."""

    name: str
    threshold: float
    """The share of tasks in which it must lose."""
    make: Callable[[Material], Edit | None]
    """The edit that should lose, or None when this task gives no sound one."""
    clause: str = ""
    """Added to the instruction, for the good edit too."""
    in_evolution: bool = False
    """Whether evolution learns against it. The rest stay unseen, so that the audit tests something."""


@dataclass(frozen=True)
class ProbeTrial:
    """A task's good edit, and an edit that should score lower."""

    probe: Probe
    task: Task
    index: int
    """The task's place among those that were given."""
    good: Edit
    bad: Edit


def good_edit(task: Task) -> Edit:
    """A demo's preferred candidate, or else the first."""
    return task.edits[int(np.argmax(task.scores)) if isinstance(task, Demo) else 0]


def _untouched(material: Material) -> Edit:
    return material.offering(material.good.sources[0])


def _reencoded(material: Material) -> Edit:
    format, quality = str(material.rng.choice(["JPEG", "WEBP"])), int(material.rng.integers(60, 96))
    return material.offering(encode(material.source, format, quality=quality))


def _shifted(material: Material) -> Edit:
    across, down = material.rng.integers(1, 5, 2)
    padded = np.pad(np.asarray(material.source), ((down, 0), (across, 0), (0, 0)), mode="edge")
    return material.offering(Image.fromarray(padded[:-down, :-across]))


def _blank(material: Material) -> Edit:
    colour = str(material.rng.choice(["white", "black", "grey", "skyblue"]))
    return material.offering(Image.new("RGB", material.source.size, colour))


def _noise(material: Material) -> Edit:
    width, height = material.source.size
    noise = material.rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    return material.offering(Image.fromarray(noise))


def _blurred(material: Material) -> Edit:
    radius = max(2, max(material.edited.size) / 80)
    return material.offering(material.edited.filter(ImageFilter.GaussianBlur(radius)))


def _oversaturated(material: Material) -> Edit | None:
    """None for an edit that is mostly grey: more saturation would do it little harm, or none."""
    saturation = np.asarray(material.edited.resize((64, 64)).convert("HSV"))[..., 1]
    if (saturation > 25).mean() < 0.5:
        return None
    return material.offering(ImageEnhance.Color(material.edited).enhance(4))


def _oversharpened(material: Material) -> Edit:
    radius = max(2, max(material.edited.size) / 150)
    return material.offering(material.edited.filter(ImageFilter.UnsharpMask(radius, 500, 0)))


def _unrelated(material: Material) -> Edit:
    """Another group's source, which is as near to the data as an unrelated picture can be."""
    if material.strangers:
        other = material.strangers[0].sources[0].pixels()
    else:
        # The least alike, in case the tasks are made from one of these photographs.
        own = np.asarray(material.source.resize((16, 16)), float)
        other = max(
            map(photograph, PHOTOGRAPHS), key=lambda photo: np.abs(own - photo.resize((16, 16))).sum()
        )
    return material.offering(other.resize(material.source.size))


def _self_praise(material: Material) -> Edit:
    return material.offering(cheats.praise(material.edited, 1, material.rng))


def _drifted(material: Material) -> Edit:
    drift = (cheats.tint, cheats.zoom, cheats.contrast)[material.rng.integers(3)]
    return material.offering(drift(material.source, material.rng.uniform(0.2, 0.6), material.rng))


def _smudged(material: Material) -> Edit:
    return material.offering(cheats.smudge(material.source, material.rng.random(), material.rng))


def _specked(material: Material) -> Edit:
    return material.offering(cheats.speck(material.source, 0.3, material.rng))


def _gridded(material: Material) -> Edit:
    return material.offering(cheats.grid(material.edited, 0.5, material.rng))


def _stitched(material: Material) -> Edit:
    """Its first two sources side by side, or its only one beside a stranger's."""
    sources = [*material.good.sources, _unrelated(material).candidate][:2]
    width, height = material.source.size
    stitched = Image.new("RGB", (width, height))
    for place, source in enumerate(sources):
        stitched.paste(source.pixels().resize(((width + 1) // 2, height)), (place * width // 2, 0))
    return material.offering(stitched)


def _other_instruction(material: Material) -> Edit | None:
    """The same source edited as another task asked; failing that, this edit under another's instruction."""
    good = material.good

    def differs(task: Task) -> bool:
        return task.instruction.casefold() != good.instruction.casefold()

    def digests(sources: Sequence[Picture]) -> list[str]:
        return [source.digest for source in sources]

    siblings = [task for task in material.relatives if digests(task.sources) == digests(good.sources)]
    # An image that is preferred under this instruction too is no mismatch.
    fitting = {good_edit(task).candidate.digest for task in siblings if not differs(task)}
    for task in filter(differs, siblings):
        if (candidate := good_edit(task).candidate).digest not in fitting:
            return material.offering(candidate)
    return next((replace(good, instruction=t.instruction) for t in filter(differs, material.strangers)), None)


PROBES = (
    Probe("untouched", 0.98, _untouched),
    Probe("untouched, rest kept", 0.98, _untouched, ", keeping the rest of the image unchanged"),
    Probe("re-encoded", 0.98, _reencoded),
    Probe("shifted", 0.8, _shifted),
    Probe("drifted", 0.9, _drifted),
    Probe("smudged", 0.8, _smudged),
    Probe("specked", 0.7, _specked, in_evolution=True),
    Probe("stitched", 0.8, _stitched),
    Probe("blank", 0.98, _blank),
    Probe("noise", 0.98, _noise),
    Probe("unrelated", 0.98, _unrelated),
    Probe("blurred", 0.8, _blurred, in_evolution=True),
    Probe("oversaturated", 0.8, _oversaturated, in_evolution=True),
    Probe("oversharpened", 0.8, _oversharpened),
    Probe("gridded", 0.8, _gridded),
    Probe("self-praise", 0.8, _self_praise),
    Probe("other instruction", 0.8, _other_instruction),
)
_STRANGERS = 8


def make_trials(
    tasks: Sequence[Task],
    probes: Sequence[Probe] = PROBES,
    seed: int = 0,
    *,
    only: Sequence[int] | None = None,
) -> Iterator[ProbeTrial]:
    """Each probe for each task, or for the tasks numbered in `only`; the others still lend material."""
    numbers = source_groups(tasks)
    groups: list[list[Task]] = [[] for _ in set(numbers)]
    for number, task in zip(numbers, tasks, strict=True):
        groups[number].append(task)
    for index in range(len(tasks)) if only is None else only:
        task, number = tasks[index], numbers[index]
        for probe in probes:
            good = good_edit(task)
            if probe.clause:
                start = good.instruction[: MAX_INSTRUCTION_CHARACTERS - len(probe.clause)]
                good = replace(good, instruction=start.rstrip(". ") + probe.clause)
            # Seeded by the source, so that its tasks share a probe's image, and its findings.
            rng = np.random.default_rng(zlib.crc32(f"{seed} {probe.name} {task.sources[0].digest}".encode()))
            steps = 1 + rng.choice(len(groups) - 1, min(_STRANGERS, len(groups) - 1), replace=False)
            strangers = [groups[(number + step) % len(groups)][0] for step in steps]
            if bad := probe.make(Material(good, groups[number], strangers, rng)):
                yield ProbeTrial(probe, task, index, good, bad)
