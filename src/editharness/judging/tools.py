"""Running tools: on an instrument, or as a second query to the judge with the real images."""

from functools import lru_cache
from typing import Any

from pydantic import Field, ValidationError, create_model

from editharness.data import Edit
from editharness.errors import BadInput, explain
from editharness.instruments import Instruments, Learner
from editharness.instruments.outside import OUTSIDE
from editharness.judging.judgement import Finding
from editharness.judging.models import Models
from editharness.library import Library, Output, Tool, View
from editharness.models import Part, Reply, Request
from editharness.support.templates import render

_LIST_ITEMS = 12
_LONGEST_TEXT = 600


def check_tools(library: Library, instruments: Instruments) -> None:
    """Refuse a library whose tools cannot run, before any task is scored."""
    causes = []
    for tool in library.tools:
        try:
            if not tool.instrument:
                View.model_validate(tool.parameters)
                continue
            instruments.check(tool.instrument, tool.parameters)
            if tool.instrument == OUTSIDE and library.mode != "direct":
                raise BadInput(f"an outside score is weighed in direct mode only, not {library.mode}")
            if tool.vector is not None and not isinstance(instruments[tool.instrument], Learner):
                raise BadInput(f"the instrument {tool.instrument} takes no vector")
        except ValidationError as error:
            causes.append(f"tools/{tool.name}/SKILL.md: wrong parameters: {explain(error)}")
        except BadInput as error:
            causes.append(f"tools/{tool.name}/SKILL.md: {error}")
    if causes:
        raise BadInput.listing(causes)


def run_instrument(models: Models, tool: Tool, edit: Edit) -> list[Finding]:
    assert tool.instrument
    readings = models.instruments.read(tool.instrument, tool.parameters, edit, tool.vector)
    return [Finding(entry=tool.name, name=n, value=r.value, evidence=r.evidence) for n, r in readings.items()]


def query(models: Models, tool: Tool, context: tuple[Part, ...], question: str = "") -> Request[Reply]:
    text = render(__package__, "query", tool=tool, question=question)
    schema = output_schema(tool.outputs, models.reply_tokens)
    return Request((*context, f"\n\n{text}"), schema, models.reply_tokens)


def reply_findings(tool: Tool, reply: Reply) -> list[Finding]:
    """A query's numbers and truth values. Its words are their evidence."""
    values = reply.model_dump(by_alias=True)
    evidence = "; ".join(
        f"{name}: {value}" for name, value in values.items() if isinstance(value, str | list)
    )
    return [
        Finding(entry=tool.name, name=name, value=float(value), evidence=evidence)
        for name, value in values.items()
        if isinstance(value, int | float)
    ]


def capped(reply_tokens: int, texts: int = 1, **options: Any) -> Any:
    """A text field short enough that `texts` of them, bound to the schema, end within the reply's cap."""
    characters = min(_LONGEST_TEXT, max(12, (reply_tokens - 40) * 2 // texts))
    return Field(json_schema_extra={"maxLength": characters}, **options)


@lru_cache(256)
def output_schema(outputs: tuple[Output, ...], reply_tokens: int) -> type[Reply]:
    texts = sum({"text": 1, "list": 3}.get(output.type, 0) for output in outputs) + len(outputs) // 2 or 1
    item = max(8, min(60, reply_tokens // texts // 2))
    listed: dict[str, Any] = {"maxItems": _LIST_ITEMS, "items": {"type": "string", "maxLength": item}}
    fields: dict[str, Any] = {}
    # Outputs go by alias, since users' names may be ones that pydantic reserves.
    for index, output in enumerate(outputs):
        fields[f"output_{index}"] = {
            "boolean": (bool, Field(alias=output.name)),
            "integer": (int, Field(alias=output.name, ge=-(10**6), le=10**6)),
            "number": (float, Field(alias=output.name)),
            "text": (str, capped(reply_tokens, texts, alias=output.name)),
            "list": (list[str], Field(alias=output.name, json_schema_extra=listed)),
        }[output.type]
    return create_model("Outputs", __base__=Reply, **fields)
