"""The base's question about the result, in the form that a small judge can answer."""

from editharness.judging.base import BASE
from editharness.judging.criteria import Criterion
from editharness.judging.intent import Intent
from editharness.library import View

SEEN, RISE = "result seen", "rise over source"


def simple_criteria(intent: Intent) -> list[Criterion]:
    """About one image, with no instruction to lead it. It cannot read a negation, so none is put to it."""
    if not (thing := intent.after or intent.before):
        return []
    question, alone = f"Does this image show {thing}?", View(images="alone")
    return [
        Criterion(BASE, name, question, view=alone, against_source=name == RISE, inverted=not intent.after)
        for name in (SEEN, RISE)
    ]
