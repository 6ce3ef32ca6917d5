"""What a label's image files held when a person saw them, so that a replaced image inherits no label."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from editharness.data import cells
from editharness.data.images import Picture
from editharness.data.tasks import Task
from editharness.errors import BadImage, BadInput, explain

STAMP_COLUMN = "editharness"


class StampedFile(BaseModel):
    path: str
    sha256: str


class Stamp(BaseModel):
    """A label of format 1 has none, and is taken on trust."""

    format: Literal[2] = 2
    files: list[StampedFile]


def replaced_images(task: Task, base: Path) -> list[Picture]:
    """The task's images that differ from its stamp. `base` is what the stamp's paths are relative to."""
    if STAMP_COLUMN not in task.columns:
        return []
    hashes: dict[Path | None, str] = {}
    # A task that was read from several rows has a stamp from each.
    for cell in cells.as_list(task.columns[STAMP_COLUMN]):
        if isinstance(cell, Mapping):
            try:
                hashes |= {base / file.path: file.sha256 for file in Stamp.model_validate(cell).files}
            except ValidationError as error:
                raise BadInput(f"{task.label}: {STAMP_COLUMN}.{explain(error)}") from error
    replaced = []
    for picture in task.sources + task.candidates:
        with suppress(BadImage):  # Whoever needs a missing image reports it.
            if picture.path in hashes and picture.digest != hashes[picture.path]:
                replaced.append(picture)
    return replaced


def check_stamp(task: Task, base: Path) -> list[str]:
    """A message for each image that was replaced."""
    return [
        f"{task.label}: the image {picture.name} was replaced after it was labelled. Label it again with "
        "`editharness label`, put the image back, or delete the row"
        for picture in replaced_images(task, base)
    ]
