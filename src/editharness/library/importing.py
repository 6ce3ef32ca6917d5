"""Libraries in the format of the RewardHarness authors' code, registry versions 1 and 2."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from editharness.errors import BadInput
from editharness.library import markdown
from editharness.library.entries import Entry, Output, Skill, Tool, slug
from editharness.library.entry_file import split_front_matter
from editharness.library.folder import read_text
from editharness.library.library import Library
from editharness.support.files import reading

# Their schemas use loose type words, such as `list[str]`. One that is not here becomes text.
_TYPES = {
    "boolean": ("bool", "boolean"),
    "integer": ("int", "integer"),
    "number": ("float", "number"),
    "list": ("list", "array", "dict", "object"),
}
_PLAIN_TYPE = re.compile(r"bool(ean)?|int(eger)?|float|number|str(ing)?|list(\[str\])?", re.IGNORECASE)


class _Listed(BaseModel):
    kind: Literal["skill", "tool"] = Field(validation_alias=AliasChoices("kind", "type"))
    description: str = ""
    path: str = ""


class _Header(BaseModel):
    description: str = ""
    system_prompt: str = ""
    input_schema: dict[str, Any] | str = ""
    output_schema: dict[str, Any] | str = ""


def import_library(source: str | os.PathLike[str]) -> Library:
    """From a folder, or its `registry.json`. As in their method, the judge's verdict is the score."""
    registry = Path(source) if Path(source).is_file() else Path(source, "registry.json")
    with reading(registry):
        listing = json.loads(read_text(registry))
        if isinstance(listing, dict) and "schema_version" in listing:
            if listing["schema_version"] != 2:
                raise ValueError(
                    f"its schema_version is {listing['schema_version']!r}, and only 1 and 2 are known"
                )
            listing = listing.get("entries")
        listed = TypeAdapter(dict[str, _Listed]).validate_python(listing)
        entries = [_read_entry(registry.parent, name, item) for name, item in listed.items()]
        return Library(entries=tuple(entries), mode="reasoned", base=False)


def _read_entry(root: Path, name: str, listed: _Listed) -> Entry:
    path = root / (listed.path.replace("\\", "/") or f"{listed.kind}s/{name}/SKILL.md")
    if not path.resolve().is_relative_to(root.resolve()):
        raise BadInput(f"{root / 'registry.json'}: the path of {name} leads outside the library")
    with reading(path):
        front, body = split_front_matter(read_text(path))
        header = _Header.model_validate(front)
        fields = {
            "name": slug(name),
            "description": (header.description or listed.description or name)[:1024],
        }
        if listed.kind == "skill":
            return Skill(**fields, body=body)
        # Their headings become plain text, since ours are acted on.
        body = re.sub(r"(?m)^#+[ \t]+(.*)", lambda heading: heading[1].rstrip(" \t:#") + ":", body.strip())
        # As in their method, the body is for the judge that calls the tool, the system prompt for the tool.
        lead, when = ("", body) if header.system_prompt else (body, "")
        outputs = [_output(field, word) for field, word in _fields(header.output_schema).items()]
        sections = {
            "When to use": when,
            "Inputs": markdown.bullets(_fields(header.input_schema)),
            "Outputs": markdown.bullets(map(str, outputs or [Output(name="answer", type="text")])),
            "Protocol": markdown.paragraph(header.system_prompt),
        }
        return Tool(**fields, runs="query", body=markdown.document(lead, sections))


def _fields(schema: dict[str, Any] | str) -> dict[str, Any]:
    if isinstance(schema, str):
        return {}
    return schema["properties"] if isinstance(schema.get("properties"), dict) else schema


def _output(field: str, word: Any) -> Output:
    if isinstance(word, dict):
        word = word.get("type", "dict")
    said = word if isinstance(word, str) else "list"
    head = re.split(r"\W", said.strip().lower())[0]
    kind = next((kind for kind, words in _TYPES.items() if head in words), "text")
    name = re.sub(r"\W+", "_", field)
    # A type such as `int (1-4)` says more than ours does.
    description = "" if _PLAIN_TYPE.fullmatch(said.strip()) else f"{name.replace('_', ' ')} ({said})"
    return Output.model_validate({"name": name, "type": kind, "description": description})
