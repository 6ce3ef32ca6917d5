"""One task from several rows: a row for each candidate, for each rater, or for both."""

import pickle
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, TypeAlias
from unicodedata import normalize

from editharness.data.images import Picture
from editharness.data.rows import ParsedRow
from editharness.data.tables import Row
from editharness.data.tasks import Demo, Task
from editharness.data.votes import combine
from editharness.errors import BadInput, EditHarnessError

Numbered: TypeAlias = tuple[int, Row]


class PerCandidate(list[Any]):
    """A column whose value differs between a task's rows. A candidate in several rows has a list."""

    def __init__(self, rows: Sequence[tuple[int, Any]]) -> None:
        self.rows = rows
        """Each row's first candidate, and its value."""
        values: dict[int, list[Any]] = {}
        for candidate, value in rows:
            values.setdefault(candidate, []).append(value)
        super().__init__(each if len(values) < len(rows) else each[0] for each in values.values())


def rows_by_task(rows: Iterable[Row], key: Callable[[Row], bytes | None]) -> Iterator[list[Numbered]]:
    """Rows that share a key, together, in the order of their first. Rows without one stay alone."""
    numbered = enumerate(rows, 1)
    for number, row in numbered:
        if key(row) is not None:
            yield from _sorted_on_disk(chain([(number, row)], numbered), key)
            return
        yield [(number, row)]


def merge(parsed_rows: Sequence[ParsedRow]) -> ParsedRow:
    """The task that the rows make up, with one vote for each rater, lined up with its candidates."""
    first = parsed_rows[0]
    if len(parsed_rows) == 1:
        return first
    places: dict[Hashable, int] = {}
    shown_in: list[tuple[Task, int]] = []
    votes: dict[Hashable, dict[int, float | None]] = {}
    times: Counter[Hashable] = Counter()
    rows: list[tuple[int, Mapping[str, Any]]] = []
    for parsed in parsed_rows:
        keys = _candidate_keys(parsed.task)
        for index, key in enumerate(keys):
            if places.setdefault(key, len(places)) == len(shown_in):
                shown_in.append((parsed.task, index))
        rows.append((places[keys[0]], parsed.task.columns))
        for vote in parsed.votes:
            # Without names, the n-th score that a candidate gets is taken to be the n-th rater's.
            turn = parsed.rater, frozenset(keys)
            times[turn] += 1
            is_anonymous = parsed.rater is None and not parsed.has_id
            if len(keys) == 1 and times[turn] > 1 and is_anonymous:
                raise BadInput(
                    f"{parsed.task.candidates[0].name} is scored again in {parsed.task.origin}: name the "
                    "column that tells the two apart, with --column rater=NAME or --column id=NAME"
                )
            mine = votes.setdefault((parsed.rater, times[turn]), {})
            mine.update(zip((places[key] for key in keys), vote, strict=True))
    editors = tuple(task.editors[index] for task, index in shown_in if task.editors)
    task = replace(
        first.task,
        candidates=tuple(task.candidates[index] for task, index in shown_in),
        editors=editors if len(editors) == len(shown_in) else (),
        columns=merged_columns(rows) if len(first.task.candidates) == 1 else first.task.columns,
    )
    return replace(
        first,
        task=task,
        votes=[[vote.get(place) for place in range(len(places))] for vote in votes.values()],
        reason=" ".join(dict.fromkeys(parsed.reason for parsed in parsed_rows if parsed.reason)),
    )


def repeat_key(parsed: ParsedRow) -> Hashable | None:
    """What rows share when they are several raters' votes on one task. None for a row that stands alone."""
    task = parsed.task
    by_rater = parsed.rater is not None
    if not (by_rater or parsed.is_verdict or (parsed.has_id and len(task.candidates) > 1)):
        return None
    id = task.id if parsed.has_id and not by_rater else None
    sources = tuple(map(_key, task.sources))
    return id, normalize("NFC", task.instruction), sources, frozenset(_candidate_keys(task))


def finish(parsed: ParsedRow) -> Task:
    """A demo, when anyone scored it."""
    if not parsed.votes:
        return parsed.task
    try:
        scores = tuple(combine(parsed.votes, verdicts=parsed.is_verdict))
    except (OverflowError, ValueError) as error:  # From sums that overflow, or of opposite infinities.
        raise BadInput("scores must be finite numbers") from error
    votes = tuple(map(tuple, parsed.votes)) if len(parsed.votes) > 1 else ()
    return Demo(**vars(parsed.task), scores=scores, reason=parsed.reason, votes=votes)


def _key(picture: Picture) -> str:
    return picture.name if picture.path else picture.digest


def _candidate_keys(task: Task) -> list[Hashable]:
    """The same image from two editors is two candidates, and so is an image that one row shows twice."""
    seen: dict[Hashable, int] = defaultdict(int)
    keys: list[Hashable] = []
    for index, picture in enumerate(task.candidates):
        key = _key(picture), task.editors[index : index + 1]
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def merged_columns(rows: Sequence[tuple[int, Mapping[str, Any]]]) -> dict[str, Any]:
    """The cells of long rows, each given with the place of its candidate."""
    merged = {}
    for name in dict.fromkeys(name for _, row in rows for name in row):
        values = [(candidate, row.get(name)) for candidate, row in rows]
        differ = any(not _is_same(value, values[0][1]) for _, value in values[1:])
        merged[name] = PerCandidate(values) if differ else values[0][1]
    return merged


def _is_same(value: Any, other: Any) -> bool:
    """Arrays answer `==` with an array, and NaN is not equal to itself."""
    return (value == other) is True or pickle.dumps(value) == pickle.dumps(other)


def _sorted_on_disk(rows: Iterable[Numbered], key: Callable[[Row], bytes | None]) -> Iterator[list[Numbered]]:
    """A task's rows may lie anywhere in the file, so they wait in a temporary database, not in memory.

    Pickling keeps each value's type. The database has no name, so only what this call wrote is loaded.
    """
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
            scratch.executescript(
                "CREATE TABLE rows (number INTEGER PRIMARY KEY, key BLOB, first INTEGER, row BLOB);"
                "CREATE INDEX by_key ON rows (key); CREATE INDEX by_first ON rows (first)"
            )
            scratch.executemany(
                "INSERT INTO rows VALUES (:number, :key, "
                "coalesce((SELECT first FROM rows WHERE key = :key LIMIT 1), :number), :row)",
                ({"number": number, "key": key(row), "row": pickle.dumps(row)} for number, row in rows),
            )
            stored = scratch.execute("SELECT first, number, row FROM rows ORDER BY first, number")
            for _, members in groupby(stored, key=lambda record: record[0]):
                yield [(number, pickle.loads(row)) for _, number, row in members]
    except sqlite3.Error as error:
        raise EditHarnessError(f"cannot sort the rows in the temporary folder (TMPDIR): {error}") from error
