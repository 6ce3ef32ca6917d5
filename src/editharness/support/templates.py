"""Prompts, rendered from the template files that sit beside the code that fills them."""

import re
from functools import cache

import jinja2


@cache
def _environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def render(package: str, name: str, /, **values: object) -> str:
    """Fill `prompts/NAME.jinja` of `package`. The values are data: they are never read as a template."""
    text = _environment(package).get_template(f"{name}.jinja").render(values)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
