"""The little Markdown that entries are made of: sections, lists and one fenced block."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_UNDERLINED = re.compile(r"^(\w.*)\n(?:={3,}|-{3,})[ \t]*$", re.MULTILINE)
_BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])[ \t]+")
_TITLES = ("criteria", "examples", "when to use", "inputs", "outputs", "protocol", "parameters")


def split_section(text: str, title: str) -> tuple[str, str]:
    """The text under the headings called `title`, in any letter case, and all the other text."""
    inside: list[str] = []
    outside: list[str] = []
    level, fenced = 0, False
    for line in _UNDERLINED.sub(r"## \1", text).splitlines():
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.fullmatch(line)):
            name = heading[2].strip(" \t:#*").casefold()
            if name == title.casefold():
                level = len(heading[1])
            elif len(heading[1]) <= level or name in _TITLES:
                level = 0
            # The section's own headings only group its items.
            line = "" if level else line
        (inside if level else outside).append(line)
    return "\n".join(inside).strip(), "\n".join(outside).strip()


def misspelt_titles(text: str) -> dict[str, str]:
    """Each heading that is nearly one that is acted on, with the one that it resembles."""
    names = [title.strip(" \t:#*") for _, title in _HEADING.findall(_UNDERLINED.sub(r"## \1", text))]
    nearest = {name: get_close_matches(name.casefold(), _TITLES, 1, 0.75) for name in names}
    return {
        name: near[0].capitalize() for name, near in nearest.items() if near and near[0] != name.casefold()
    }


def without_sections(text: str, *titles: str) -> str:
    for title in titles:
        text = split_section(text, title)[1]
    return text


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
