"""`direct` mode: every criterion is a closed question about one candidate, and every routed tool runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from editharness.data import Edit
from editharness.errors import Failure
from editharness.judging.asking import Sheet, ask
from editharness.judging.base import BASE, CRITERIA, PRAISE, find_faults
from editharness.judging.judgement import Finding
from editharness.judging.observer import Observed, Observer
from editharness.judging.showing import show
from editharness.judging.tools import View, query, reply_findings, run_instrument
from editharness.library import Entry, Skill, Tool
from editharness.models import Reply, Request
from editharness.templates import render


@dataclass
class _Look:
    """What one candidate is asked, and what was measured on it."""

    findings: list[Finding] = field(default_factory=list)
    sheets: list[tuple[Sheet, list[tuple[str, str]]]] = field(default_factory=list)
    """Each with the entry and finding that each of its questions stands for."""
    queries: list[tuple[Request[Reply], Tool]] = field(default_factory=list)
    failure: Failure | None = None


def gather_direct(
    observer: Observer, edits: Sequence[tuple[Edit, Sequence[Entry]]], base: bool
) -> list[Observed | Failure]:
    """The findings of each edit under its entries. All their questions go to the judge together."""
    looks = [_prepare(observer, edit, entries, base) for edit, entries in edits]
    answers = iter(ask(observer, [sheet for look in looks for sheet, _ in look.sheets]))
    replies = iter(observer.judge.generate([request for look in looks for request, _ in look.queries]))
    outcomes: list[Observed | Failure] = []
    for look in looks:
        found = []
        for _, names in look.sheets:
            if isinstance(chances := next(answers), Failure):
                look.failure = chances
            else:
                found += [Finding(entry=e, name=n, value=p) for (e, n), p in zip(names, chances, strict=True)]
        for _, tool in look.queries:
            if isinstance(reply := next(replies), Failure):
                look.failure = type(reply)(f"the tool {tool.name} failed: {reply}")
            else:
                found += reply_findings(tool, reply)
        outcomes.append(look.failure or Observed(found + look.findings))
    return outcomes


def _prepare(observer: Observer, edit: Edit, entries: Sequence[Entry], base: bool) -> _Look:
    look = _Look()
    # By view: the entry, its rubric, and its questions by the names of their findings.
    sections: dict[View, list[tuple[str, str, dict[str, str]]]] = {View(): []}
    try:
        if base:
            sections[View()].append((BASE, "", {question: question for question in (*CRITERIA, PRAISE)}))
            look.findings += find_faults(observer, edit)
        for entry in entries:
            if isinstance(entry, Skill):
                sections[View()].append((entry.name, entry.rubric, {c: c for c in questions_of(entry)}))
            elif entry.runs == "instrument":
                look.findings += run_instrument(observer, entry, edit)
            elif questions := closed_outputs(entry):
                sections.setdefault(View(**entry.parameters), []).append(
                    (entry.name, entry.procedure, questions)
                )
            else:
                images = View(**entry.parameters).of(edit)
                look.queries.append((query(observer, entry, images, edit.instruction), entry))
        for view, asked in sections.items():
            context = (
                *show(view.of(edit)),
                f"\n{render(__package__, 'instruction', instruction=edit.instruction)} ",
            )
            sheet = Sheet(context, [(rubric, list(questions.values())) for _, rubric, questions in asked])
            look.sheets.append(
                (sheet, [(entry, name) for entry, _, questions in asked for name in questions])
            )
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
        return {output.name: output.description or f"{output.name}?" for output in tool.outputs}
    return {}
