"""The library as an immutable value."""

import hashlib
import json
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, field_validator

from editharness.library.entries import Entry, Skill, Tool

Mode: TypeAlias = Literal["direct", "reasoned", "joint", "pairwise"]
MAX_ENTRIES = 1000


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Weight(_Value):
    """How much one finding counts: `weight` for each `spread` that its value lies above `centre`."""

    weight: float
    centre: float | None = None
    spread: float | None = Field(None, gt=0)


class FittedWith(_Value):
    """The judge that weights belong to. It is only ever checked: it never chooses a model."""

    judge: str
    resolution: int | None
    reading: str

    def __str__(self) -> str:
        return f"{self.judge} ({self.resolution} pixels, answers read as {self.reading})"


class Weighing(_Value):
    """What was fitted on the demos."""

    fitted_with: FittedWith | None = None
    anchor: float = 0.0
    """The sum of weighted findings that scores 3."""
    scale: float = Field(2.0, gt=0)
    """How far the sum must rise from the anchor for a score of 3.9."""
    margin: float = Field(0.0001, ge=0)
    """Scores this close or closer tie."""
    weights: dict[str, dict[str, Weight]] = {}
    """By entry, then by finding."""
    rules: dict[str, bool] = {}
    """The base's rules that are switched off, or on, against their default."""


class Library(_Value):
    """Skills, tools and their weights, identified by a hash of their content."""

    entries: Annotated[tuple[Entry, ...], Field(max_length=MAX_ENTRIES)] = ()
    mode: Mode = "direct"
    base: bool = True
    """Whether the base's criteria and floors apply."""
    router: Literal["judge", "orchestrator"] = "judge"
    weighing: Weighing = Weighing()

    @field_validator("entries")
    @classmethod
    def _check_entries(cls, entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                raise ValueError(f"two entries are named {name}")
        tools = {entry.name for entry in entries if isinstance(entry, Tool)}
        for entry in entries:
            if isinstance(entry, Skill) and (missing := set(entry.requires) - tools):
                raise ValueError(
                    f"{entry.name} requires the tool {min(missing)}, which is not in the library"
                )
        return tuple(sorted(entries, key=lambda entry: entry.name))

    @cached_property
    def hash(self) -> str:
        content = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @property
    def skills(self) -> list[Skill]:
        return [entry for entry in self.entries if isinstance(entry, Skill)]

    @property
    def tools(self) -> list[Tool]:
        return [entry for entry in self.entries if isinstance(entry, Tool)]

    def get(self, name: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.name == name), None)

    def is_pinned(self, name: str) -> bool:
        """Itself, or as the tool of a pinned skill, which could not lose it without being rewritten."""
        needed = {tool for skill in self.skills if skill.pinned for tool in skill.requires}
        return name in needed or any(entry.pinned for entry in self.entries if entry.name == name)

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def with_entry(self, entry: Entry) -> Self:
        """With `entry` added, or in place of the one of its name."""
        return self.replace(entries=(*(old for old in self.entries if old.name != entry.name), entry))

    def without(self, name: str) -> Self:
        """With an entry gone, and with it its weights and any skill's need for it."""
        entries = [
            entry.model_copy(update={"requires": tuple(tool for tool in entry.requires if tool != name)})
            if isinstance(entry, Skill)
            else entry
            for entry in self.entries
            if entry.name != name
        ]
        weights = {entry: found for entry, found in self.weighing.weights.items() if entry != name}
        return self.replace(entries=entries, weighing=self.weighing.model_copy(update={"weights": weights}))
