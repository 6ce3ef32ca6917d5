"""An instrument of your own. Name it in your package's pyproject.toml, and any library can use it:

[project.entry-points."editharness.instruments"]
border = "border_instrument:Border"
"""

from typing import ClassVar, Literal

import numpy as np

from editharness.data import Edit
from editharness.instruments import Instrument, Measure, Parameters, Reading


class BorderParameters(Parameters):
    colour: Literal["white", "black"] = "white"


class Border(Instrument[BorderParameters]):
    summary = "Measures how much of the image's border is plain white or plain black."
    parameters = BorderParameters
    measures: ClassVar = {"plain": Measure("share of the border that is plain", 0.5, 0.3, direction=1)}

    def measure(self, edit: Edit, parameters: BorderParameters) -> dict[str, Reading]:
        light = np.asarray(edit.candidate.pixels().convert("L"))
        border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
        plain = float(np.mean(border > 245 if parameters.colour == "white" else border < 10))
        return {"plain": Reading(plain, f"{plain:.0%} of the border is {parameters.colour}")}
