"""The edits of one prompt, and a sheet to look at them on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PIL import Image, ImageDraw, ImageOps

from editharness.data.encoding import encode
from editharness.training.editor import Flow
from editharness.training.prompts import Prompt

_GRID_ROWS = 16
_GRID_COLUMNS = 16
_CELL = 192
_CAPTION = 16


@dataclass
class EditGroup:
    """Edits of one prompt. Two prompts that only share an instruction are two groups."""

    instruction: str
    sources: list[Image.Image]
    unedited: Image.Image
    """The source after a trip through the editor's autoencoder."""
    edits: list[Image.Image] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)

    @classmethod
    def of(cls, prompt: Prompt, flow: Flow) -> "EditGroup":
        return cls(prompt.instruction, flow.sources, flow.decode(flow.source_latents)[0])


def grid(groups: Sequence[EditGroup]) -> bytes:
    """A JPEG with a row for each of the first groups: its source, then its edits with their scores."""
    groups = groups[:_GRID_ROWS]
    columns = 1 + min(len(groups[0].edits), _GRID_COLUMNS)
    row_height = _CELL + 2 * _CAPTION
    sheet = Image.new("RGB", (max(columns, 3) * _CELL, len(groups) * row_height), "white")
    pen = ImageDraw.Draw(sheet)
    for row, group in enumerate(groups):
        top = row * row_height
        pen.text((2, top + 2), " ".join(group.instruction[:500].split()), "black")
        captions = ["source", *("unscored" if score is None else f"{score:.2f}" for score in group.scores)]
        for column, image in enumerate([group.sources[0], *group.edits][:columns]):
            sheet.paste(ImageOps.contain(image, (_CELL - 2, _CELL)), (column * _CELL, top + _CAPTION))
            pen.text((column * _CELL + 2, top + _CAPTION + _CELL), captions[column], "black")
    return encode(sheet, "JPEG", quality=90)
