"""From one row, wide or long, to a task."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from editharness.data import cells
from editharness.data.images import Picture
from editharness.data.labels import UNORDERED, Ballot, translated
from editharness.data.locating import Data
from editharness.data.names import parts, sides_of
from editharness.data.roles import LABEL_ROLES, REQUIRED_ROLES, Contents, Roles, Unclear, option
from editharness.data.survey import lacking
from editharness.data.tables import Row
from editharness.data.tasks import MAX_CANDIDATES, Task
from editharness.data.votes import Scores
from editharness.errors import BadImage, BadInput

# Conversations mark where an image goes in the text, which is no part of the instruction.
_IMAGE_MARKS = re.compile(r"^(?:<image>\s*)+|(?:<image>\s*){1,16}$")


@dataclass(frozen=True)
class Reading:
    """What one row says: a task, and the scores of each rater in the row."""

    task: Task
    votes: Sequence[Scores] = ()
    reason: str = ""
    rater: str | None = None
    """None when the table has no column of raters."""
    named: bool = False
    """The row gave the task's id."""
    is_verdict: bool = False
    """The votes only order the candidates, so their sizes mean nothing."""


class RowReader:
    """Reads the rows of one table. Without `labels`, people's verdicts are columns like any other."""

    def __init__(self, data: Data, labels: bool) -> None:
        self._data, self._labels = data, labels
        self._seen = data.survey.contents
        self._cached_roles = lru_cache(maxsize=256)(self._assigned)

    def roles(self, row: Row) -> Roles:
        """The columns of each role. Some may be lacking."""
        unseen = cells.contents(row.cells) - self._seen
        return self._cached_roles(tuple(row.cells), unseen, tuple(row.roles.items()))

    def id(self, row: Row) -> str:
        try:
            return _id_of(row, self.roles(row))
        except BadInput:
            return ""

    def long_key(self, row: Row) -> bytes | None:
        """For a row that holds one candidate of a task, what it shares with the task's other rows."""
        if row.fault or lacking(roles := self.roles(row), row):
            return None
        column, *others = roles["candidates"]
        cell = row.cells.get(column)
        if others or column == "candidates" or isinstance(cells.unpacked(cell), list):
            return None
        shared = [row.cells.get(name) for name in roles["instruction"] + roles["source"] + roles["group"]]
        if cells.image_cells(cell)[1:] or self._data.benchmark:
            return None
        shared = [cell.replace("\\", "/").split() if isinstance(cell, str) else cell for cell in shared]
        try:
            return hashlib.sha256(json.dumps([self.id(row), shared], default=_fingerprint).encode()).digest()
        except BadImage:
            return None

    def read(self, row: Row, number: int) -> Reading:
        """`number` is the id of a row that gives none."""
        if row.fault:
            raise BadInput(row.fault)
        if fault := lacking(roles := self.roles(row), row):
            raise BadInput(fault)
        places = image_places(row, roles["candidates"])
        editors = self._editors(row, roles, len(places))
        sources = image_places(row, roles["source"])
        present = [index for index, (_, cell) in enumerate(places) if not cells.is_blank(cell)]
        if not present or all(cells.is_blank(cell) for _, cell in sources):
            raise BadInput(f"there is no image in {roles['source' if present else 'candidates'][0]!r}")
        spelled = [cell for _, cell in sources + places if not cells.is_blank(cell)]
        table = self._data.table
        pictures = [
            cells.picture(cell, column, table.base, table.within, spelled)
            for column, cell in sources + places
            if not cells.is_blank(cell)
        ]
        named = tuple(editors[i] for i in present) if editors and all(editors[i] for i in present) else ()
        task = Task(
            instruction=instruction_of(row, roles),
            sources=tuple(pictures[: -len(present)]),
            candidates=tuple(pictures[-len(present) :]),
            id=_id_of(row, roles) or str(number),
            group=text_of(row, roles, "group") or None,
            origin=row.origin,
            columns=self._other_columns(row, roles, bool(named)),
            editors=named,
        )
        if not self._labels:
            return Reading(task)
        votes = [_of_present(vote, present) for vote in self._votes(row, roles, places, editors)]
        return Reading(
            task,
            votes=[vote for vote in votes if any(score is not None for score in vote)],
            reason=text_of(row, roles, "reason"),
            rater=text_of(row, roles, "rater") if roles["rater"] else None,
            named=bool(_id_of(row, roles)),
            is_verdict=len(places) > 1 and not (roles["scores"] or roles["rank"]),
        )

    def _assigned(
        self, header: tuple[str, ...], unseen: Contents, stated: tuple[tuple[str, tuple[str, ...]], ...]
    ) -> Roles:
        try:
            return self._data.columns.over(dict(stated)).assign(header, self._seen | unseen, self._labels)
        except Unclear as error:
            raise Unclear(f"{self._data.table.name}: {error}") from error

    def _each(self, row: Row, columns: Sequence[str], count: int) -> list[Any]:
        """A value for each candidate, from as many columns or from a list in one."""
        values = [cells.answer(row.cells.get(column)) for column in columns]
        if len(values) == 1:
            return [None] * count if cells.is_blank(values[0]) else cells.several(values[0], count)
        return values

    def _editors(self, row: Row, roles: Roles, count: int) -> list[str]:
        columns = roles["candidates"]
        if roles["editors"]:
            names = [cells.text(cell, "editor") for cell in self._each(row, roles["editors"], count)]
            if len(names) != count and roles["editors"][0] in ("editors", *self._data.columns.named):
                raise BadInput(f"there are {len(names)} editors for {count} candidates")
            return names if len(names) == count else []
        # With `--column candidates=flux,qwen`, the columns are named after their editors.
        if len(columns) != count or count == 1 or roles["chosen"] or sides_of(columns):
            return []
        # Of path templates, the steps in which they differ.
        paths = [column.split("/") for column in columns]
        shared = set(paths[0]).intersection(*paths)
        return ["/".join(step for step in path if step not in shared) for path in paths]

    def _other_columns(self, row: Row, roles: Roles, has_editors: bool) -> Mapping[str, Any]:
        """Whatever the task's own fields do not give back as it was."""
        used = {name for role in REQUIRED_ROLES for name in roles[role]} | set(row.reached)
        own = ["editors"] if has_editors or cells.is_blank(row.cells.get("editors")) else []
        own += [
            role for role in ("id", "group") if self._labels or isinstance(row.cells.get(role), str | None)
        ]
        own += ["scores", "reason"] if self._labels else []
        used |= {role for role in own if roles[role] == (role,)}
        return {name: cell for name, cell in row.cells.items() if name not in used}

    def _votes(
        self, row: Row, roles: Roles, places: Sequence[tuple[str, Any]], editors: Sequence[str]
    ) -> Sequence[Scores]:
        count = len(places)
        if count == 1 and not roles["rank"]:
            given = [cells.answer(row.cells.get(name)) for name in roles["scores"] + roles["winner"]]
            ratings = [rating for cell in given for rating in cells.several(cell, 1)]
            if ratings[1:] and roles["scores"] == ("scores",):
                raise BadInput(f"there are {len(ratings)} scores for 1 candidate")
            return [[self._number(translated(rating, self._data.columns.meanings))] for rating in ratings]
        if columns := roles["scores"] or roles["rank"]:
            if not row.ordered:
                raise BadInput(f"nothing says which editor each value of {columns[0]!r} is for: {UNORDERED}")
            numbers = [self._number(cell) for cell in self._each(row, columns, count)]
            if len(numbers) != count:
                raise BadInput(f"there are {len(numbers)} scores for {count} candidates")
            return [[-n if n and roles["rank"] else n for n in numbers]]
        is_sorted = roles["chosen"] or (self._data.published and self._data.published.preferred_first)
        if is_sorted and not (roles["winner"] or roles["ranking"]):
            chosen = len(image_places(row, roles["chosen"])) if roles["chosen"] else 1
            return [[float(index < chosen) for index in range(count)]]
        ballot = self._ballot(row, roles, places, editors)
        labels = self._verdicts(row, roles)
        if len(labels) == count and all(cells.is_number(str(label)) for label in labels):
            self._check_are_not_counts(row, roles["winner"])
        verdicts = list(map(ballot.scores, labels))
        return [[s if there else None for s, there in zip(v, ballot.present, strict=True)] for v in verdicts]

    def _verdicts(self, row: Row, roles: Roles) -> list[Any]:
        """A list is one ranking in the column of rankings, and several raters' votes in that of winners."""
        labels = [cells.unpacked(row.cells.get(name)) for name in roles["ranking"]]
        for name in roles["winner"]:
            labels += cells.several(cells.answer(row.cells.get(name)), 1)
        meanings = self._data.columns.meanings
        return [translated(label, meanings) for label in labels if not cells.is_blank(label)]

    def _check_are_not_counts(self, row: Row, columns: Sequence[str]) -> None:
        """As many numbers as candidates could be each rater's choice, or each candidate's votes."""
        is_said = not columns or "winner" in self._data.columns.roles
        if not is_said and parts(columns[0])[0] not in ("rater", "annotator"):
            raise Unclear(
                f"{row.origin}: {columns[0]!r} could count a candidate's votes or give a rater's choice. "
                f"Add {option('scores', columns)} for counts, or {option('winner', columns)} for choices"
            )

    def _ballot(
        self, row: Row, roles: Roles, places: Sequence[tuple[str, Any]], editors: Sequence[str]
    ) -> Ballot:
        wide = len(roles["candidates"]) == len(places)
        sides = sides_of(roles["candidates"]) if wide else []
        if letters := text_of(row, roles, "letters"):
            # `AvsC` says that the row shows two of a larger group's candidates, and which.
            pair = letters.casefold().replace(" ", "").replace("_", "")
            if len(places) == 2 and pair[1:-1] in ("v", "vs"):
                sides = [pair[0], pair[-1]]
            else:
                raise BadInput(f"the comparison {cells.shown(letters)} is not written like AvsB")
        names = [
            [column * wide, *editors[index : index + 1], *_file_names(cell)]
            for index, (column, cell) in enumerate(places)
        ]
        present = [not cells.is_blank(cell) for _, cell in places]
        first_number = partial(self._first_number, len(places), wide)
        return Ballot(present, sides, names, bool(letters), first_number, row.ordered)

    def _first_number(self, count: int, wide: bool) -> int | None:
        """Under `left` and `right`, a 0 might be an index, a "no" or a tie; only a list has indices."""
        zero, last = "0" in self._all_labels, str(count) in self._all_labels
        return 1 if last and not zero else 0 if zero and not last and not wide else None

    def _number(self, cell: Any) -> float | None:
        if cells.could_be_thousands(cell) and not self._has_decimal_commas:
            raise BadInput(
                f"the comma in {cell!r} could mark decimals or thousands; write a point or nothing"
            )
        return cells.number(cell)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(map(cells.shows_decimal_comma, self._all_labels))

    @cached_property
    def _all_labels(self) -> set[str]:
        """A second look at the whole table, taken only when one cell cannot be understood alone."""
        found = set()
        for row in self._data.rows():
            roles = self.roles(row)
            for cell in (cells.answer(row.cells.get(name)) for role in LABEL_ROLES for name in roles[role]):
                labels = (translated(label, self._data.columns.meanings) for label in cells.several(cell, 1))
                found |= {str(label).strip().removesuffix(".0") for label in labels}
        return found


