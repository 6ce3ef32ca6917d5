"""From a row's labels, of any kind, to each rater's scores."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import Any, TypeAlias

from editharness.data import cells
from editharness.data.ballot import UNORDERED, Ballot, translated
from editharness.data.locating import Data
from editharness.data.names import parts, sides_of
from editharness.data.roles import LABEL_ROLES, Roles, Unclear, option
from editharness.data.tables import Row
from editharness.data.votes import Scores
from editharness.errors import BadInput

# The column and cell of each image in a row.
Places: TypeAlias = Sequence[tuple[str, Any]]


class LabelReader:
    """Reads the labels of one table."""

    def __init__(self, data: Data, roles_of: Callable[[Row], Roles]) -> None:
        self._data, self._roles_of = data, roles_of
        self._meanings = data.columns.meanings
        self._is_preferred_first = bool(data.published and data.published.preferred_first)

    def read(self, row: Row, roles: Roles, places: Places, editors: Sequence[str]) -> list[Scores]:
        """Each rater's scores. A place that is blank gets none."""
        present = [not cells.is_blank(cell) for _, cell in places]
        has_verdicts = roles["winner"] or roles["ranking"]
        votes: Sequence[Scores]
        if len(places) == 1 and not roles["rank"]:
            votes = [[rating] for rating in self._ratings(row, roles)]
        elif roles["scores"] or roles["rank"]:
            votes = [_of_present(self._numbers(row, roles, len(places)), present)]
        elif (roles["chosen"] or self._is_preferred_first) and not has_verdicts:
            chosen = sum(column in roles["chosen"] for column, _ in places) or 1
            votes = [_of_present([float(index < chosen) for index in range(len(places))], present)]
        else:
            ballot = self._ballot(row, roles, places, present, editors)
            verdicts = self._verdicts(row, roles, len(places))
            votes = [list(compress(ballot.scores(verdict), present)) for verdict in verdicts]
        return [vote for vote in votes if any(score is not None for score in vote)]

    def _ratings(self, row: Row, roles: Roles) -> list[float | None]:
        """Each rater's, of a lone candidate."""
        given = map(cells.answer, row.under(roles["scores"] + roles["winner"]))
        ratings = [rating for cell in given for rating in cells.as_list(cell)]
        if len(ratings) > 1 and roles["scores"] == ("scores",):
            raise BadInput(f"there are {len(ratings)} scores for 1 candidate")
        return [self._number(translated(rating, self._meanings)) for rating in ratings]

    def _numbers(self, row: Row, roles: Roles, count: int) -> Scores:
        """Each candidate's score, or its rank with the sign turned, so that higher is better."""
        columns = roles["scores"] or roles["rank"]
        if not row.ordered:
            raise BadInput(f"nothing says which editor each value of {columns[0]!r} is for: {UNORDERED}")
        numbers = list(map(self._number, cells.for_each(row.under(columns), count)))
        if len(numbers) != count:
            raise BadInput(f"there are {len(numbers)} scores for {count} candidates")
        return [-rank if rank else rank for rank in numbers] if roles["rank"] else numbers

    def _verdicts(self, row: Row, roles: Roles, count: int) -> list[Any]:
        """A list is one ranking in the column of rankings, and several raters' votes in that of winners."""
        given = list(map(cells.unpacked, row.under(roles["ranking"])))
        for cell in row.under(roles["winner"]):
            given += cells.as_list(cells.answer(cell))
        verdicts = [translated(label, self._meanings) for label in given if not cells.is_blank(label)]
        if len(verdicts) == count and all(cells.is_number(str(verdict)) for verdict in verdicts):
            self._check_are_not_counts(row, roles["winner"])
        return verdicts

    def _check_are_not_counts(self, row: Row, columns: Sequence[str]) -> None:
        """As many numbers as candidates could be each rater's choice, or each candidate's votes."""
        is_said = not columns or "winner" in self._data.columns.roles
        if not is_said and parts(columns[0])[0] not in ("rater", "annotator"):
            raise Unclear(
                f"{row.origin}: {columns[0]!r} could count a candidate's votes or give a rater's choice. "
                f"Add {option('scores', columns)} for counts, or {option('winner', columns)} for choices"
            )

    def _ballot(
        self, row: Row, roles: Roles, places: Places, present: Sequence[bool], editors: Sequence[str]
    ) -> Ballot:
        wide = len(roles["candidates"]) == len(places)
        sides = sides_of(roles["candidates"]) if wide else ()
        if letters := "".join(cells.text(cell, "letters") for cell in row.under(roles["letters"])):
            # `AvsC` says that the row shows two of a larger group's candidates, and which.
            pair = letters.casefold().replace(" ", "").replace("_", "")
            if len(places) != 2 or pair[1:-1] not in ("v", "vs"):
                raise BadInput(f"the comparison {cells.shown(letters)} is not written like AvsB")
            sides = pair[0], pair[-1]
        names = [
            [column if wide else "", *editors[index : index + 1], *_file_names(cell)]
            for index, (column, cell) in enumerate(places)
        ]
        first_number = partial(self._first_number, len(places), wide)
        return Ballot(present, sides, names, bool(letters), first_number, row.ordered)

    def _first_number(self, count: int, wide: bool) -> int | None:
        """Under `left` and `right`, a 0 might be an index, a "no" or a tie; only a list has indices."""
        has_zero, has_last = "0" in self._all_labels, str(count) in self._all_labels
        if has_last and not has_zero:
            return 1
        return 0 if has_zero and not has_last and not wide else None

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
            for cell in row.under(name for role in LABEL_ROLES for name in roles[role]):
                labels = (translated(label, self._meanings) for label in cells.as_list(cells.answer(cell)))
                found |= {str(label).strip().removesuffix(".0") for label in labels}
        return found


def _of_present(vote: Scores, present: Sequence[bool]) -> Scores:
    if any(score is not None and not there for score, there in zip(vote, present, strict=True)):
        raise BadInput("there is a score for a candidate that has no image")
    return list(compress(vote, present))


def _file_names(cell: Any) -> list[str]:
    spelled = cell.strip().replace("\\", "/") if isinstance(cell, str) and len(cell) < 1000 else ""
    return [spelled, spelled.rpartition("/")[2]]
