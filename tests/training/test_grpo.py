import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from editharness.training import grpo

TIMES = [1.0, 0.8, 0.5, 0.0]


def flow_of(velocity, times=TIMES, shape=(2, 3)):
    return SimpleNamespace(times=torch.as_tensor(times), shape=shape, velocity=velocity, decode=lambda x: x)


def generators(count):
    return [torch.Generator().manual_seed(seed) for seed in range(count)]


@pytest.mark.parametrize("step", [0, 1, 2])
def test_a_steps_log_probability_is_that_of_the_papers_gaussian(step):
    flow = flow_of(lambda x, t: x.sin() + t)
    _, (taken,) = grpo.sample(flow, grpo.noise(flow, generators(4)), generators(8)[4:], [step], 0.7)

    x, t, dt = taken.before, TIMES[step], TIMES[step + 1] - TIMES[step]
    s = 0.7 * math.sqrt(t / (1 - min(t, TIMES[1])))
    mean = x * (1 + s**2 / (2 * t) * dt) + (x.sin() + t) * (1 + s**2 * (1 - t) / (2 * t)) * dt
    expected = Normal(mean, s * math.sqrt(-dt)).log_prob(taken.after).mean(dim=(1, 2))
    torch.testing.assert_close(taken.log_prob, expected)


def test_kl_matches_torch():
    one, other = torch.randn(2, 4, 5, generator=generators(1)[0])
    std = torch.tensor(0.3)
    expected = kl_divergence(Normal(one, std), Normal(other, std)).mean(1)
    torch.testing.assert_close(grpo.Gaussian(one, std).kl(grpo.Gaussian(other, std)), expected)


@pytest.mark.parametrize("step", [1, 2])
def test_flow_grpos_beta_is_our_kl_weight_over_the_length_of_the_step(step):
    x, t, length = torch.ones(1, 2, 3), TIMES[step], TIMES[step] - TIMES[step + 1]
    tuned, base = (grpo.policy(flow_of(v), x, step, 0.7) for v in (lambda x, t: x + t, lambda x, t: x))
    # flow_grpo divides by the noise's variance for a unit of time, and not for this step.
    theirs = (tuned.mean - base.mean).square().mean() / (2 * 0.7**2 * t / (1 - t))
    assert float(0.04 * theirs) == pytest.approx(float(0.04 * length * tuned.kl(base)))


def test_noisy_sampling_arrives_at_the_same_distribution():
    mean, std = 2.0, 0.5

    def exact_velocity(x, t):
        slope = (t - (1 - t) * std**2) / (t**2 + (1 - t) ** 2 * std**2)
        return slope * (x - (1 - t) * mean) - mean

    flow = flow_of(exact_velocity, torch.linspace(1, 0, 201), shape=(20_000,))
    same = generators(1)
    ends, _ = grpo.sample(flow, grpo.noise(flow, same), same, range(200), 0.7)
    assert (ends.mean(), ends.std()) == pytest.approx((mean, std), abs=0.015)


scores = st.lists(st.none() | st.floats(1, 5), min_size=1, max_size=20)


@given(scores)
def test_unscored_samples_are_left_out_of_their_group(group):
    scored = np.array([score is not None for score in group])
    advantages = grpo.advantages(group).numpy()
    assert not advantages[~scored].any()
    if scored.any():
        rewards = np.array(group)[scored].astype(float)
        expected = (rewards - rewards.mean()) / (rewards.std() + 1e-4)
        np.testing.assert_allclose(advantages[scored], expected, atol=1e-6)


@given(st.floats(1, 5), st.integers(1, 50))
def test_equal_rewards_give_no_advantage(score, size):
    assert not grpo.advantages([score] * size).any()


def test_an_outlier_is_capped():
    assert grpo.advantages([5.0] + [1.0] * 99)[0] == 5


def test_the_clip_stops_only_a_move_that_has_gone_far_enough():
    ratio = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1], requires_grad=True)
    grpo.clipped_loss(ratio, torch.tensor([1.0, -1, 1, -1, 2]), clip=0.2).sum().backward()
    assert ratio.grad.tolist() == [0, 1, -1, 0, -2]
