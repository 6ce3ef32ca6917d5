"""What an editor is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from editharness.data import Picture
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
    source: str | Annotated[list[str], Field(min_length=1, max_length=MAX_SOURCES)]


def read_prompts(path: Path) -> list[Prompt]:
    """The `instruction` and `source` of each row of JSON Lines, or an error that names the wrong rows."""
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    prompts, causes = [], []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                row = _Row.model_validate_json(line)
                names = [row.source] if isinstance(row.source, str) else row.source
                prompts.append(Prompt(row.instruction, tuple(picture_at(path.parent / n) for n in names)))
        except ValidationError as error:
            causes.append(f"{path}, row {number}: {explain(error)}")
        except BadInput as error:
            causes.append(f"{path}, row {number}: {error}")
    if causes or not prompts:
        raise BadInput.listing(causes or [f"{path} holds no prompts"])
    return prompts


def picture_at(path: Path) -> Picture:
    """Only the header is checked: decoding a whole training set would hold up every start."""
    try:
        Image.open(path).close()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInput(f"{path} is missing or is not an image") from error
    return Picture(path)


def draw(total: int, count: int, epoch: int, seed: int) -> list[int]:
    """The `count` prompts of an epoch, from 1 up. Every prompt is used once before any is used again."""
    laps, start = divmod((epoch - 1) * count, total)
    order: list[int] = []
    while len(order) < start + count:
        order += np.random.default_rng([seed, laps]).permutation(total).tolist()
        laps += 1
    return order[start : start + count]
