"""What an editor is asked to do."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from editharness.data import Picture, cells
from editharness.data.columns import Columns, listed
from editharness.data.decoding import FORMATS
from editharness.data.formats import open_file
from editharness.data.roles import Roles
from editharness.data.rows import image_places, instruction_of
from editharness.data.tables import Row
from editharness.data.tasks import MAX_INSTRUCTION_CHARACTERS, MAX_SOURCES
from editharness.errors import BadInput, explain

Instruction = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTION_CHARACTERS)
]


@dataclass(frozen=True)
class Prompt:
    """A task that has no candidates yet."""

    instruction: str
    sources: tuple[Picture, ...]


class _Row(BaseModel):
    instruction: Instruction
    source: Annotated[list[Any], Field(min_length=1, max_length=MAX_SOURCES)]


def read_prompts(path: Path) -> list[Prompt]:
    """The instruction and sources of each row of a file, or an error that names the wrong rows."""
    columns = Columns.of(["candidates=", "id=", "group=", "editors="])
    roles_of = cache(columns.assign)
    prompts, causes = [], []
    for row in open_file(path, columns.likeness).rows():
        try:
            roles = roles_of(tuple(row.cells), cells.contents(row.cells), False)
            prompts.append(_prompt(row, roles, path.parent))
        except ValidationError as error:
            causes.append(f"{row.origin}: {explain(error)}")
        except BadInput as error:
            causes.append(f"{row.origin}: {error}")
    if causes or not prompts:
        raise BadInput.listing(causes or [f"{path} holds no prompts"])
    return prompts


def _prompt(row: Row, roles: Roles, base: Path) -> Prompt:
    if row.fault:
        raise BadInput(row.fault)
    if missing := [role for role in _Row.model_fields if not roles[role]]:
        raise BadInput(f"no column is named {missing[0]} (found: {listed(row.cells)})")
    places = [place for place in image_places(row, roles["source"]) if not cells.is_blank(place[1])]
    given = _Row(instruction=instruction_of(row, roles), source=places)
    sources = (cells.picture_in(cell, column, base, None) for column, cell in places)
    return Prompt(given.instruction, tuple(map(checked, sources)))


def checked(picture: Picture) -> Picture:
    """Only the header is read: decoding a whole training set would hold up every start."""
    try:
        Image.open(picture.path or io.BytesIO(picture.encoded()), formats=FORMATS).close()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInput(f"{picture.name} is missing or is not an image") from error
    return picture


def draw(total: int, count: int, epoch: int, seed: int) -> list[int]:
    """The `count` prompts of an epoch, from 1 up. Every prompt is used once before any is used again."""
    laps, start = divmod((epoch - 1) * count, total)
    order: list[int] = []
    while len(order) < start + count:
        order += np.random.default_rng([seed, laps]).permutation(total).tolist()
        laps += 1
    return order[start : start + count]
