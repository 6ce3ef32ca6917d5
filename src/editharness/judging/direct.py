"""`direct` mode: every criterion is a closed question about one candidate, and every routed tool runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from editharness.data import Edit
from editharness.errors import Failure
from editharness.judging.asking import Answers, Sheet, ask
from editharness.judging.base import BASE, CRITERIA, PRAISE, find_faults
from editharness.judging.judgement import Finding
from editharness.judging.observer import Observed, Observer
from editharness.judging.showing import present
from editharness.judging.tools import View, reply_findings, run_instrument
from editharness.library import Entry, Skill, Tool


@dataclass
class _Asked:
    """What the judge is asked about one view of a candidate."""

    sections: list[tuple[str, list[str]]] = field(default_factory=list)
    names: list[tuple[str, str]] = field(default_factory=list)
    """The entry and finding that each question stands for."""
    tools: list[Tool] = field(default_factory=list)

    def add(self, entry: str, rubric: str, questions: Mapping[str, str]) -> None:
        self.sections.append((rubric, list(questions.values())))
        self.names += [(entry, name) for name in questions]

    def findings(self, answers: Answers) -> list[Finding]:
        closed = zip(self.names, answers.chances, strict=True)
        typed = map(reply_findings, self.tools, answers.replies)
        return [*(Finding(entry=e, name=n, value=p) for (e, n), p in closed), *chain.from_iterable(typed)]


@dataclass
class _Look:
    """What one candidate is asked, and what was measured on it."""

    measured: list[Finding] = field(default_factory=list)
    sheets: list[tuple[Sheet, _Asked]] = field(default_factory=list)
    failure: Failure | None = None


def gather_direct(
    observer: Observer, edits: Sequence[tuple[Edit, Sequence[Entry]]], base: bool
) -> list[Observed | Failure]:
    """The findings of each edit under its entries. All their questions go to the judge together."""
    looks = [_prepare(observer, edit, entries, base) for edit, entries in edits]
    answers = iter(ask(observer, [sheet for look in looks for sheet, _ in look.sheets]))
    outcomes: list[Observed | Failure] = []
    for look in looks:
        found = []
        for _, asked in look.sheets:
            if isinstance(given := next(answers), Failure):
                look.failure = given
            else:
                found += asked.findings(given)
        outcomes.append(look.failure or Observed(found + look.measured))
    return outcomes


def _prepare(observer: Observer, edit: Edit, entries: Sequence[Entry], base: bool) -> _Look:
    look = _Look()
    views: dict[View, _Asked] = defaultdict(_Asked)
    try:
        if base:
            views[View()].add(BASE, "", {question: question for question in (*CRITERIA, PRAISE)})
            look.measured += find_faults(observer, edit)
        for entry in entries:
            if isinstance(entry, Skill):
                views[View()].add(entry.name, entry.rubric, {c: c for c in questions_of(entry)})
            elif entry.runs == "instrument":
                look.measured += run_instrument(observer, entry, edit)
            elif questions := closed_outputs(entry):
                views[View(**entry.parameters)].add(entry.name, entry.procedure, questions)
            # Words alone are evidence for no finding, and would be paid for in vain.
            elif not all(output.is_words for output in entry.outputs):
                views[View(**entry.parameters)].tools.append(entry)
        for view, asked in views.items():
            context = present(view.of(edit), edit.instruction)
            look.sheets.append((Sheet(context, asked.sections, tools=asked.tools), asked))
    except Failure as failure:
        return _Look(failure=failure)
    return look


def questions_of(skill: Skill) -> tuple[str, ...]:
    """A skill with no criteria, such as an imported one, is asked about as a whole."""
    return skill.criteria or ("Is the edited image good by this rubric?",)


def closed_outputs(tool: Tool) -> dict[str, str]:
    """A tool's questions by output, when all are yes or no. Probabilities then tell more than a reply."""
    if tool.runs == "inline":
        return {"passes": "By this procedure, is the edited image good?"}
    if all(output.type == "boolean" for output in tool.outputs):
        return {
            output.name: output.description or f"{output.name.replace('_', ' ')}?" for output in tool.outputs
        }
    return {}
