"""What the judge is shown when it is asked about a candidate."""

from typing import Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict

Region: TypeAlias = Literal[
    "whole", "changed", "main change", "centre", "left", "right", "top", "bottom",
    "top left", "top right", "bottom left", "bottom right",
]  # fmt: skip
REGIONS: tuple[str, ...] = get_args(Region)


class View(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    images: Literal["both", "edited", "alone"] = "both"
    """`edited` leaves out the sources, and `alone` the instruction too."""
    region: Region = "whole"
