"""Pages that carry their own style and script, and may load nothing from anywhere else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup, escape


def render_page(name: str, /, **values: object) -> str:
    """Fill `templates/NAME.html`. Every value is escaped, and only the page's own script may run."""
    page = _environment().get_template(f"{name}.html").render(values)
    return f"{page}\n<!-- sha256 {hashlib.sha256(page.encode()).hexdigest()} -->\n"


def is_own_page(path: Path, title: str) -> bool:
    """Whether we wrote this file under this title, and nobody has changed it. Early pages had no hash."""
    content = path.read_bytes()
    if f"<title>{escape(title)} · editharness</title>".encode() not in content[:4096]:
        return False
    page, mark, end = content.rpartition(b"\n<!-- sha256 ")
    return not mark or end.decode(errors="replace") == f"{hashlib.sha256(page).hexdigest()} -->\n"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _static(*names: str) -> Markup:
    return Markup("\n".join((files(__package__) / "static" / name).read_text("utf-8") for name in names))


def _script_hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = _static
    environment.filters |= {"counted": counted, "duration": _duration, "script_hash": _script_hash}
    return environment
