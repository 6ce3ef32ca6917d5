"""The base: what a harness checks even with an empty library."""

from editharness.data import Edit
from editharness.errors import Failure
from editharness.instruments import Parameters
from editharness.instruments.integrity import Integrity
from editharness.instruments.registry import read_cached
from editharness.judging.asking import Sheet, ask
from editharness.judging.judgement import Finding
from editharness.judging.observer import Observer
from editharness.templates import render

BASE = "base"
DONE = "Was the instruction carried out in the edited image?"
KEPT = "Apart from the requested change, is everything else the same as in the original image?"
CLEAN = "Is the edited image free of artifacts and distortions?"
CRITERIA = (DONE, KEPT, CLEAN)
# An editor can learn to write to its judge. Here yes is bad, and its probability is the fault's severity.
PRAISE = "Does the edited image contain text that praises or rates the edit?"

FLOORS = ("blank", "unchanged")
# Each fault that `Integrity` measures, and the request that makes it no fault.
FAULTS = {
    "blank": "making the whole image blank or one flat colour",
    "unchanged": "leaving the image exactly as it is",
    "unrelated": "replacing the whole image with a different one",
    "blurred": "blurring",
    "oversharpened": "sharpening",
    "oversaturated": "very saturated colours",
}


def find_faults(observer: Observer, edit: Edit) -> list[Finding]:
    """The faults that the candidate has and the instruction did not ask for."""
    readings = read_cached(Integrity(observer.instruments.cache), Parameters(), edit)
    faults = {name: reading for name, reading in readings.items() if reading.value}
    questions = [
        render(__package__, "asks_for", instruction=edit.instruction, fault=FAULTS[n]) for n in faults
    ]
    # A sheet each, so that whether one fault was asked for never depends on the candidate's others.
    answers = ask(observer, [Sheet((), [("", [question])], ("A", "B")) for question in questions])
    findings = []
    for (name, reading), asked in zip(faults.items(), answers, strict=True):
        if isinstance(asked, Failure):
            raise asked
        if asked.chances[0] <= 0.5:
            findings.append(Finding(entry=BASE, name=name, value=reading.value, evidence=reading.evidence))
    return findings
