"""Questions and queries: one by one, or, of a judge that states its answers, all in one reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, cast

from pydantic import Field, create_model

from editharness.errors import Failure
from editharness.judging.models import Models
from editharness.judging.tools import output_schema, query
from editharness.library import Tool
from editharness.models import Part, Question, Reply, Request
from editharness.support.templates import render

# No answer is certain, and log-odds must be finite. A stated 0 or 100 is a rounded figure.
_LEAST_PROBABILITY = 1e-12
_LEAST_STATED = 0.005


@dataclass(frozen=True)
class Sheet:
    """Questions about one thing. Each section is a rubric, which may be empty, and its questions."""

    context: tuple[Part, ...]
    sections: Sequence[tuple[str, Sequence[str]]]
    tools: Sequence[Tool] = ()
    """Query tools with typed outputs, to be run on the same images."""
    describes: bool = False
    """A judge that states its answers first describes what it sees."""

    @property
    def size(self) -> int:
        return sum(len(questions) for _, questions in self.sections)


@dataclass(frozen=True)
class Answers:
    chances: Sequence[float] = ()
    """For each question in order, the probability of yes."""
    replies: Sequence[Reply] = ()
    """One for each of its tools."""
    description: str = ""


def ask(models: Models, sheets: Sequence[Sheet]) -> list[Answers | Failure]:
    asked = [sheet for sheet in sheets if sheet.size or sheet.tools]
    stated = asked and models.judge.model.profile.reading == "stated"
    answers = iter(_ask_stated(models, asked) if stated else _ask_each(models, asked))
    return [next(answers) if sheet.size or sheet.tools else Answers() for sheet in sheets]


def _ask_each(models: Models, sheets: Sequence[Sheet]) -> list[Answers | Failure]:
    questions = [
        Question(
            (*sheet.context, f"\n{rubric}\n" if rubric else ""),
            f"{text} Answer yes or no.",
        )
        for sheet in sheets
        for rubric, texts in sheet.sections
        for text in texts
    ]
    queries = [query(models, tool, sheet.context) for sheet in sheets for tool in sheet.tools]
    answers, replies = iter(models.judge.ask(questions)), iter(models.judge.generate(queries))
    outcomes: list[Answers | Failure] = []
    for sheet in sheets:
        given, written = list(islice(answers, sheet.size)), list(islice(replies, len(sheet.tools)))
        failures = [answer for answer in given if isinstance(answer, Failure)] + [
            type(reply)(f"the tool {tool.name} failed: {reply}")
            for tool, reply in zip(sheet.tools, written, strict=True)
            if isinstance(reply, Failure)
        ]
        chances = [_bounded(answer[0], _LEAST_PROBABILITY) for answer in given if isinstance(answer, list)]
        outcomes.append(failures[0] if failures else Answers(chances, cast(list[Reply], written)))
    return outcomes


def _ask_stated(models: Models, sheets: Sequence[Sheet]) -> list[Answers | Failure]:
    """A sheet is one request, so that its images are paid for once."""
    room = models.reply_tokens
    requests = [
        Request(
            (
                *guides_first(render(__package__, "stated_guides", sheet=sheet)),
                *sheet.context,
                "\n" + render(__package__, "stated", sheet=sheet),
            ),
            _stated_schema(
                sheet.size, tuple(output_schema(tool.outputs, room) for tool in sheet.tools), sheet.describes
            ),
            max(room, 12 * sheet.size) + room * (len(sheet.tools) + sheet.describes),
        )
        for sheet in sheets
    ]
    return [
        reply if isinstance(reply, Failure) else _stated_answers(reply)
        for reply in models.judge.generate(requests)
    ]


def guides_first(guides: str) -> tuple[str, ...]:
    """Before the images, a library's text is in the prefix that a hosted judge caches for a whole group."""
    return (f"{guides}\n\n",) if guides else ()


def _stated_answers(reply: Reply) -> Answers:
    chances = [_bounded(value / 100, _LEAST_STATED) for _, value in reply if isinstance(value, int)]
    replies = [value for _, value in reply if isinstance(value, Reply)]
    return Answers(chances, replies, getattr(reply, "description", ""))


@lru_cache(256)
def _stated_schema(questions: int, tools: tuple[type[Reply], ...], describes: bool) -> type[Reply]:
    """The description and the tools come first, so that what they find can inform the answers."""
    fields: dict[str, Any] = {"description": (str, ...)} if describes else {}
    fields |= {
        f"tool{number}": (create_model(f"T{number}", __base__=schema), ...)
        for number, schema in enumerate(tools, 1)
    }
    fields |= {f"q{number}": (int, Field(ge=0, le=100)) for number in range(1, questions + 1)}
    return create_model("Answers", __base__=Reply, **fields)


def _bounded(probability: float, least: float) -> float:
    return min(max(probability, least), 1 - least)
