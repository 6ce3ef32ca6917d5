"""Reading an instruction's intent: by the judge when it is capable, and otherwise without it."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from editharness.errors import Failure
from editharness.judging.asking import Sheet, ask
from editharness.judging.intent import Effect, Intent
from editharness.judging.models import Models
from editharness.judging.small.reading import read_without_judge
from editharness.library.kinds import KINDS, Kind
from editharness.library.markdown import one_line
from editharness.models import Client, Reply, Request
from editharness.support.templates import render

_MOST_CHECKS = 5
_LONGEST_PHRASE, _LONGEST_CHECK = 200, 300
# Each pair differs only in its right answer, so a model that leans to yes, or to no, fails half.
QUIZ = {
    'After the edit "Replace the piano with a harp", should the picture show a harp?': True,
    'After the edit "Replace the piano with a harp", should the picture show a piano?': False,
    'After the edit "Put a kettle where the toaster is", should the picture show a kettle?': True,
    'After the edit "Put a kettle where the toaster is", should the picture show a toaster?': False,
    'Does "Remove the kite, but do not touch the tent" ask for the kite to be removed?': True,
    'Does "Remove the kite, but do not touch the tent" ask for the tent to be removed?': False,
}
_ONE_QUIZ_AT_A_TIME = threading.Lock()

_Chance = Annotated[int, Field(ge=0, le=100)]


class _Read(Reply):
    local: _Chance
    tone: _Chance
    restore: _Chance
    frame: _Chance
    redraw: _Chance
    none: _Chance
    effects: list[Effect]
    before: str
    after: str
    checklist: list[str]


def is_capable(models: Models, client: Client) -> bool:
    """Whether a model understands instructions. It is asked once, since its answers are cached."""
    with _ONE_QUIZ_AT_A_TIME:
        [answers] = ask(replace(models, judge=client), [Sheet((), [("", list(QUIZ))])])
    if isinstance(answers, Failure):
        raise answers
    return all((chance > 0.5) == right for chance, right in zip(answers.chances, QUIZ.values(), strict=True))


def read_intents(models: Models, instructions: Sequence[str], capable: bool) -> dict[str, Intent | Failure]:
    distinct = list(dict.fromkeys(instructions))
    if not capable:
        return {instruction: read_without_judge(models, instruction) for instruction in distinct}
    requests = [Request((render(__package__, "intent", instruction=each),), _Read, 2048) for each in distinct]
    return {
        instruction: type(reply)(f"reading the instruction failed: {reply}")
        if isinstance(reply, Failure)
        else _intent(reply)
        for instruction, reply in zip(distinct, models.judge.generate(requests), strict=True)
    }


def _intent(read: _Read) -> Intent:
    kinds: dict[Kind, float] = {kind: getattr(read, kind) / 100 for kind in KINDS}
    checks = dict.fromkeys(one_line(check)[:_LONGEST_CHECK] for check in read.checklist if check.strip())
    return Intent(
        kinds=kinds,
        before=one_line(read.before)[:_LONGEST_PHRASE].rstrip("."),
        after=one_line(read.after)[:_LONGEST_PHRASE].rstrip("."),
        effects=tuple(dict.fromkeys(read.effects)),
        checklist=tuple(checks)[:_MOST_CHECKS],
    )
