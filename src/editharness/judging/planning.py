"""What is asked and measured for a task's candidates, given its intent and its routed entries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from editharness.judging import base
from editharness.judging.criteria import Criterion, criteria_of
from editharness.judging.intent import Intent
from editharness.judging.small.criteria import SEEN, simple_criteria
from editharness.library import Entry, Library, Tool
from editharness.library.kinds import PLACEHOLDER

# The rules read these, whatever their weight.
_ALWAYS_ASKED = {(base.BASE, name) for name in (base.DONE, base.KEPT, base.SHOWN, SEEN)}


@dataclass(frozen=True)
class Plan:
    intent: Intent | None
    entries: list[Entry]
    """Those that apply, with their placeholders filled."""
    criteria: list[Criterion]
    queries: list[Tool]
    measurements: list[Tool]


def needs_intent(library: Library) -> bool:
    return library.base or any(entry.kinds or PLACEHOLDER.search(entry.body) for entry in library.entries)


def make_plan(library: Library, routed: Sequence[Entry], intent: Intent | None, capable: bool) -> Plan:
    read = intent or Intent(kinds={})
    entries = [entry for entry in routed if not entry.kinds or read.asks_for(*entry.kinds)]
    filled = [_filled(entry, read) for entry in entries]
    criteria = []
    if library.base:
        criteria = base.common_criteria() + (base.further_criteria if capable else simple_criteria)(read)
    tools = []
    # In the other modes entries act through the verdict, and only the base is asked directly.
    if library.mode == "direct":
        for criterion in (each for entry in entries for each in criteria_of(entry)):
            if read.can_fill(criterion.question):
                question, rubric = read.fill(criterion.question), read.fill(criterion.rubric)
                criteria.append(replace(criterion, question=question, rubric=rubric))
        tools = [entry for entry in filled if isinstance(entry, Tool) and not criteria_of(entry)]
    return Plan(
        intent,
        filled,
        [criterion for criterion in criteria if _counts(library, criterion)],
        # Words alone are evidence for no finding, and would be paid for in vain.
        queries=[tool for tool in tools if not all(output.is_words for output in tool.outputs)],
        measurements=[tool for tool in tools if tool.instrument],
    )


def _counts(library: Library, criterion: Criterion) -> bool:
    """A question whose weight is 0 is not asked."""
    stated = library.weighing.weights.get(criterion.entry, {})
    is_checklist = (criterion.entry, criterion.name) == (base.BASE, base.CHECKLIST)
    names = (base.CHECKLIST, base.WORST_CHECK) if is_checklist else (criterion.name,)
    has_weight = any(name not in stated or stated[name].weight for name in names)
    return has_weight or (criterion.entry, criterion.name) in _ALWAYS_ASKED


def _filled(entry: Entry, intent: Intent) -> Entry:
    if not PLACEHOLDER.search(entry.body):
        return entry
    body = intent.fill(entry.body, in_json=isinstance(entry, Tool) and bool(entry.instrument))
    return type(entry)(**entry.model_dump() | {"body": body})
