"""From one row, wide or long, to a task."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from editharness.data import cells
from editharness.data.images import Picture
from editharness.data.labels import LabelReader, Places
from editharness.data.locating import Data
from editharness.data.names import sides_of
from editharness.data.roles import REQUIRED_ROLES, Contents, Roles, Unclear
from editharness.data.survey import missing_role
from editharness.data.tables import Row
from editharness.data.tasks import MAX_CANDIDATES, Task
from editharness.data.votes import Scores
from editharness.errors import BadInput

# Conversations mark where an image goes in the text, which is no part of the instruction.
_IMAGE_MARKS = re.compile(r"^(?:<image>\s*)+|(?:<image>\s*){1,16}$")


@dataclass(frozen=True)
class ParsedRow:
    """What one row says: a task, and the scores of each rater in the row."""

    task: Task
    votes: Sequence[Scores] = ()
    reason: str = ""
    rater: str | None = None
    """None when the table has no column of raters."""
    has_id: bool = False
    """The row gave the task's id, which is otherwise its number."""
    is_verdict: bool = False
    """The votes only order the candidates, so their sizes mean nothing."""


class RowReader:
    """Reads the rows of one table. Without `labels`, people's verdicts are columns like any other."""

    def __init__(self, data: Data, labels: bool) -> None:
        self._data, self._labels = data, labels
        self._seen = data.survey.contents
        self._of_images = {name for name, kind in self._seen if kind == "image"}
        self._spellings: dict[str, str] = {}
        self._label_reader = LabelReader(data, self.roles)
        self._cached_roles = lru_cache(maxsize=256)(self._assigned)

    def roles(self, row: Row) -> Roles:
        """The columns of each role. Some may be lacking."""
        # The survey saw the first rows only, so a later one may show more of what a column holds.
        others = {name: cell for name, cell in row.cells.items() if name not in self._of_images}
        unseen = cells.contents(others) - self._seen
        return self._cached_roles(tuple(row.cells), unseen, tuple(row.roles.items()))

    def id(self, row: Row) -> str:
        try:
            return _id_of(row, self.roles(row))
        except BadInput:
            return ""

    def long_key(self, row: Row) -> bytes | None:
        """For a row that holds one candidate of a task, what it shares with the task's other rows."""
        if row.fault or missing_role(roles := self.roles(row), row):
            return None
        column, *others = roles["candidates"]
        if others or column == "candidates" or self._data.benchmark:
            return None
        cell = row.cells.get(column)
        if isinstance(cells.unpacked(cell), list) or len(cells.image_cells(cell)) > 1:
            return None
        shared = row.under(roles["instruction"] + roles["source"] + roles["group"])
        shared = [_as_words(cell) if isinstance(cell, str) else cell for cell in shared]
        try:
            spelled = json.dumps([_id_of(row, roles), shared], default=_fingerprint)
        except BadInput:
            return None
        return hashlib.sha256(spelled.encode()).digest()

    def read(self, row: Row, number: int) -> ParsedRow:
        """`number` is the id of a row that gives none."""
        if row.fault:
            raise BadInput(row.fault)
        if fault := missing_role(roles := self.roles(row), row):
            raise BadInput(fault)
        places = image_places(row, roles["candidates"])
        editors = self._editors(row, roles, len(places))
        sources, candidates = self._pictures(image_places(row, roles["source"]), places)
        given = [
            editor for editor, (_, cell) in zip(editors, places, strict=False) if not cells.is_blank(cell)
        ]
        names = tuple(map(self._spelling, given)) if all(given) else ()
        id = _id_of(row, roles)
        task = Task(
            instruction=instruction_of(row, roles),
            sources=tuple(sources),
            candidates=tuple(candidates),
            id=id or str(number),
            group=text_of(row, roles, "group") or None,
            origin=row.origin,
            columns=self._other_columns(row, roles, bool(names)),
            editors=names,
        )
        if not self._labels:
            return ParsedRow(task)
        return ParsedRow(
            task,
            votes=self._label_reader.read(row, roles, places, editors),
            reason=text_of(row, roles, "reason"),
            rater=text_of(row, roles, "rater") if roles["rater"] else None,
            has_id=bool(id),
            is_verdict=len(places) > 1 and not (roles["scores"] or roles["rank"]),
        )

    def _pictures(self, sources: Places, candidates: Places) -> tuple[list[Picture], list[Picture]]:
        candidates, sources = _filled(candidates), _filled(sources)
        places = [*sources, *candidates]
        table, neighbours = self._data.table, [cell for _, cell in places]
        pictures = [
            cells.picture_in(cell, column, table.base, table.within, neighbours) for column, cell in places
        ]
        return pictures[: len(sources)], pictures[len(sources) :]

    def _assigned(
        self, header: tuple[str, ...], unseen: Contents, stated: tuple[tuple[str, tuple[str, ...]], ...]
    ) -> Roles:
        try:
            return self._data.columns.over(dict(stated)).assign(header, self._seen | unseen, self._labels)
        except Unclear as error:
            raise Unclear(f"{self._data.table.name}: {error}") from error

    def _spelling(self, editor: str) -> str:
        """`Flux` and `flux` are one editor, under the spelling that came first."""
        return self._spellings.setdefault(normalize("NFKC", editor).casefold().rstrip("."), editor)

    def _editors(self, row: Row, roles: Roles, count: int) -> list[str]:
        columns = roles["candidates"]
        if given := row.under(roles["editors"]):
            names = [cells.text(cell, "editor") for cell in cells.for_each(given, count)]
            if len(names) == count:
                return names
            if roles["editors"][0] in ("editors", *self._data.columns.named):
                raise BadInput(f"there are {len(names)} editors for {count} candidates")
            return []  # The column was only guessed to name them.
        # With `--column candidates=flux,qwen`, the columns are named after their editors.
        if len(columns) != count or count == 1 or roles["chosen"] or sides_of(columns):
            return []
        # Of path templates, the steps in which they differ.
        paths = [column.split("/") for column in columns]
        shared = set(paths[0]).intersection(*paths)
        return ["/".join(step for step in path if step not in shared) for path in paths]

    def _other_columns(self, row: Row, roles: Roles, has_editors: bool) -> Mapping[str, Any]:
        """Whatever the task's own fields do not give back as it was."""
        held = ["scores", "reason"] if self._labels else []
        if has_editors or cells.is_blank(row.cells.get("editors")):
            held.append("editors")
        for role in ("id", "group"):
            # A task holds these as text, and a scored file gives a number back as a number.
            if self._labels or isinstance(row.cells.get(role), str | None):
                held.append(role)
        used = {name for role in REQUIRED_ROLES for name in roles[role]}
        used |= {role for role in held if roles[role] == (role,)}
        return {name: cell for name, cell in row.own_cells.items() if name not in used}


