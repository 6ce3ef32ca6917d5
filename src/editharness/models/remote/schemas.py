"""A reply's JSON schema, in the subset that a provider accepts."""

import json
from functools import lru_cache
from typing import Any

from editharness.models.protocol import Reply

Schema = dict[str, Any]

_STRUCTURE = {"$defs", "type", "properties", "required", "additionalProperties", "items", "anyOf", "enum"}
_IDLE = {"title", "default", "discriminator"}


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
    node = {keyword: value for keyword, value in schema.items() if keyword not in _IDLE}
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
