"""The page that shows a judgement in a notebook."""

from functools import cache
from importlib.resources import files

import jinja2


@cache
def notebook_template() -> jinja2.Template:
    """It has no script and only inline styles, which notebooks keep. Its colours are their theme's."""
    text = (files(__package__) / "display.html").read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)
