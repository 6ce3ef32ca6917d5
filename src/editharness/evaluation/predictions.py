"""Judgements made earlier, or by another system, lined up with the tasks that they are about."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editharness.data import Demo, Picture, Task, cells
from editharness.data.ballot import Ballot, Vote, vote_of
from editharness.data.formats import open_file
from editharness.data.tables import Row
from editharness.errors import BadImage, BadInput
from editharness.evaluation.aspects import stored_aspects
from editharness.evaluation.records import HASHES, short_hash
from editharness.judging.judgement import Judgement, rank

_ABOUT_THE_TASK = {"id", "instruction", "benchmark", "dimension"}
_FIELDS = _ABOUT_THE_TASK | {"scores", "ranking", "vote", "aspects", "error", "library"}


class Prediction(Judgement):
    """A judgement on any scale. One that was given as a `vote` can tell the two kinds of tie apart."""

    vote: Vote | None = None


@dataclass(frozen=True)
class _Subject:
    """What a task or a prediction is about."""

    instruction: str
    sources: tuple[str, ...]
    candidates: tuple[str, ...]
    file_names: tuple[str, ...]
    is_readable: bool
    """At least one of its images was found."""

    @staticmethod
    def of(instruction: str, sources: Sequence[Picture], candidates: Sequence[Picture]) -> "_Subject":
        pictures = [*sources, *candidates]
        contents = list(map(_content, pictures))
        return _Subject(
            instruction,
            tuple(contents[: len(sources)]),
            tuple(contents[len(sources) :]),
            tuple(picture.path.name if picture.path else picture.digest for picture in pictures),
            is_readable=not all(map(os.path.isabs, contents)),
        )

    @property
    def key(self) -> Hashable:
        return self.instruction, self.sources, tuple(sorted(self.candidates))


@dataclass(frozen=True)
class _Offer:
    """A row of predictions. Only one that names its images has a subject."""

    row: Row
    id: str
    subject: _Subject | None


def read_predictions(path: Path, tasks: Sequence[Task], benchmark: str | None = None) -> list[Judgement]:
    """One judgement for each task: by content where a row names its images, else by id.

    A task that has none is unscored.
    """
    matcher = _Matcher(_offers(path, benchmark), tasks)
    judgements, causes = [], []
    for task in tasks:
        try:
            judgements.append(matcher.judgement(task))
        except BadInput as error:
            causes.append(str(error))
    if not matcher.found_any and matcher.by_content:
        raise BadInput(f"no row of {path} has the instruction and images of a task")
    if not matcher.found_any:
        theirs = repr(next(iter(matcher.by_id))) if matcher.by_id else "nothing"
        raise BadInput(f"no id in {path} is a task's: it starts with {theirs}, the data with {tasks[0].id!r}")
    if causes:
        raise BadInput.listing(causes)
    return judgements


class _Matcher:
    """Finds each task's prediction. It is asked about the tasks in their order."""

    def __init__(self, offers: Sequence[_Offer], tasks: Sequence[Task]) -> None:
        self.by_content: dict[Hashable, list[_Offer]] = {}
        self.by_id: dict[str, list[_Offer]] = {}
        for offer in offers:
            if offer.subject:
                self.by_content.setdefault(offer.subject.key, []).append(offer)
            if not (offer.subject and offer.subject.is_readable):
                self.by_id.setdefault(offer.id, []).append(offer)
        self.found_any = False
        # Tasks are told apart by their id, and by their dimension where the predictions give that too.
        self._namesakes = Counter[Hashable](task.id for task in tasks)
        self._namesakes.update((task.id, _dimension(task)) for task in tasks)
        self._asked = Counter[Hashable]()

    def judgement(self, task: Task) -> Judgement:
        subject = _Subject.of(task.instruction, task.sources, task.candidates) if self.by_content else None
        same_content = self.by_content.get(subject.key, []) if subject else []
        offers = same_content or self.by_id.get(task.id, [])
        self.found_any |= bool(offers)
        name: Hashable = task.id
        if (dimension := _dimension(task)) and any(offer.row.cells.get("dimension") for offer in offers):
            offers = [offer for offer in offers if offer.row.cells.get("dimension") == dimension]
            name = task.id, dimension
        turn = self._asked[name]
        self._asked[name] += 1
        if same_content and offers and subject:
            return _by_content(offers, task, subject)
        _check_subject(offers, task, subject)
        return _by_id([offer.row for offer in offers], turn, self._namesakes[name], task)


def _dimension(task: Task) -> str:
    return str(task.columns.get("dimension") or "")


def _content(picture: Picture) -> str:
    """Its digest, or the whole path of a file that cannot be read."""
    try:
        return picture.digest
    except BadImage:
        return os.path.realpath(picture.name.replace("\0", ""))


def _offers(path: Path, benchmark: str | None) -> list[_Offer]:
    offers, causes = [], []
    for row in open_file(path, lambda header: sum(name.lower() in _FIELDS for name in header)).rows():
        fields = {name.lower(): cell for name, cell in row.cells.items() if name.lower() in _FIELDS}
        try:
            subject, id = _subject_of(row, path.parent), cells.identifier(fields.get("id"))
            if row.fault or not (subject or id):
                raise BadInput(row.fault or "a prediction needs an id")
        except BadInput as error:
            causes.append(f"{row.origin}: {error}")
            continue
        if not benchmark or (fields.get("benchmark") or benchmark) == benchmark:
            offers.append(_Offer(Row(row.origin, fields), id, subject))
    if causes:
        raise BadInput.listing(causes)
    return offers


