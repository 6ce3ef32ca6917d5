"""What can be varied in evolution. A preset is one value of these settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from editharness.errors import BadInput
from editharness.judging.models import REPLY_TOKENS
from editharness.library import Mode


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rounds: int = Field(4, ge=0, le=10_000)
    seed: int = Field(0, ge=0)

    mode: Mode | None = None
    """None keeps the mode of the library that the run starts from."""
    base: bool | None = None
    """None adds the base, unless the starting library was fitted without it."""
    router: Literal["judge", "orchestrator"] | None = None
    reply_tokens: int = Field(REPLY_TOKENS, ge=64)
    """The most that one reply of the judge may take."""

    split: Literal["rotating sources", "random rows", "first rows"] = "rotating sources"
    training_share: float = Field(0.7, gt=0, lt=1)

    instruments: bool = True
    """Whether instrument tools are proposed."""
    judge_entries: bool = True
    """Whether skills, and tools that the judge runs, are proposed."""
    proposer: Literal["reflective", "guided"] | None = None
    """None is `guided` for a small orchestrator in `direct` mode, and `reflective` otherwise."""
    resting_rounds: int = Field(3, ge=0)
    """For how many rounds the guided proposer is not asked, after one in which nothing of its was kept."""
    apply: Literal["together", "skills, then tools"] = "together"
    tool_rewrites: int = Field(0, ge=0)
    """When above 0, a new query tool is first tried for valid output, and rewritten this often at most."""

    gate: Literal["noise", "accuracy"] = "noise"
    """`noise` fits weights and tests a cross-validated loss. `accuracy` compares validation accuracy."""
    least_gain: float = Field(0.005, ge=0)
    """By what share of the loss of guessing the noise gate wants the loss to fall."""
    least_errors: float = Field(0.25, ge=0)
    """The same, in standard errors across sources."""
    entry_cost: float = Field(0.001, ge=0)
    """What an entry must gain to be worth running on every candidate."""
    tolerance: float | None = Field(None, ge=0)
    """How far below the best the accuracy gate lets a change fall. None demands a strict rise."""
    prune_every: int | None = Field(1, ge=1)
    probed_sources: int = Field(6, ge=0)
    """From how many sources probes are made, to be ranked below the preferred edit."""
    audited_tasks: int = Field(4, ge=0)
    """On how many tasks the final library is audited."""


_PAPER = Settings(
    rounds=77,
    mode="reasoned",
    base=False,
    router="orchestrator",
    split="random rows",
    instruments=False,
    proposer="reflective",
    gate="accuracy",
    prune_every=None,
    probed_sources=0,
    audited_tasks=0,
)
_RELEASED = {
    "rounds": 4,
    "mode": "pairwise",
    "split": "first rows",
    "training_share": 0.6,
    "apply": "skills, then tools",
    "tool_rewrites": 2,
    "tolerance": 0.075,
    "prune_every": 50,
}
PRESETS = {
    "paper": _PAPER,
    "arxiv": _PAPER.model_copy(update={"training_share": 0.6}),
    "released": _PAPER.model_copy(update=_RELEASED),
}


def preset(name: str | None) -> Settings:
    """The settings of that name, or the defaults."""
    if name is not None and name not in PRESETS:
        raise BadInput(f"unknown preset {name!r}: choose from {', '.join(PRESETS)}")
    return PRESETS[name] if name else Settings()
