"""An entry's `SKILL.md`: YAML front matter, then its Markdown."""

import re
from difflib import get_close_matches
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict

from editharness.library import markdown
from editharness.library.entries import Entry, Skill, Tool
from editharness.library.kinds import PLACEHOLDER
from editharness.library.views import View

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_BRACED_WORD = re.compile(r"\{\{? ?\w+ ?\}\}?")
_KEYS = {
    "skill": ("kind", "applies", "kinds", "pinned", "requires", "images", "region", "against", "describe"),
    "tool": ("kind", "applies", "kinds", "pinned", "runs", "instrument"),
}
# For each key that has two values: the field that it sets, then its value for false and for true.
_SWITCHES = {
    "applies": ("always", "when routed", "always"),
    "pinned": ("pinned", "false", "true"),
    "against": ("against_source", "nothing", "source"),
    "describe": ("describes", "never", "first"),
}


class _FrontMatter(BaseModel):
    """The keys that the Agent Skills specification allows."""

    model_config = ConfigDict(extra="forbid", alias_generator=lambda name: name.replace("_", "-"))

    name: str
    description: str
    metadata: dict[str, str | list[str]] = {}
    license: str = ""
    compatibility: str = ""
    allowed_tools: str = ""


def entry_text(entry: Entry) -> str:
    metadata = {"kind": entry.kind, "applies": "when routed", "kinds": ", ".join(entry.kinds)}
    metadata |= {key: true for key, (field, _, true) in _SWITCHES.items() if getattr(entry, field, False)}
    if isinstance(entry, Tool):
        metadata |= {"runs": entry.runs, "instrument": entry.instrument or ""}
    else:
        metadata |= {"requires": ", ".join(entry.requires)} | entry.view.model_dump(exclude_defaults=True)
    front = {
        "name": entry.name,
        "description": entry.description,
        "metadata": {key: value for key, value in metadata.items() if value},
    }
    header = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=2000)
    return f"---\n{header}---\n\n{entry.body}\n"


def parse_entry(text: str, kind: str) -> tuple[Entry, list[str]]:
    header, body = split_front_matter(text)
    front = _FrontMatter.model_validate(header)
    metadata = {
        key: value if isinstance(value, str) else ", ".join(value) for key, value in front.metadata.items()
    }
    return make_entry(kind, front.name, front.description, metadata, body)


def make_entry(
    kind: str, name: str, description: str, metadata: dict[str, str], body: str
) -> tuple[Entry, list[str]]:
    """The entry, and whatever in it has no effect and looks like a slip."""
    given = {key.strip().lower(): value.strip().lower() for key, value in metadata.items()}
    slips = [_unknown("metadata key", key, _KEYS[kind]) for key in given if key not in _KEYS[kind]]
    given = {key: value for key, value in given.items() if key in _KEYS[kind] and value}
    fields: dict[str, Any] = {"name": name, "description": description, "body": body}
    fields |= {"kind": given.get("kind", kind), "kinds": _words(given.get("kinds", ""))}
    for key in given.keys() & _SWITCHES:
        field, false, true = _SWITCHES[key]
        if given[key] not in (false, true):
            raise ValueError(f"`{key}` is `{true}` or `{false}`, not {given[key]!r}")
        fields[field] = given[key] == true
    entry: Entry
    if kind == "skill":
        view = View.model_validate({key: given[key] for key in given.keys() & View.model_fields})
        entry = Skill(**fields, view=view, requires=_words(given.get("requires", "")))
    else:
        fields["runs"] = given.get("runs", "instrument" if "instrument" in given else "inline")
        entry = Tool(**fields, instrument=given.get("instrument"))
    for word in dict.fromkeys(_BRACED_WORD.findall(body)):
        if not PLACEHOLDER.fullmatch(word):
            slips.append(_unknown("placeholder", word, ("{before}", "{after}")))
    for heading, meant in markdown.misspelt_titles(entry.body).items():
        slips.append(f"the heading {heading!r} is not acted on; did you mean {meant!r}?")
    return entry, slips


def split_front_matter(text: str) -> tuple[Any, str]:
    """The YAML header, with every scalar as text, and the Markdown under it."""
    if not (match := _FRONT_MATTER.match(text)):
        raise ValueError("it must start with YAML front matter between two lines of ---")
    try:
        return yaml.load(match[1], Loader=yaml.BaseLoader), match[2]
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^,\s]+", text))


def _unknown(what: str, word: str, known: tuple[str, ...]) -> str:
    near = get_close_matches(word, known, 1)
    hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
    return f"unknown {what} {word}; {hint}"
