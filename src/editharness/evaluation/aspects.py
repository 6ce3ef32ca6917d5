"""Aspects in data: those that people rated, those that `score` stored, and how well the two agree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from editharness.data import Demo, cells
from editharness.errors import BadInput
from editharness.evaluation.metrics import Evaluation, evaluate
from editharness.judging.judgement import Aspects, Judgement, rank

# What data sets call each aspect.
_NAMES = {
    "instruction": ("instruction", "alignment", "instruction_following", "prompt_following"),
    "kept": ("kept", "consistency", "preservation"),
    "looks": ("looks", "quality"),
}
_STORED = TypeAdapter(list[Aspects | None])


def evaluate_aspects(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> dict[str, Evaluation]:
    """Each aspect that the judgements give, on the demos in which people rated it."""
    evaluations = {}
    for aspect in _NAMES:
        rated, judged = [], []
        for demo, judgement in zip(demos, judgements, strict=True):
            if ratings := _ratings(demo, aspect):
                scores = judgement.scores_on(aspect)
                rated.append(replace(demo, scores=ratings))
                judged.append(Judgement(id=demo.id, scores=scores, ranking=rank(scores)))
        if any(judgement.ranking for judgement in judged):
            evaluations[aspect] = evaluate(rated, judged)
    return evaluations


def stored_aspects(cell: Any, candidates: int) -> list[Aspects | None]:
    """Empty unless `score` wrote the cell: in an earlier file, a column of this name is the user's own."""
    try:
        aspects = _STORED.validate_python(cells.unpacked(cell))
    except ValidationError:
        return []
    return aspects if len(aspects) == candidates else []


def _ratings(demo: Demo, aspect: str) -> list[float]:
    """From one object with a rating or a list of them, or an object for each candidate. Empty if unrated."""

    def member(cell: Any) -> Any:
        cell = cells.unpacked(cell)
        fields = cell if isinstance(cell, Mapping) else {}
        return next((fields[name] for name in _NAMES[aspect] if name in fields), None)

    column, count = cells.unpacked(demo.columns.get("aspects")), len(demo.candidates)
    given = list(map(member, column)) if isinstance(column, list) else member(column)
    try:
        ratings = list(map(cells.number, cells.several(given, count)))
    except BadInput as error:
        raise BadInput(f"{demo.label}: in its aspects, {error}") from error
    rated = [rating for rating in ratings if rating is not None]
    return rated if len(rated) == len(ratings) == count else []
