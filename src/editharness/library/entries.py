"""Skills and tools. An entry's Markdown is the truth: its parts are read from it, never kept beside it."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from editharness.library import markdown
from editharness.library.kinds import Kind
from editharness.library.views import View

MAX_CRITERIA = 64
_OUTPUT = re.compile(
    r"`?(?P<name>[A-Za-z]\w*)`? ?\((?P<type>[^,)]+)(?:,(?P<better>[^)]*))?\):? ?(?P<text>.*)"
)
_YES_IS_BAD = re.compile(r" ?\(yes is bad\)(?:\.?$|(?=\?$))", re.IGNORECASE)
_BETTER = {"": 0, "higher is better": 1, "lower is better": -1, "true is better": 1, "false is better": -1}


def _check_name(name: str) -> str:
    if len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ValueError("use at most 64 lower-case letters, digits and single hyphens")
    if name in ("base", "verdict"):
        raise ValueError(f"{name!r} is reserved for the harness's own findings")
    return name


def _clean_description(text: str) -> str:
    # Readers of the Agent Skills format end the front matter at any three hyphens.
    return re.sub(r"-{3,}", "--", markdown.one_line(text))


def _plain_line_ends(text: str) -> str:
    # As they are read back from a file, so that an entry keeps its hash.
    return re.sub(r"\r\n?", "\n", text)


def slug(text: str) -> str:
    """The nearest valid entry name to some text; empty when it has no letters or digits."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:56].strip("-")


class _EntryBase(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    name: Annotated[str, AfterValidator(_check_name)]
    description: Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(_clean_description)]
    """What it is for. The router sees only this and the name."""
    body: Annotated[str, AfterValidator(_plain_line_ends)] = ""
    always: bool = False
    """It applies to every task, so it is not routed."""
    kinds: tuple[Kind, ...] = ()
    """The kinds of edit that it is limited to. Empty is all of them."""
    pinned: bool = False
    """Evolution never prunes or rewrites it."""


class Skill(_EntryBase):
    """A rubric. Each criterion is a yes/no question about one candidate, where yes is good.

    One that ends in `(yes is bad)` counts the other way.
    """

    kind: Literal["skill"] = "skill"
    requires: tuple[str, ...] = ()
    """Tools that run whenever this skill applies."""
    view: View = View()
    against_source: bool = False
    """Each finding is the answer for the candidate minus the answer for the source."""
    describes: bool = False
    """A judge that states its answers first describes what it sees."""

    @classmethod
    def compose(
        cls, *, rubric: str = "", criteria: Sequence[str] = (), examples: Sequence[str] = (), **fields: Any
    ) -> Self:
        sections = {"Criteria": markdown.bullets(criteria), "Examples": markdown.bullets(examples)}
        return cls(body=markdown.document(markdown.paragraph(rubric), sections), **fields)

    @cached_property
    def criteria(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(markdown.list_items(markdown.split_section(self.body, "Criteria")[0])))

    @cached_property
    def rubric(self) -> str:
        """All but the criteria: what the judge reads before each of them."""
        return markdown.split_section(self.body, "Criteria")[1]

    @cached_property
    def questions(self) -> dict[str, tuple[str, int]]:
        """By criterion: what is asked, and 1 when yes is good or else -1. With none, it is asked whole."""
        return {
            criterion: (_YES_IS_BAD.sub("", criterion), -1 if _YES_IS_BAD.search(criterion) else 1)
            for criterion in self.criteria or ("Is the edited image good by this rubric?",)
        }

    @model_validator(mode="after")
    def _check_criteria(self) -> Self:
        if len(self.criteria) > MAX_CRITERIA:
            raise ValueError(f"a skill takes at most {MAX_CRITERIA} criteria")
        return self


class Output(BaseModel):
    """One typed field of a tool's reply."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: Literal["boolean", "integer", "number", "text", "list"]
    description: str = ""
    direction: int = 0
    """1 when more (or true) is better, -1 when it is worse, and 0 when only the demos can tell."""

    @property
    def is_words(self) -> bool:
        """Words are a finding's evidence. Only the other outputs are findings."""
        return self.type in ("text", "list")

    def __str__(self) -> str:
        words = ("true", "false") if self.type == "boolean" else ("higher", "lower")
        better = f", {words[self.direction < 0]} is better" if self.direction else ""
        return f"`{self.name}` ({self.type}{better}): {self.description}".removesuffix(": ")

    @classmethod
    def parse(cls, item: str) -> "Output":
        match = _OUTPUT.fullmatch(item)
        better = (match["better"] or "").strip().lower() if match else None
        if not match or better not in _BETTER:
            raise ValueError(
                f"write the output {item!r} like: `intact` (boolean, true is better): what it means"
            )
        kind = match["type"].strip().lower()
        return cls.model_validate(
            {"name": match["name"], "type": kind, "description": match["text"], "direction": _BETTER[better]}
        )


class Tool(_EntryBase):
    """A procedure that the judge follows inline, that runs as a second query, or that an instrument runs."""

    kind: Literal["tool"] = "tool"
    runs: Literal["inline", "query", "instrument"] = "inline"
    instrument: str | None = None
    vector: tuple[float, ...] | None = Field(None, repr=False)
    """What the instrument learned from the demos."""

    @classmethod
    def compose(
        cls,
        *,
        purpose: str = "",
        when: str = "",
        inputs: Sequence[str] = (),
        outputs: Sequence[Output] = (),
        protocol: Sequence[str] = (),
        parameters: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Self:
        block = json.dumps(parameters, indent=2, ensure_ascii=False)
        sections = {
            "When to use": markdown.paragraph(when),
            "Inputs": markdown.bullets(inputs),
            "Outputs": markdown.bullets(map(str, outputs)),
            "Protocol": markdown.bullets(protocol),
            "Parameters": f"```json\n{block}\n```" if parameters else "",
        }
        return cls(body=markdown.document(markdown.paragraph(purpose), sections), **fields)

    @cached_property
    def usage(self) -> str:
        """What a judge that chooses its tools reads: all but the sections that the harness acts on."""
        if self.runs == "inline":
            return self.body
        return markdown.without_sections(self.body, "Outputs", "Parameters")

    @cached_property
    def procedure(self) -> str:
        """What is read to carry it out. A query has been chosen by then, and given its inputs."""
        if self.runs == "inline":
            return self.body
        return markdown.without_sections(self.usage, "When to use", "Inputs")

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """The schema of a query tool's reply. Other tools' outputs are prose, or the instrument's own."""
        section = markdown.split_section(self.body, "Outputs")[0] if self.runs == "query" else ""
        return tuple(map(Output.parse, markdown.list_items(section)))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """An instrument's parameters, or what a query is shown."""
        section = markdown.split_section(self.body, "Parameters")[0] if self.runs != "inline" else ""
        try:
            parameters = json.loads(markdown.unfenced(section).strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise ValueError(f"its Parameters section is not JSON: {error}") from error
        if not isinstance(parameters, dict):
            raise ValueError("its Parameters section must hold one JSON object")
        return parameters

    @model_validator(mode="after")
    def _check_procedure(self) -> Self:
        if (self.runs == "instrument") != (self.instrument is not None):
            raise ValueError("`runs: instrument` and `instrument: NAME` go together")
        if self.runs == "query" and not self.outputs:
            raise ValueError("a query tool needs an Outputs section")
        if len({output.name for output in self.outputs}) < len(self.outputs):
            raise ValueError("two outputs have the same name")
        _ = self.parameters  # Reading them checks them.
        return self


Entry: TypeAlias = Skill | Tool
