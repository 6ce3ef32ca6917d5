"""From a row's labels, of any kind, to each rater's scores."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from editharness.data import cells
from editharness.data.ballot import UNORDERED, Ballot, translated
from editharness.data.locating import Data
from editharness.data.names import parts, sides_of
from editharness.data.roles import LABEL_ROLES, Roles, Unclear, option
from editharness.data.tables import Row
from editharness.data.votes import Scores
from editharness.errors import BadInput


class LabelReader:
    def __init__(self, data: Data, roles_of: Callable[[Row], Roles]) -> None:
        self._data, self._roles_of = data, roles_of

    def read(
        self, row: Row, roles: Roles, places: Sequence[tuple[str, Any]], editors: Sequence[str]
    ) -> list[Scores]:
        """`places` has the column and cell of each candidate. Those that are blank get no score."""
        present = [index for index, (_, cell) in enumerate(places) if not cells.is_blank(cell)]
        votes = [_of_present(vote, present) for vote in self._by_place(row, roles, places, editors)]
        return [vote for vote in votes if any(score is not None for score in vote)]

    def _by_place(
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
            numbers = [
                self._number(cell)
                for cell in cells.for_each([row.cells.get(name) for name in columns], count)
            ]
            if len(numbers) != count:
                raise BadInput(f"there are {len(numbers)} scores for {count} candidates")
            return [[-n if n and roles["rank"] else n for n in numbers]]
        is_sorted = roles["chosen"] or (self._data.published and self._data.published.preferred_first)
        if is_sorted and not (roles["winner"] or roles["ranking"]):
            chosen = sum(column in roles["chosen"] for column, _ in places) or 1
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
        if letters := "".join(cells.text(row.cells.get(name), "letters") for name in roles["letters"]):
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
            roles = self._roles_of(row)
            for cell in (cells.answer(row.cells.get(name)) for role in LABEL_ROLES for name in roles[role]):
                labels = (translated(label, self._data.columns.meanings) for label in cells.several(cell, 1))
                found |= {str(label).strip().removesuffix(".0") for label in labels}
        return found


def _of_present(vote: Scores, present: Sequence[int]) -> Scores:
    if any(score is not None and index not in present for index, score in enumerate(vote)):
        raise BadInput("there is a score for a candidate that has no image")
    return [vote[index] for index in present]


def _file_names(cell: Any) -> list[str]:
    spelled = cell.strip().replace("\\", "/") if isinstance(cell, str) and len(cell) < 1000 else ""
    return [spelled, spelled.rpartition("/")[2]]
