"""Whether a close-up of the change looks like what was asked for, by SigLIP 2."""

from typing import ClassVar

from editharness.data import Edit
from editharness.instruments.embeddings import embed_image, embed_phrase
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.pixels import closest_source
from editharness.instruments.regions import box_of, cut


class ExpectedParameters(Parameters):
    phrase: str = "{after}"
    """What the close-up should show."""


class Expected(Instrument[ExpectedParameters]):
    summary = "Measures whether a close-up of the change looks like the expected result, and suits its place."
    parameters = ExpectedParameters
    measures: ClassVar = {
        "likeness": Measure("likeness of the close-up to the expected result", 10, 3, direction=1),
        "rise": Measure("rise of that likeness over the source's", 4, 4, direction=1),
        "continuity": Measure(
            "likeness of the close-up to the same part of the source", 0.8, 0.1, direction=1
        ),
    }

    def measure(self, edit: Edit, parameters: ExpectedParameters) -> dict[str, Reading]:
        box = box_of("main change", edit)
        before, after = (
            embed_image(cut(each, box), self.cache) for each in (closest_source(edit), edit.candidate)
        )
        readings = {
            "continuity": Reading(float(before @ after), f"likeness to the source {before @ after:.2f}")
        }
        if parameters.phrase not in ("", "{after}"):
            old, new = (
                100 * float(each @ embed_phrase(parameters.phrase, self.cache)) for each in (before, after)
            )
            evidence = f'likeness to "{parameters.phrase}" went from {old:.1f} to {new:.1f}'
            readings |= {"likeness": Reading(new, evidence), "rise": Reading(new - old, evidence)}
        return readings
