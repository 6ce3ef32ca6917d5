"""What a judge or an orchestrator must be able to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from editharness.data import Picture
from editharness.errors import BadInput, EditHarnessError
from editharness.models.usage import Usage

T = TypeVar("T")
Part: TypeAlias = str | Picture
# Errors are returned, not raised, so that one of them never costs a batch its other answers.
Outcome: TypeAlias = T | EditHarnessError

Thinking: TypeAlias = Literal["off", "minimal", "low", "medium", "high"]

YES_NO = ("Yes", "No")


class Reply(BaseModel):
    """The base of every reply schema.

    Give a length cap or a pattern through `json_schema_extra`: it then steers a model that is bound
    by the schema, and does not fail one whose provider drops it.
    """

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, json_schema_extra={"additionalProperties": False}
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_truth_for_number(cls, given: object) -> object:
        """`true` would be read as 1, which on a scale of 0 to 100 means no."""
        for name, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(name) if isinstance(value, bool) else None
            if field and field.annotation in (int, float):
                raise ValueError(f"{name} must be a number")
        return given


R = TypeVar("R", bound=Reply, covariant=True)


@dataclass(frozen=True)
class Question:
    """One user turn, `context` then `text`, answered from the probabilities of the first token."""

    context: tuple[Part, ...]
    text: str
    answers: tuple[str, ...] = YES_NO


@dataclass(frozen=True)
class Request(Generic[R]):
    """One user turn, answered in JSON that follows `schema`, or in free text without one."""

    parts: tuple[Part, ...]
    schema: type[R] | None = None
    max_tokens: int = 1024
    seed: int | None = None
    """None asks for the likeliest reply. A number asks for a sample; another number, another sample."""


@dataclass(frozen=True)
class Profile:
    """Everything about a model that changes its answers. It is part of every cache key."""

    name: str
    """As the user names it: `local:HuggingFaceTB/SmolVLM-500M-Instruct`."""
    sees: bool
    reading: Literal["probabilities", "stated"]
    """`stated` when it has no log-probabilities or charges for every image: it is sent no `Question`."""
    binds_schemas: bool = True
    resolution: int | None = None
    revision: str = ""
    number_type: str = ""


class Model(Protocol):
    """Both calls are safe from several threads, and return one outcome for each item, in order."""

    usage: Usage

    @property
    def profile(self) -> Profile:
        """Known without loading weights, so that a warm cache needs no model."""

    @property
    def concurrency(self) -> int:
        """How many tasks are worth having in flight."""

    def ask(self, questions: Sequence[Question]) -> Sequence[Outcome[list[float]]]:
        """The probability of each of a question's answers. They add up to 1."""

    def generate(self, requests: Sequence[Request[Reply]]) -> Sequence[Outcome[str]]:
        """The text of each reply. One that is cut off, refused or empty is a `Failure`."""


def merged(parts: Sequence[Part]) -> list[Part]:
    """With each run of texts joined into one."""
    joined: list[Part] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(part)
    return joined


def spellings(answer: str) -> set[str]:
    """The tokens that all count as one answer."""
    return {space + word for word in (answer, answer.lower(), answer.upper()) for space in ("", " ")}


def split_resolution(name: str, default: int) -> tuple[str, int]:
    """`NAME@768` sets the longest side. Versions such as `@001` and `@20250101` stay in the name."""
    if not (sized := re.fullmatch(r"(.+)@([1-9]\d{0,4})", name)):
        return name, default
    if not 32 <= int(sized[2]) <= 4096:
        raise BadInput(f"the resolution in {name} must be from 32 to 4096")
    return sized[1], int(sized[2])