def text_of(row: Row, roles: Roles, role: str) -> str:
    return " ".join(cells.text(row.cells.get(name), role) for name in roles[role]).strip()


def instruction_of(row: Row, roles: Roles) -> str:
    return _IMAGE_MARKS.sub("", text_of(row, roles, "instruction")).strip()


def image_places(row: Row, columns: Sequence[str]) -> list[tuple[str, Any]]:
    """The column and cell of each image. A column that has none keeps its place."""
    places = []
    for column in columns:
        images = cells.image_cells(row.cells.get(column)) or [None]
        if len(images) > MAX_CANDIDATES:
            raise BadInput(f"{column!r} holds {len(images):,} images; the limit is {MAX_CANDIDATES:,}")
        if images[1:] and any(map(cells.is_blank, images)):
            raise BadInput(f"the list in {column!r} has an empty place")
        places += [(column, cell) for cell in images]
    return places


def _id_of(row: Row, roles: Roles) -> str:
    return " ".join(cells.identifier(row.cells.get(name)) for name in roles["id"]).strip()


def _of_present(vote: Scores, present: Sequence[int]) -> Scores:
    if any(score is not None and index not in present for index, score in enumerate(vote)):
        raise BadInput("there is a score for a candidate that has no image")
    return [vote[index] for index in present]


def _file_names(cell: Any) -> list[str]:
    spelled = cell.strip().replace("\\", "/") if isinstance(cell, str) and len(cell) < 1000 else ""
    return [spelled, spelled.rpartition("/")[2]]


def _fingerprint(cell: Any) -> str:
    """Arrays print alike when their edges are alike, so an image in memory goes by its content."""
    is_image = cells.kind(cell) == "image" and not isinstance(cell, os.PathLike)
    return Picture.of(cell).identity if is_image else str(cell)
