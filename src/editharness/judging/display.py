"""A judgement in a notebook."""

from functools import cache
from importlib.resources import files

import jinja2

from editharness.judging.judgement import Judgement


def judgement_html(judgement: Judgement) -> str:
    """The candidates in rank order, each opening to its findings and reasoning.

    It has no script and only inline styles, which notebooks keep, and takes its colours from their theme.
    """
    places = {index: place + 1 for index, place in judgement.places.items()}
    unranked = [index for index in range(len(judgement.scores)) if index not in places]
    return _template().render(judgement=judgement, places=places, order=[*places, *unranked])


@cache
def _template() -> jinja2.Template:
    text = (files(__package__) / "display.html").read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)
