"""The rows that `score --data` wrote, read back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import FiniteFloat, ValidationError, model_validator

from editharness.data import Picture, cells
from editharness.data.columns import Columns
from editharness.data.formats import open_file
from editharness.data.tables import Row
from editharness.data.writers import WRITTEN_SUFFIXES
from editharness.errors import BadInput, explain
from editharness.evaluation.aspects import stored_aspects
from editharness.evaluation.parquet_layout import with_rows_folded
from editharness.judging import Finding, Judgement
from editharness.judging.base import BASE

# A finding is a fault of its edit when it takes at least this many points from the score.
FAULT_POINTS = 0.1
_TEXT_FIELDS = ("id", "error", "library")


class _CheckedJudgement(Judgement):
    scores: list[FiniteFloat | None]

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        count = len(self.scores)
        if {len(self.findings), len(self.reasoning)} - {0, count}:
            raise ValueError(f"its findings and reasoning must have one list for each of its {count} scores")
        if not all(0 <= index < count for tier in self.ranking for index in tier):
            raise ValueError("its ranking names a candidate that has no score")
        return self


@dataclass(frozen=True)
class Scored:
    """A judgement with its task. A row that `score` could not read has no images."""

    judgement: Judgement
    instruction: str
    cells: Mapping[str, Any]
    """The whole row."""
    sources: tuple[Picture, ...] = ()
    candidates: tuple[Picture, ...] = ()
    editors: tuple[str, ...] = ()
    wanted: tuple[float, ...] = ()
    """People's scores, when the data had them."""

    def faults(self, candidate: int) -> dict[str, float]:
        """The points that each of a candidate's faults cost it, by name."""
        findings = self.judgement.findings[candidate] if self.judgement.findings else []
        return {full_name(f): -f.effect for f in findings if f.effect <= -FAULT_POINTS}


def full_name(finding: Finding) -> str:
    return finding.name if finding.entry == BASE else f"{finding.entry}: {finding.name}"


def read_scores(path: Path) -> Iterator[Scored]:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        endings = ", ".join(WRITTEN_SUFFIXES)
        raise BadInput(f"{path} is no file of scores: its name must end in one of {endings}")
    row = None
    for row in open_file(path, Columns().likeness).rows():
        try:
            yield _scored(replace(row, cells=with_rows_folded(row.cells)), path.parent)
        except ValidationError as error:
            raise BadInput(
                f"{row.origin}: {explain(error)}. Give a file that `editharness score --data` wrote, "
                "without --pairs"
            ) from error
        except BadInput as error:
            raise BadInput(f"{row.origin}: {error}") from error
    if row is None:
        raise BadInput(f"{path} holds no scores")


def _scored(row: Row, base: Path) -> Scored:
    if row.fault:
        raise BadInput(row.fault)
    # A CSV file spells its lists as text, and has a blank where there is no value.
    fields = {
        name: cell if name in _TEXT_FIELDS else cells.unpacked(cell)
        for name, cell in row.cells.items()
        if name in Judgement.model_fields and cell != ""
    }
    judgement = _CheckedJudgement.model_validate({"id": ""} | fields | {"aspects": []})
    instruction, count = str(row.cells.get("instruction") or ""), len(judgement.scores)
    judgement = judgement.model_copy(update={"aspects": stored_aspects(fields.get("aspects"), count)})
    if not count:
        return Scored(judgement, instruction, row.cells)
    sources, candidates = (cells.pictures_in(row.cells, name, base) for name in ("source", "candidates"))
    if not sources or len(candidates) != count:
        raise BadInput(f"it has {len(sources)} sources and {len(candidates)} candidates for {count} scores")
    editors = _per_candidate(row.cells.get("editors"), count, str)
    wanted = _per_candidate(row.cells.get("input_scores"), count, (int, float))
    return Scored(judgement, instruction, row.cells, sources, candidates, editors, wanted)


def _per_candidate(cell: Any, count: int, kind: type | tuple[type, ...]) -> tuple[Any, ...]:
    """A column's value for each candidate, or nothing: it is the user's column, and may hold anything."""
    cell = cells.unpacked(cell)
    fits = isinstance(cell, list) and len(cell) == count and all(isinstance(value, kind) for value in cell)
    return tuple(cell) if fits else ()
