"""The settings of a training run, as its TOML file gives them."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from editharness.data.tasks import MAX_CANDIDATES
from editharness.errors import BadInput
from editharness.support.files import reading

KLEIN_4B = "black-forest-labs/FLUX.2-klein-base-4B"


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser())


def _folder_or_hub_id(model: str, info: ValidationInfo) -> str:
    folder = _beside_the_file(Path(model), info)
    return str(folder.resolve()) if folder.is_dir() else model


_Location = Annotated[Path, AfterValidator(_beside_the_file)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class EditorSettings(_Section):
    model: Annotated[str, AfterValidator(_folder_or_hub_id)] = KLEIN_4B
    precision: Literal["bf16", "fp32"] | None = None
    """By default bf16 on a GPU, and fp32 elsewhere."""
    instruction_tokens: PositiveInt = 512


class RewardSettings(_Section):
    """The address of a server, or the parts of a harness in this process."""

    url: str | None = None
    library: _Location | None = None
    judge: str | None = None
    judge_url: tuple[str, ...] = ()
    orchestrator: str | None = None
    orchestrator_url: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if self.url and self.model_dump(exclude={"url"}, exclude_defaults=True):
            raise ValueError("a server has its own library and models, so give `url` alone")
        return self


class Sampling(_Section):
    """How an edit is made. The defaults are for looking at; training takes cheaper ones."""

    resolution: int = Field(1024, ge=64, le=1024)
    """Sources are scaled to the area of a square with this side, and keep their shape."""
    steps: int = Field(28, ge=2, le=1000)
    guidance: float = Field(4.0, ge=1)


class Exploration(Sampling):
    """How the edits of a group are made to differ."""

    resolution: int = Field(384, ge=64, le=1024)
    steps: int = Field(8, ge=2, le=1000)
    noise_level: PositiveFloat = 0.7
    noisy_steps: tuple[NonNegativeInt, ...] = (1, 2, 3)
    """The steps, counted from 0, that may be noisy. Only a noisy step has a likelihood to train on."""
    noisy_count: PositiveInt = 1
    """How many of them are drawn for each group."""
    shared_start: bool = True
    """A group starts from one noise, so that its rewards differ only through the steps that are trained."""

    @model_validator(mode="after")
    def _check_noisy_steps(self) -> Self:
        has_repeats = len(set(self.noisy_steps)) < len(self.noisy_steps)
        if has_repeats or len(self.noisy_steps) < self.noisy_count:
            raise ValueError(f"noisy_steps must list at least {self.noisy_count} steps, each once")
        if max(self.noisy_steps) >= self.steps:
            raise ValueError(f"noisy_steps count from 0, so the last is {self.steps - 1}")
        return self


class EvaluationSettings(Sampling):
    data: _Location | None = None
    """Held-out prompts, edited and scored before training and at every checkpoint."""


class Lora(_Section):
    rank: PositiveInt = 64
    alpha: PositiveInt = 128


class Grpo(_Section):
    prompts_per_epoch: PositiveInt = 48
    group_size: int = Field(16, ge=2, le=MAX_CANDIDATES)
    updates_per_epoch: PositiveInt = 2
    clip: PositiveFloat = 1e-4
    """Far below PPO's usual 0.2, because a log-probability is a mean over dimensions, not a sum."""
    kl: NonNegativeFloat = 0.0
    learning_rate: PositiveFloat = 3e-4
    weight_decay: NonNegativeFloat = 1e-4
    max_gradient_norm: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _check_updates(self) -> Self:
        if self.prompts_per_epoch % self.updates_per_epoch:
            raise ValueError("prompts_per_epoch must be a multiple of updates_per_epoch")
        return self


class Config(_Section):
    data: _Location
    out: _Location
    epochs: PositiveInt
    seed: NonNegativeInt = 0
    batch_size: PositiveInt = 4
    """Samples in one pass of the network. Gradients accumulate, so it sets memory and not the result."""
    gradient_checkpointing: bool = False
    checkpoint_every: PositiveInt = 10
    trackers: tuple[str, ...] = ()
    editor: EditorSettings = EditorSettings()
    reward: RewardSettings = RewardSettings()
    sampling: Exploration = Exploration()
    grpo: Grpo = Grpo()
    lora: Lora = Lora()
    evaluation: EvaluationSettings = EvaluationSettings()

    def recipe(self) -> dict[str, Any]:
        """What makes two runs the same run, by dotted name. The rest may change when one resumes."""
        recipe: dict[str, Any] = {"seed": self.seed}
        for section in ("editor", "sampling", "grpo", "lora"):
            values = getattr(self, section).model_dump(mode="json")
            recipe |= {f"{section}.{name}": value for name, value in values.items()}
        return recipe


def read_config(file: str | os.PathLike[str]) -> Config:
    """Paths in the file are relative to it."""
    path = Path(file)
    with reading(path):
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise BadInput(f"{path} is not TOML: {error}") from error
        return Config.model_validate(settings, context=path.parent)
