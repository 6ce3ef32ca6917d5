"""Similarity to phrases, by SigLIP 2."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from editharness.data import Edit
from editharness.instruments.embeddings import embed_change, embed_image, embed_phrase
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading

_Phrases = Annotated[list[str], Field(max_length=64)]


class PhraseParameters(Parameters):
    good: _Phrases = Field(
        [], description="photo captions of a few words, for results where the request was done well"
    )
    bad: _Phrases = Field(
        [], description="photo captions of a few words, for results where it was done badly"
    )


class Phrases(Instrument[PhraseParameters]):
    summary = "Measures whether the edit looks more like a set of good captions or a set of bad ones."
    parameters = PhraseParameters
    measures: ClassVar = {
        "lean": Measure("lean towards the good phrases", 0, 1, direction=1),
        "instruction": Measure("similarity of the result to the instruction", 7, 3, direction=1),
    }

    def measure(self, edit: Edit, parameters: PhraseParameters) -> dict[str, Reading]:
        fit = 100 * float(
            embed_image(edit.candidate, self.cache) @ embed_phrase(edit.instruction, self.cache)
        )
        readings = {"instruction": Reading(fit, f"similarity to the instruction {fit:.1f}")}
        change = embed_change(edit, self.cache)
        pull = {
            p: 100 * float(change @ embed_phrase(p, self.cache)) for p in parameters.good + parameters.bad
        }
        if pull:
            # Each set is averaged: picking the phrase that does best on the demos overfits them.
            good, bad = (
                np.mean([pull[p] for p in side] or [0]) for side in (parameters.good, parameters.bad)
            )
            readings["lean"] = Reading(
                float(good - bad), f'it moved most towards "{max(pull, key=pull.__getitem__)}"'
            )
        return readings
