"""`direct` mode: every criterion is a closed question about one candidate, and every routed tool runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice

from editharness.data import Edit
from editharness.errors import Failure
from editharness.instruments.pixels import closest_source
from editharness.judging.asking import Answers, Sheet, ask
from editharness.judging.criteria import Criterion
from editharness.judging.judgement import Finding
from editharness.judging.models import Models
from editharness.judging.showing import show_view
from editharness.judging.tools import reply_findings
from editharness.library import Tool, View


@dataclass(frozen=True)
class Look:
    """What the judge is asked about one candidate."""

    edit: Edit
    criteria: Sequence[Criterion]
    queries: Sequence[Tool]


@dataclass
class _Page:
    """The part of a look that is asked of one view, of the candidate or of the source."""

    criteria: list[Criterion] = field(default_factory=list)
    queries: list[Tool] = field(default_factory=list)


def take_looks(models: Models, looks: Sequence[Look]) -> list[list[Finding] | Failure]:
    """The findings of each look. All their questions go to the judge together."""
    pages = [_pages(look) for look in looks]
    sheets = [
        _sheet(look.edit, *key, page)
        for look, own in zip(looks, pages, strict=True)
        for key, page in own.items()
    ]
    answers = iter(ask(models, sheets))
    return [_findings(own, list(islice(answers, len(own)))) for own in pages]


def _pages(look: Look) -> dict[tuple[View, bool], _Page]:
    """By view, and by whether the source stands in the candidate's place."""
    pages: dict[tuple[View, bool], _Page] = defaultdict(_Page)
    for criterion in look.criteria:
        pages[criterion.view, False].criteria.append(criterion)
        if criterion.against_source:
            pages[criterion.view, True].criteria.append(criterion)
    for tool in look.queries:
        pages[View(**tool.parameters), False].queries.append(tool)
    return pages


def _sheet(edit: Edit, view: View, of_source: bool, page: _Page) -> Sheet:
    by_entry = groupby(page.criteria, lambda criterion: (criterion.entry, criterion.rubric))
    return Sheet(
        show_view(view, edit, closest_source(edit) if of_source else edit.candidate),
        [(rubric, [criterion.question for criterion in own]) for (_, rubric), own in by_entry],
        tools=page.queries,
        describes=any(criterion.describes for criterion in page.criteria),
    )


def _findings(
    pages: dict[tuple[View, bool], _Page], given: list[Answers | Failure]
) -> list[Finding] | Failure:
    answered: dict[tuple[View, bool], Answers] = {}
    for key, answers in zip(pages, given, strict=True):
        if isinstance(answers, Failure):
            return answers
        answered[key] = answers
    for_source = {
        criterion: chance
        for (view, of_source), answers in answered.items()
        if of_source
        for criterion, chance in zip(pages[view, True].criteria, answers.chances, strict=True)
    }
    findings = []
    for (view, of_source), answers in answered.items():
        if not of_source:
            page = pages[view, False]
            for criterion, chance in zip(page.criteria, answers.chances, strict=True):
                findings.append(criterion.finding(chance, for_source.get(criterion), answers.description))
            findings += chain.from_iterable(map(reply_findings, page.queries, answers.replies))
    return findings
