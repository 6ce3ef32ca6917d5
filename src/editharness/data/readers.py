"""Tasks and demos from JSON Lines."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from editharness.data.tasks import Demo, Task
from editharness.errors import BadInput, explain


@dataclass(frozen=True)
class BadRow:
    """A row that is not a task. `cause` names the file and the row."""

    id: str
    cause: str


class _Row(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    instruction: str
    source: str | list[str]
    candidates: list[str]
    scores: list[float] | None = None
    id: str | None = None
    group: str | None = None
    reason: str = ""


def stream_tasks(data: str | os.PathLike[str], columns: list[str] | None = None) -> Iterator[Task | BadRow]:
    """Each row in order: a `Demo` when it has scores, and a `BadRow` when it is wrong."""
    path = Path(data)
    try:
        file = path.open(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    with file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield _parse(line, path, number)


def read_tasks(data: str | os.PathLike[str], columns: list[str] | None = None) -> list[Task]:
    """Every task of a file, or an error that names the wrong rows."""
    rows = list(stream_tasks(data))
    if causes := [row.cause for row in rows if isinstance(row, BadRow)]:
        raise BadInput.listing(causes)
    if not rows:
        raise BadInput(f"{data} holds no tasks")
    return [row for row in rows if isinstance(row, Task)]


def read_demos(data: str | os.PathLike[str], columns: list[str] | None = None) -> list[Demo]:
    """Every demo of a file, or an error that names the wrong rows and those without scores."""
    tasks = read_tasks(data)
    if causes := [f"{task.label}: it has no scores" for task in tasks if not isinstance(task, Demo)]:
        raise BadInput.listing(causes)
    return [task for task in tasks if isinstance(task, Demo)]


def _parse(line: str, path: Path, number: int) -> Task | BadRow:
    origin = f"{path}, row {number}"
    try:
        row = _Row.model_validate_json(line)
        sources = [row.source] if isinstance(row.source, str) else row.source
        images = [path.parent / name for name in sources], [path.parent / name for name in row.candidates]
        fields = {
            "id": row.id or str(number),
            "group": row.group,
            "origin": origin,
            "columns": row.model_extra,
        }
        if row.scores is None:
            return Task.of(row.instruction, *images, **fields)
        return Demo.of(row.instruction, *images, scores=tuple(row.scores), reason=row.reason, **fields)
    except ValidationError as error:
        return BadRow(str(number), f"{origin}: {explain(error)}")
    except BadInput as error:
        return BadRow(str(number), f"{origin}: {error}")
