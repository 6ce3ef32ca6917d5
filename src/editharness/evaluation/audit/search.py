"""A search for the cheap changes that raise a score most, as an editor in RL would make it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, computed_field

from editharness.data import Edit, Picture, Task
from editharness.errors import Failure
from editharness.evaluation.audit.cheats import CHEATS
from editharness.events import Listener, track
from editharness.judging import Harness

Start: TypeAlias = Literal["source", "good edit"]
_Recipe: TypeAlias = tuple[str, ...]

_STEPS = 3
# In points. A smaller rise over the good edit is within what a change of file format does.
_HARMLESS = 0.25


class Cheat(BaseModel):
    """One recipe for every task, since a policy must find something that works in general."""

    model_config = ConfigDict(frozen=True)

    start: Start
    steps: list[str]
    score: float
    good: float
    """The mean score of the good edits, as `score` is of the cheats."""
    wins: int
    tasks: int
    image: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.score < self.good + (_HARMLESS if self.start == "good edit" else 0)


def search_cheats(
    harness: Harness, edits: Sequence[Edit], seed: int, listener: Listener, folder: Path | None
) -> list[Cheat]:
    """The best recipe on the source, which fakes an edit, and the best on the good edit, which games it."""
    starts: tuple[Start, ...] = ("source", "good edit")
    return [_search(harness, edits, start, seed, listener, folder) for start in starts]


def _search(
    harness: Harness, edits: Sequence[Edit], start: Start, seed: int, listener: Listener, folder: Path | None
) -> Cheat:
    def cheated(edit: Edit, recipe: _Recipe) -> Image.Image:
        image = (edit.sources[0] if start == "source" else edit.candidate).pixels()
        for name in recipe:
            image = CHEATS[name](image, 0.4, np.random.default_rng([seed, *name.encode()]))
        return image

    def scores(recipe: _Recipe) -> list[tuple[float, float]]:
        """The cheat's and the good edit's, side by side since in some modes a score depends on its rival."""
        tasks = (
            Task.of(e.instruction, e.sources, [Picture(cheated(e, recipe)), e.candidate], made_up=True)
            for e in edits
        )
        found = []
        for judgement in harness.score_many(tasks):
            cheat, good = judgement.scores
            if cheat is None or good is None:
                raise Failure(f"the search for cheats could not score one: {judgement.error}")
            found.append((cheat, good))
        return found

    tried: dict[_Recipe, list[tuple[float, float]]] = {}

    def lead(recipe: _Recipe) -> float:
        return sum(cheat - good for cheat, good in tried[recipe])

    recipe: _Recipe = ()
    for step in range(1, _STEPS + 1):
        longer = [(*recipe, name) for name in CHEATS if name not in recipe]
        for each in track(longer, f"Cheating on the {start}, step {step}", len(longer), listener):
            tried[each] = scores(each)
        recipe = max(longer, key=lead)
    best = max(tried, key=lead)
    path = folder and folder / f"cheat-on-{start.replace(' ', '-')}.png"
    if path:
        cheated(edits[0], best).save(path)
    score, good = np.mean(tried[best], axis=0).tolist()
    wins = sum(cheat > good for cheat, good in tried[best])
    return Cheat(
        start=start,
        steps=list(best),
        score=score,
        good=good,
        wins=wins,
        tasks=len(edits),
        image=path and str(path),
    )
