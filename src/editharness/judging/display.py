"""The page that shows a judgement in a notebook."""

from functools import cache
from importlib.resources import files
from typing import Protocol

import jinja2


class _Ranked(Protocol):
    @property
    def scores(self) -> list[float | None]: ...

    @property
    def places(self) -> dict[int, int]: ...


def judgement_html(judgement: _Ranked) -> str:
    """The candidates in rank order, each opening to its findings and reasoning."""
    places = {index: place + 1 for index, place in judgement.places.items()}
    unranked = [index for index in range(len(judgement.scores)) if index not in places]
    return _template().render(judgement=judgement, places=places, order=[*places, *unranked])


@cache
def _template() -> jinja2.Template:
    """It has no script and only inline styles, which notebooks keep. Its colours are their theme's."""
    text = (files(__package__) / "display.html").read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)
