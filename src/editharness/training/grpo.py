"""The mathematics of Flow-GRPO (Liu et al., arXiv 2505.05470), in the order that an epoch uses it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from editharness.training.editor import Flow

MAX_ADVANTAGE = 5.0


@dataclass(frozen=True)
class Gaussian:
    """Where one step may take each sample of a batch. Densities are averaged over a sample's dimensions."""

    mean: Tensor
    std: Tensor

    def log_prob(self, x: Tensor) -> Tensor:
        distance = (((x - self.mean) / self.std) ** 2).flatten(1).mean(1)
        return -distance / 2 - self.std.log() - math.log(2 * math.pi) / 2

    def kl(self, other: "Gaussian") -> Tensor:
        """To a step of the same spread, which is all that two models' steps can be."""
        return (((self.mean - other.mean) / self.std) ** 2).flatten(1).mean(1) / 2


def policy(flow: Flow, x: Tensor, step: int, noise_level: float) -> Gaussian:
    """An Euler-Maruyama step of the SDE with the flow's marginals. Without noise it is the flow's own."""
    t, t_next = flow.times[step], flow.times[step + 1]
    dt = t_next - t
    v = flow.velocity(x, t)
    # The noise would be infinite at t = 1, so the first step borrows the next one's denominator.
    sigma = noise_level * torch.sqrt(t / (1 - (t_next if step == 0 else t)))
    drift = v + sigma**2 / (2 * t) * (x + (1 - t) * v)
    return Gaussian(mean=x + drift * dt, std=sigma * torch.sqrt(-dt))


@dataclass(frozen=True)
class Transition:
    """A noisy step that a batch took, and how likely it was then."""

    step: int
    before: Tensor
    after: Tensor
    log_prob: Tensor


def noise(flow: Flow, generators: Sequence[torch.Generator]) -> Tensor:
    """A generator for each sample, on the CPU, so that no device, batch size or process count changes it."""
    draws = [torch.randn(flow.shape, generator=generator) for generator in generators]
    return torch.stack(draws).to(flow.times.device)


@torch.no_grad()
def sample(
    flow: Flow,
    x: Tensor,
    generators: Sequence[torch.Generator] = (),
    noisy_steps: Collection[int] = (),
    noise_level: float = 0.0,
) -> tuple[list[Image.Image], list[Transition]]:
    """Carry a batch of noise to edits."""
    transitions = []
    for step in range(len(flow.times) - 1):
        if step in noisy_steps:
            gaussian = policy(flow, x, step, noise_level)
            after = gaussian.mean + gaussian.std * noise(flow, generators)
            transitions.append(Transition(step, x, after, gaussian.log_prob(after)))
            x = after
        else:
            x = policy(flow, x, step, noise_level=0.0).mean
    return flow.decode(x), transitions


def edit(flow: Flow, seed: int) -> Image.Image:
    """One edit with no noisy step: what the editor's own sampler makes."""
    images, _ = sample(flow, noise(flow, [torch.Generator().manual_seed(seed)]))
    return images[0]


def advantages(scores: Sequence[float | None]) -> Tensor:
    """Each score against those of its group. An unscored sample is no part of the group, and gets 0."""
    # In fp32, the rounding of a mean of equal rewards would pass for a difference between them.
    rewards = torch.tensor([math.nan if score is None else score for score in scores], dtype=torch.float64)
    centred = rewards - rewards.nanmean()
    standard = centred / (centred.square().nanmean().sqrt() + 1e-4)
    return standard.nan_to_num(0.0).round(decimals=9).clamp(-MAX_ADVANTAGE, MAX_ADVANTAGE).float()


def clipped_loss(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """PPO's objective, negated: nothing is gained by moving a likelihood further than `clip`."""
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
