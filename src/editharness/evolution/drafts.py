"""The schemas under which the orchestrator plans and writes, and the entries that its drafts become."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from editharness.instruments import Instrument, Instruments
from editharness.library import Entry, Output, Skill, Tool
from editharness.models import Reply

NOTHING = "nothing"
_LETTERS = "[A-Za-z0-9 ,'-]"


def _text(pattern: str) -> Any:
    return Field(json_schema_extra={"pattern": f"^{pattern}$"})


def _several(least: int, most: int) -> Any:
    return Field(min_length=1, json_schema_extra={"minItems": least, "maxItems": most})


# Patterns keep a small model to whole, short sentences. They are not checked afterwards.
Name = Annotated[str, _text("[a-z]{3,14}(-[a-z]{2,14}){1,2}")]
Sentence = Annotated[str, _text(rf"[A-Z]{_LETTERS}{{15,300}}\.")]
# Not "Is there any ...", which asks for a fault, when yes must be the good answer.
Question = Annotated[str, _text(rf"(Is|Are|Does|Do|Has|Have|Was) (the|all|each|it) {_LETTERS}{{8,120}}\?")]
Paragraph = Annotated[str, _text(rf"[A-Z]{_LETTERS}{{15,200}}\.( [A-Z]{_LETTERS}{{10,200}}\.){{0,1}}")]


class Draft(Reply):
    """The description comes first, so that the name follows from it."""

    description: Sentence
    name: Name

    @abstractmethod
    def entry(self, name: str) -> Entry: ...


class SkillDraft(Draft):
    rubric: Sentence
    criteria: Annotated[list[Question], _several(2, 3)]

    def entry(self, name: str) -> Entry:
        return Skill.compose(
            name=name, description=self.description, rubric=self.rubric, criteria=self.criteria
        )


class ReasonedSkillDraft(Draft):
    """A judge that reasons can use examples, and can be told to call a tool."""

    rubric: Paragraph
    criteria: Annotated[list[Question], _several(2, 4)]
    example: Sentence
    required_tool: str

    def entry(self, name: str) -> Entry:
        return Skill.compose(
            name=name,
            description=self.description,
            rubric=self.rubric,
            criteria=self.criteria,
            examples=[self.example],
            requires=() if self.required_tool == NOTHING else (self.required_tool,),
        )


class CloseLookDraft(Draft):
    """A query tool for `direct` mode: a close-up of the change, before and after.

    Its outputs are all yes or no, so it needs no generated text.
    """

    questions: Annotated[list[Question], _several(2, 3)]

    def entry(self, name: str) -> Entry:
        return Tool.compose(
            name=name,
            description=self.description,
            runs="query",
            outputs=[
                Output(name=f"check_{number}", type="boolean", description=question, direction=1)
                for number, question in enumerate(dict.fromkeys(self.questions), 1)
            ],
            parameters={"images": "both", "region": "changed"},
        )


class OutputDraft(Reply):
    name: Annotated[str, _text("[a-z]{3,12}(_[a-z]{2,12}){0,2}")]
    type: Literal["text", "boolean", "integer"]
    description: Sentence


class ToolDraft(Draft):
    runs: Literal["query", "inline"]
    when: Sentence
    protocol: Annotated[list[Sentence], _several(1, 3)]
    outputs: Annotated[list[OutputDraft], _several(1, 2)]

    def entry(self, name: str) -> Entry:
        return Tool.compose(
            name=name,
            description=self.description,
            runs=self.runs,
            when=self.when,
            inputs=["The images that the judge names, whole or in part", "The instruction"],
            outputs=list({o.name: Output(**o.model_dump()) for o in self.outputs}.values()),
            protocol=self.protocol,
        )


def reasoned_skill_draft(tools: list[str]) -> type[Draft]:
    return create_model("Skill", __base__=ReasonedSkillDraft, required_tool=_one_of(tools))


def parameters_draft(instrument: Instrument[Any]) -> type[Reply]:
    """The instrument's parameters, all required."""
    fields: dict[str, Any] = {
        name: (field.rebuild_annotation(), Field(json_schema_extra=field.json_schema_extra))
        for name, field in instrument.parameters.model_fields.items()
    }
    return create_model("Parameters", __base__=Reply, **fields)


def instrument_tool(name: str, instruments: Instruments, instrument: str, parameters: dict[str, Any]) -> Tool:
    """In the instrument's own words, since a model's account of a measurement can mislead."""
    # An instrument costs less than routing it would, and is silent where it has nothing to say.
    return Tool.compose(
        name=name,
        description=instruments[instrument].summary,
        runs="instrument",
        instrument=instrument,
        always=True,
        outputs=[
            Output(name=n, type="number", description=m.meaning, direction=m.direction)
            for n, m in instruments[instrument].measures.items()
        ],
        parameters=parameters,
    )


def plan_schema(entries: list[str], aims: list[str]) -> type[Reply]:
    """A diagnosis, an aim for each kind of new entry, and which entries to rewrite and delete."""
    fields: dict[str, Any] = {"diagnosis": (Paragraph, ...)} | dict.fromkeys(aims, (Sentence, ...))
    if entries:
        fields |= {"rewrite": _one_of(entries), "delete": _one_of(entries)}
    return create_model("Plan", __base__=Reply, **fields)


def _one_of(names: list[str]) -> Any:
    choices: Any = Literal
    return choices[(NOTHING, *names)], ...
