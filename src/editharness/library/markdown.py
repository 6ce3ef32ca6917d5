"""The little Markdown that entries are made of: sections, lists and one fenced block."""

import re
from collections.abc import Iterable

_HEADING = re.compile(r"#{1,6}[ \t]+(.*)")
_BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])[ \t]+")


def split_section(text: str, title: str) -> tuple[str, str]:
    """The text under the headings called `title`, in any letter case, and all the other text."""
    inside: list[str] = []
    outside: list[str] = []
    current, fenced = outside, False
    for line in text.splitlines():
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.fullmatch(line)):
            current = inside if heading[1].strip(" \t:#").casefold() == title.casefold() else outside
            if current is inside:
                continue
        current.append(line)
    return "\n".join(inside).strip(), "\n".join(outside).strip()


def list_items(text: str) -> list[str]:
    """The items of a list, each on one line. In text with no bullets, every line is an item."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not any(map(_BULLET.match, lines)):
        return [one_line(line) for line in lines]
    items: list[str] = []
    open_item = False
    for line in text.splitlines():
        if bullet := _BULLET.match(line):
            items.append(line[bullet.end() :])
        elif open_item:
            items[-1] += f" {line}"
        open_item = bool(bullet or (open_item and line.strip()))
    return [one_line(item) for item in items if item.strip()]


def unfenced(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("```"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def paragraph(text: str) -> str:
    """Someone's text as one paragraph that cannot open a section or a fence."""
    return one_line(text).lstrip("#` ")


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items if item.strip())


def document(lead: str, sections: dict[str, str]) -> str:
    """A lead paragraph, then the sections that are not empty."""
    return "\n\n".join([lead, *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]).strip()
