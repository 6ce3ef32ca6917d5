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
from editharness.data.labels import LabelReader
from editharness.data.locating import Data
from editharness.data.names import sides_of
from editharness.data.roles import REQUIRED_ROLES, Contents, Roles, Unclear
from editharness.data.survey import lacking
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
    named: bool = False
    """The row gave the task's id."""
    is_verdict: bool = False
    """The votes only order the candidates, so their sizes mean nothing."""


class RowReader:
    """Reads the rows of one table. Without `labels`, people's verdicts are columns like any other."""

    def __init__(self, data: Data, labels: bool) -> None:
        self._data, self._labels = data, labels
        self._seen = data.survey.contents
        self._of_images = {name for name, kind in self._seen if kind == "image"}
        self._spellings: dict[str, str] = {}
        self._votes = LabelReader(data, self.roles)
        self._cached_roles = lru_cache(maxsize=256)(self._assigned)

    def roles(self, row: Row) -> Roles:
        """The columns of each role. Some may be lacking."""
        unseen = cells.contents({n: c for n, c in row.cells.items() if n not in self._of_images}) - self._seen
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
        shared = [_as_words(cell) if isinstance(cell, str) else cell for cell in shared]
        try:
            return hashlib.sha256(
                json.dumps([_id_of(row, roles), shared], default=_fingerprint).encode()
            ).digest()
        except BadInput:
            return None

    def read(self, row: Row, number: int) -> ParsedRow:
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
            cells.picture_in(cell, column, table.base, table.within, spelled)
            for column, cell in sources + places
            if not cells.is_blank(cell)
        ]
        is_known = editors and all(editors[index] for index in present)
        named = tuple(self._spelling(editors[index]) for index in present) if is_known else ()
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
            return ParsedRow(task)
        return ParsedRow(
            task,
            votes=self._votes.read(row, roles, places, editors),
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

    def _spelling(self, editor: str) -> str:
        """`Flux` and `flux` are one editor, under the spelling that came first."""
        return self._spellings.setdefault(normalize("NFKC", editor).casefold().rstrip("."), editor)

    def _editors(self, row: Row, roles: Roles, count: int) -> list[str]:
        columns = roles["candidates"]
        if given := [row.cells.get(name) for name in roles["editors"]]:
            names = [cells.text(cell, "editor") for cell in cells.for_each(given, count)]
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


def _as_words(cell: str) -> list[str]:
    return normalize("NFC", cell).replace("\\", "/").split()


def _fingerprint(cell: Any) -> str:
    """Arrays print alike when their edges are alike, so an image in memory goes by its content."""
    is_image = cells.kind(cell) == "image" and not isinstance(cell, os.PathLike)
    return Picture.of(cell).identity if is_image else str(cell)
