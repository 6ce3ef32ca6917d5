"""The schemas under which a small orchestrator plans and writes, and the entries that its drafts become."""

from abc import abstractmethod
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from editharness.evolution.proposals import free_name
from editharness.library import Entry, Output, Skill, Tool
from editharness.models import Reply

_LETTERS = "[A-Za-z0-9 ,'-]"


def _text(pattern: str) -> Any:
    return Field(json_schema_extra={"pattern": f"^{pattern}$"})


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _several(least: int, most: int) -> Any:
    return Field(min_length=1, json_schema_extra={"minItems": least, "maxItems": most})


# Patterns keep a small model to whole, short sentences. They are not checked afterwards.
Name = Annotated[str, _text("[a-z]{3,14}(-[a-z]{2,14}){1,2}")]
Sentence = Annotated[str, _text(rf"[A-Z]{_LETTERS}{{15,300}}\.")]
# Not "Is there any ...", which asks for a fault, when yes must be the good answer.
Question = Annotated[str, _text(rf"(Is|Are|Does|Do|Has|Have|Was) (the|all|each|it) {_LETTERS}{{8,120}}\?")]
Paragraph = Annotated[str, _text(rf"[A-Z]{_LETTERS}{{15,200}}\.( [A-Z]{_LETTERS}{{10,200}}\.){{0,1}}")]
Caption = Annotated[str, _text("[a-z]{1,14}( [a-z]{1,14}){1,6}")]


class Aims(Reply):
    diagnosis: Paragraph
    new_skill: Sentence
    new_tool: Sentence


class Draft(Reply):
    """The description comes first, so that the name follows from it."""

    description: Annotated[Sentence, Field(min_length=1, max_length=1024), AfterValidator(_not_blank)]
    name: Name

    @abstractmethod
    def entry(self) -> Entry: ...


class SkillDraft(Draft):
    rubric: Sentence
    criteria: Annotated[list[Question], _several(2, 3)]

    def entry(self) -> Entry:
        return Skill.compose(
            name=free_name(self.name, ()),
            description=self.description,
            rubric=self.rubric,
            criteria=self.criteria,
            always=True,
        )


class CloseLookDraft(Draft):
    """A query tool for `direct` mode: a close-up of the change, before and after.

    Its outputs are all yes or no, so it needs no generated text.
    """

    questions: Annotated[list[Question], _several(2, 3)]

    def entry(self) -> Entry:
        return Tool.compose(
            name=free_name(self.name, ()),
            description=self.description,
            runs="query",
            always=True,
            outputs=[
                Output(name=f"check_{number}", type="boolean", description=question, direction=1)
                for number, question in enumerate(dict.fromkeys(self.questions), 1)
            ],
            parameters={"images": "both", "region": "main change"},
        )


class PhrasesDraft(Reply):
    good: Annotated[list[Caption], _several(5, 6)]
    bad: Annotated[list[Caption], _several(5, 6)]
