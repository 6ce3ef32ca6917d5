"""Questions whose answers are known, about as many images as real work shows, at their full size."""

from dataclasses import dataclass

from PIL import Image
from pydantic import Field

from editharness.data import Picture
from editharness.errors import Failure
from editharness.models.cache import Cache
from editharness.models.client import Client
from editharness.models.protocol import Model, Part, Question, Reply, Request

# Nearer than this to 0 or 1, a probability is a verdict.
_CERTAIN = 1e-6
_STATE_IT = ' Give the chance from 0 to 100 that it is, as JSON: {"chance": N}.'


class Chance(Reply):
    chance: int = Field(ge=0, le=100)


@dataclass(frozen=True)
class CaseResults:
    sees_first: bool
    """Whether it says yes more readily when the first image is red than when it is blue."""
    sees_last: bool
    graded: bool
    """Whether a question that has no answer gets a probability between 0 and 1."""


def try_cases(model: Model, images: int) -> CaseResults:
    """Raises the `Failure` of a case that gets no answer."""
    red, blue = _square(model, "red"), _square(model, "blue")
    others = [blue] * (images - 1)
    cases = [
        Question(_numbered(pictures), f"\nIs the {place} image red?")
        for place, with_red in (("first", [red, *others]), ("last", [*others, red]))
        for pictures in (with_red, [blue, *others])
    ]
    client = Client(model, Cache())
    if model.profile.reading == "stated":
        replies = client.generate([Request((*case.context, case.text + _STATE_IT), Chance) for case in cases])
        chances = [reply if isinstance(reply, Failure) else reply.chance / 100 for reply in replies]
    else:
        cases.append(Question(cases[-1].context, "\nWill a tossed coin land heads up?"))
        answers = client.ask([Question(case.context, case.text + " Answer yes or no.") for case in cases])
        chances = [answer if isinstance(answer, Failure) else answer[0] for answer in answers]
    yes = []
    for chance in chances:
        if isinstance(chance, Failure):
            raise chance
        yes.append(chance)
    graded = any(_CERTAIN < chance < 1 - _CERTAIN for chance in yes)
    return CaseResults(sees_first=yes[0] > yes[1], sees_last=yes[2] > yes[3], graded=graded)


def try_many_images(model: Model, images: int) -> None:
    """Raises `Failure` unless a prompt with so many images is taken whole."""
    pictures = [_square(model, "blue")] * images
    request = Request((*_numbered(pictures), "\nIs the last image red?" + _STATE_IT), Chance)
    if isinstance(reply := Client(model, Cache()).write([request])[0], Failure):
        raise reply


def _square(model: Model, colour: str) -> Picture:
    side = model.profile.resolution
    assert side
    return Picture(Image.new("RGB", (side, side), colour))


def _numbered(pictures: list[Picture]) -> tuple[Part, ...]:
    return tuple(
        part for number, picture in enumerate(pictures, 1) for part in (f"\nImage {number}:", picture)
    )
