"""A reply's JSON schema, in the subset that a provider accepts and as loosely as it follows it."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from editharness.models.protocol import Reply

Schema = dict[str, Any]

_STRUCTURE = {"$defs", "type", "properties", "required", "additionalProperties", "items", "anyOf", "enum"}
_DROPPED = {"title", "default", "discriminator"}


@lru_cache(maxsize=256)
def adapt(reply: type[Reply], bounds: frozenset[str] | None = None) -> Schema:
    """The schema with every field required and every object closed, as strict decoders want it.

    `bounds` names the keywords such as `minimum` that the provider enforces; None stands for all.
    The others move into the description, where the model can still read them.
    """
    return _adapt(reply.model_json_schema(), bounds)


def _adapt(schema: Schema, bounds: frozenset[str] | None) -> Schema:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    node = {keyword: value for keyword, value in schema.items() if keyword not in _DROPPED}
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")
    for keyword in node.keys() & {"$defs", "properties"}:
        node[keyword] = {name: _adapt(child, bounds) for name, child in node[keyword].items()}
    for keyword in node.keys() & {"anyOf", "prefixItems"}:
        node[keyword] = [_adapt(child, bounds) for child in node[keyword]]
    for keyword in node.keys() & {"items", "additionalProperties"}:
        if isinstance(node[keyword], dict):
            node[keyword] = _adapt(node[keyword], bounds)
    if "properties" in node:
        node |= {"required": list(node["properties"]), "additionalProperties": False}
    if bounds is not None and (unknown := node.keys() - _STRUCTURE - bounds - {"description"}):
        hints = json.dumps({keyword: node.pop(keyword) for keyword in sorted(unknown)})
        node["description"] = f"{node.get('description', '')} {hints}".strip()
    return node


def restore_case(text: str, reply: type[Reply]) -> str:
    """A reply with its enum values as the schema spells them. Claude may change their case."""
    if not (choices := _choices(reply)):
        return text

    def restored(field: str, value: object) -> object:
        if isinstance(value, list):
            return [restored(field, item) for item in value]
        if not isinstance(value, str) or value in choices.get(field, ()):
            return value
        return next((choice for choice in choices.get(field, ()) if choice.lower() == value.lower()), value)

    try:
        parsed = json.loads(text, object_hook=lambda given: {k: restored(k, v) for k, v in given.items()})
    except (ValueError, RecursionError):
        return text
    return json.dumps(parsed, ensure_ascii=False)


@lru_cache(maxsize=256)
def _choices(reply: type[Reply]) -> dict[str, list[str]]:
    """The words that each field may hold, by the field's name at any depth."""
    schema = adapt(reply)
    definitions = schema.get("$defs", {})

    def words(node: Schema) -> Iterator[str]:
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        yield from (value for value in node.get("enum", ()) if isinstance(value, str))
        for child in [*node.get("anyOf", ()), node.get("items")]:
            if isinstance(child, dict):
                yield from words(child)

    choices: dict[str, list[str]] = {}
    for owner in (schema, *definitions.values()):
        for field, node in owner.get("properties", {}).items():
            if found := list(words(node)):
                choices.setdefault(field, []).extend(found)
    return choices