def text_of(row: Row, roles: Roles, role: str) -> str:
    return " ".join([cells.text(cell, role) for cell in row.under(roles[role])]).strip()


def instruction_of(row: Row, roles: Roles) -> str:
    return _IMAGE_MARKS.sub("", text_of(row, roles, "instruction")).strip()


def image_places(row: Row, columns: Sequence[str]) -> list[tuple[str, Any]]:
    """The column and cell of each image. A column that has none keeps its place."""
    places = []
    for column in columns:
        images = cells.image_cells(row.cells.get(column)) or [None]
        if len(images) > MAX_CANDIDATES:
            raise BadInput(f"{column!r} holds {len(images):,} images; the limit is {MAX_CANDIDATES:,}")
        if len(images) > 1 and any(map(cells.is_blank, images)):
            raise BadInput(f"the list in {column!r} has an empty place")
        places += [(column, cell) for cell in images]
    return places


def _filled(places: Places) -> Places:
    if not (filled := [(column, cell) for column, cell in places if not cells.is_blank(cell)]):
        raise BadInput(f"there is no image in {places[0][0]!r}")
    return filled


def _id_of(row: Row, roles: Roles) -> str:
    return " ".join(map(cells.identifier, row.under(roles["id"]))).strip()


def _as_words(cell: str) -> list[str]:
    return normalize("NFC", cell).replace("\\", "/").split()


def _fingerprint(cell: Any) -> str:
    """Arrays print alike when their edges are alike, so an image in memory goes by its content."""
    is_image = cells.kind(cell) == "image" and not isinstance(cell, os.PathLike)
    return Picture.of(cell).identity if is_image else str(cell)
