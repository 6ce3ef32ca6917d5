"""Closed questions, read from token probabilities or, from a judge without them, stated in one reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from pydantic import Field, create_model

from editharness.errors import Failure
from editharness.judging.observer import Observer
from editharness.models import YES_NO, Part, Question, Reply, Request
from editharness.templates import render

# No answer is certain, and log-odds must be finite. A stated 0 or 100 is a rounded figure.
_LEAST_PROBABILITY = 1e-12
_LEAST_STATED = 0.005


@dataclass(frozen=True)
class Sheet:
    """Questions about one thing. Each section is a rubric, which may be empty, and its questions."""

    context: tuple[Part, ...]
    sections: Sequence[tuple[str, Sequence[str]]]
    answers: tuple[str, str] = YES_NO

    def __len__(self) -> int:
        return sum(len(questions) for _, questions in self.sections)


def ask(observer: Observer, sheets: Sequence[Sheet]) -> list[list[float] | Failure]:
    """For each sheet, the probability of the first answer to each of its questions, in order."""
    asked = [sheet for sheet in sheets if len(sheet)]
    stated = asked and observer.judge.model.profile.reading == "stated"
    answers = iter(_ask_stated(observer, asked) if stated else _ask_each(observer, asked))
    return [next(answers) if len(sheet) else [] for sheet in sheets]


def _ask_each(observer: Observer, sheets: Sequence[Sheet]) -> list[list[float] | Failure]:
    questions = [
        Question(
            (*sheet.context, f"\n{rubric}\n" if rubric else ""),
            text + (" Answer yes or no." if sheet.answers == YES_NO else ""),
            sheet.answers,
        )
        for sheet in sheets
        for rubric, texts in sheet.sections
        for text in texts
    ]
    answers = iter(observer.judge.ask(questions))
    outcomes: list[list[float] | Failure] = []
    for sheet in sheets:
        given = list(islice(answers, len(sheet)))
        failure = next((answer for answer in given if isinstance(answer, Failure)), None)
        outcomes.append(failure or [_bounded(a[0], _LEAST_PROBABILITY) for a in given if isinstance(a, list)])
    return outcomes


def _ask_stated(observer: Observer, sheets: Sequence[Sheet]) -> list[list[float] | Failure]:
    requests = [
        Request(
            (*sheet.context, "\n" + render(__package__, "stated", sheet=sheet)),
            _stated_schema(len(sheet)),
            max(observer.reply_tokens, 12 * len(sheet)),
        )
        for sheet in sheets
    ]
    return [
        reply if isinstance(reply, Failure) else [_bounded(value / 100, _LEAST_STATED) for _, value in reply]
        for reply in observer.judge.generate(requests)
    ]


@cache
def _stated_schema(count: int) -> type[Reply]:
    fields: dict[str, Any] = {f"q{number}": (int, Field(ge=0, le=100)) for number in range(1, count + 1)}
    return create_model("Answers", __base__=Reply, **fields)


def _bounded(probability: float, least: float) -> float:
    return min(max(probability, least), 1 - least)
