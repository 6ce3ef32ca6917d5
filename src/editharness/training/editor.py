"""What the trainer needs of an editor. `klein.py` is the example to follow for another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from PIL import Image

from editharness.training.config import Sampling
from editharness.training.prompts import Prompt


class Flow(Protocol):
    """An editor set to one prompt: a velocity field that carries noise, at time 1, to an edit, at time 0."""

    sources: list[Image.Image]
    """As the editor sees them, after scaling. The reward is shown these."""
    source_latents: torch.Tensor
    """The first source as a batch of one: where an editor that changes nothing ends up."""
    shape: tuple[int, ...]
    """Of one sample's latents."""
    times: torch.Tensor
    """One more than there are steps, falling from 1 to 0, on the editor's device."""

    def velocity(self, latents: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
        """For a batch of latents, with guidance applied. Both ways in fp32, and differentiable."""

    def decode(self, latents: torch.Tensor) -> list[Image.Image]: ...


class Editor(Protocol):
    network: Any
    """The diffusers model behind `velocity`. The trainer adds its LoRA layers to it."""
    lora_targets: Sequence[str]

    def flow(self, prompt: Prompt, sampling: Sampling) -> Flow: ...

    def save_adapter(self, folder: Path) -> None:
        """In the form that the editor's own pipeline loads."""

    def load_adapter(self, folder: Path) -> None: ...