def _subject_of(row: Row, base: Path) -> _Subject | None:
    if any(cells.is_blank(row.cells.get(name)) for name in ("instruction", "source", "candidates")):
        return None
    sources, candidates = (cells.pictures_in(row.cells, name, base) for name in ("source", "candidates"))
    for picture, stored in zip(sources + candidates, cells.as_list(row.cells.get(HASHES)), strict=False):
        if stored and short_hash(picture) not in (None, stored):
            raise BadInput(f"the image {picture.name} was replaced after it was scored; score the data again")
    return _Subject.of(cells.text(row.cells["instruction"], "instruction"), sources, candidates)


def _by_content(offers: Sequence[_Offer], task: Task, subject: _Subject) -> Judgement:
    """The prediction may list the candidates in another order."""
    offer = next((offer for offer in offers if offer.id == task.id), offers[0])
    assert offer.subject
    places: dict[str, list[int]] = {}
    for place, content in enumerate(offer.subject.candidates):
        places.setdefault(content, []).append(place)
    order = [places[content].pop(0) for content in subject.candidates]
    prediction = _parse(offer.row, task).only(order)
    if prediction.vote in ("left", "right"):
        return prediction.model_copy(update={"vote": "left" if prediction.scores[0] else "right"})
    return prediction


def _check_subject(offers: Sequence[_Offer], task: Task, subject: _Subject | None) -> None:
    """An id may be no more than a row's number, so whatever else a prediction says of its task must fit."""
    instructions = {cells.text(offer.row.cells.get("instruction"), "instruction") for offer in offers}
    names = {offer.subject.file_names for offer in offers if offer.subject}
    if instructions - {""} and task.instruction not in instructions:
        differs = "instruction"
    elif names and subject and subject.file_names not in names:
        differs = "set or order of images, which cannot be found from where the predictions now lie"
    else:
        return
    raise BadInput(f"{offers[0].row.origin}: it has the id of {task.label}, but another {differs}")


def _by_id(rows: Sequence[Row], turn: int, namesakes: int, task: Task) -> Judgement:
    """Tasks that share an id take its predictions in order. Spare ones must not contradict each other."""
    if not rows:
        cause = f"{task.label}: it has no prediction"
        return Judgement.unscored(task.id, cause, candidates=len(task.candidates))
    if len(rows) == namesakes:
        given = cells.text(rows[turn].cells.get("instruction"), "instruction")
        if given not in ("", task.instruction):
            raise BadInput(f"{rows[turn].origin}: its id is shared, and it is not in the order of the data")
        return _parse(rows[turn], task)
    first, *others = (_parse(row, task) for row in rows)
    # Each rater may have seen the candidates in another order; a demo has the order of its first row.
    has_raters = isinstance(task, Demo) and task.votes
    scores_differ = any(Counter(other.scores) != Counter(first.scores) for other in others)
    rankings_differ = any(other.ranking != first.ranking for other in others)
    if scores_differ or (rankings_differ and not has_raters):
        raise BadInput(f"{rows[1].origin}: the id {task.id!r} already has another prediction")
    if namesakes > 1 and not _dimension(task):
        raise BadInput(
            f"{task.label}: {namesakes} tasks have the id {task.id!r}, but {len(rows)} predictions"
        )
    return first


def _parse(row: Row, task: Task) -> Prediction:
    fields, count = row.cells, len(task.candidates)
    is_vote = count == 2 and "scores" not in fields and not cells.is_blank(fields.get("vote"))
    try:
        vote = vote_of(fields["vote"]) if is_vote else None
        scores = _scores(fields, task) if vote is None else [float(vote == "left"), float(vote == "right")]
        ranking = _ranking(cells.unpacked(fields.get("ranking")), scores)
    except BadInput as error:
        raise BadInput(f"{row.origin}: {error}") from error
    cause = f"{row.origin}: {fields.get('error') or 'a score is missing'}" if None in scores else None
    library = str(fields.get("library") or "")
    aspects = stored_aspects(fields.get("aspects"), count)
    return Prediction(
        id=task.id, scores=scores, ranking=ranking, aspects=aspects, error=cause, library=library, vote=vote
    )


def _scores(fields: Mapping[str, Any], task: Task) -> list[float | None]:
    if not fields.keys() & {"scores", "vote"}:
        raise BadInput("a prediction needs scores")
    given, count = fields.get("scores"), len(task.candidates)
    if isinstance(given, dict):
        if _dimension(task) not in given:
            raise BadInput(f"the scores have no dimension {_dimension(task)!r}")
        given = given[_dimension(task)]
    if cells.is_blank(given) or cells.unpacked(given) == []:
        return [None] * count
    scores = [cells.number(cell) for cell in cells.several(given, count)]
    if len(scores) != count:
        raise BadInput(f"there are {len(scores)} scores, but {task.label} has {count} candidates")
    if not all(score is None or math.isfinite(score) for score in scores):
        raise BadInput("scores must be finite numbers")
    return scores


def _ranking(given: Any, scores: Sequence[float | None]) -> list[list[int]]:
    if cells.is_blank(given) or given == []:
        return rank(scores)
    if isinstance(given, str):
        levels = Ballot([score is not None for score in scores]).scores(given)
        return rank([None if score is None else level for score, level in zip(scores, levels, strict=True)])
    tiered = isinstance(given, list) and all(isinstance(tier, list) for tier in given)
    named = [index for tier in given for index in tier] if tiered else [None]
    scored = [index for index, score in enumerate(scores) if score is not None]
    if not all(type(index) is int for index in named) or Counter(named) != Counter(scored):
        raise BadInput(
            f"the ranking {cells.shown(given)} must list tiers, best first, that hold each scored "
            "candidate once, such as [[1], [0, 2]]"
        )
    return list(given)
