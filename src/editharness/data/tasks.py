"""Tasks, demos, and which of them share a source."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from editharness.data.images import ImageLike, Picture
from editharness.errors import BadImage, BadInput

MAX_CANDIDATES = 1024
MAX_SOURCES = 16
MAX_INSTRUCTION_CHARACTERS = 8000


@dataclass(frozen=True)
class Edit:
    """One candidate with what it was made from: all that its findings may depend on."""

    instruction: str
    sources: tuple[Picture, ...]
    candidate: Picture


@dataclass(frozen=True, kw_only=True)
class Task:
    """An instruction, one or more source images, and one or more candidate edits."""

    instruction: str
    sources: tuple[Picture, ...]
    candidates: tuple[Picture, ...]
    id: str = ""
    group: str | None = None
    """Tasks of one group are never split apart."""
    origin: str = ""
    """Where it was read from, for messages: `demos.jsonl, row 3`."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The row's other columns."""
    editors: tuple[str, ...] = ()
    """Who made each candidate, when that is known. It never reaches a judge."""
    made_up: bool = False
    """Its candidates are our own probes, which are weighed without outside scores."""

    def __post_init__(self) -> None:
        if not self.instruction.strip():
            raise BadInput("the instruction is empty")
        if len(self.instruction) > MAX_INSTRUCTION_CHARACTERS:
            raise BadInput(f"the instruction is longer than {MAX_INSTRUCTION_CHARACTERS:,} characters")
        if not 1 <= len(self.sources) <= MAX_SOURCES:
            raise BadInput(f"a task takes 1 to {MAX_SOURCES} sources, not {len(self.sources)}")
        if not 1 <= len(self.candidates) <= MAX_CANDIDATES:
            raise BadInput(f"a task takes 1 to {MAX_CANDIDATES} candidates, not {len(self.candidates)}")
        if len(self.editors) not in (0, len(self.candidates)):
            raise BadInput(f"there are {len(self.editors)} editors for {len(self.candidates)} candidates")

    @classmethod
    def of(
        cls,
        instruction: str,
        source: "ImageLike | Sequence[ImageLike]",
        candidates: Iterable[ImageLike],
        **fields: Any,
    ) -> Self:
        """Build one from images in any form."""
        one_image = isinstance(candidates, str | bytes) or getattr(candidates, "ndim", None) in (2, 3)
        if one_image or not isinstance(candidates, Iterable):
            raise BadInput("candidates must be a list of images, even when there is one")
        sources = source if isinstance(source, list | tuple) else [source]
        return cls(
            instruction=instruction.strip(),
            sources=tuple(map(Picture.of, sources)),
            candidates=tuple(map(Picture.of, candidates)),
            **fields,
        )

    def current(self) -> Self:
        """The task with the images that its files hold now."""
        return replace(
            self,
            sources=tuple(picture.current() for picture in self.sources),
            candidates=tuple(picture.current() for picture in self.candidates),
        )

    @property
    def edits(self) -> list[Edit]:
        return [Edit(self.instruction, self.sources, candidate) for candidate in self.candidates]

    @property
    def label(self) -> str:
        """How messages name this task."""
        return self.origin or f"task {self.id or repr(self.instruction)}"


@dataclass(frozen=True, kw_only=True)
class Demo(Task):
    """A task with a person's scores: higher is better, equal is a tie, and a lone score is a rating."""

    scores: Sequence[float]
    reason: str = ""
    """Why the person chose as they did. The orchestrator reads it."""
    votes: Sequence[Sequence[float | None]] = ()
    """When `scores` combines several raters, each one's scores; None for a candidate that they skipped."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.scores) != len(self.candidates):
            raise BadInput(f"there are {len(self.scores)} scores for {len(self.candidates)} candidates")
        if not all(map(math.isfinite, self.scores)):
            raise BadInput("scores must be finite numbers")


def check_images(tasks: Iterable[Task]) -> None:
    """Decode every image once, and report the bad ones together."""
    sound: set[str] = set()
    if causes := [cause for task in tasks for cause in image_faults(task, sound)]:
        raise BadInput.listing(causes)


def image_faults(task: Task, sound: set[str]) -> list[str]:
    """A message for each image that cannot be decoded. `sound` gathers the digests of the others."""
    causes = []
    for picture in task.sources + task.candidates:
        try:
            if picture.digest not in sound:
                picture.pixels()
                sound.add(picture.digest)
        except BadImage as error:
            causes.append(f"{task.label}: {error}")
    return causes


def source_groups(tasks: Sequence[Task]) -> list[int]:
    """Number the tasks so that those linked by a source image or a `group` share a number.

    These are the independent units of every split, test and interval. A chain of edits, where one
    task's candidate is the next one's source, is one unit too.
    """
    parent: dict[object, object] = {}

    def root(key: object) -> object:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    sources = {source.identity for task in tasks for source in task.sources}
    for index, task in enumerate(tasks):
        links: list[object] = [
            picture.identity for picture in task.sources + task.candidates if picture.identity in sources
        ]
        if task.group is not None:
            links.append(("group", task.group))
        for link in links:
            parent[root(link)] = root(index)
    numbers: dict[object, int] = {}
    return [numbers.setdefault(root(index), len(numbers)) for index in range(len(tasks))]
