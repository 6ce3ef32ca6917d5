import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import run_without_effect, true_gain
from editharness.evolution.fitting import Table, fit
from editharness.evolution.labels import Labels
from editharness.evolution.significance import FALSE_ALARMS, level_for
from editharness.instruments.resemblance import Resemblance
from editharness.judging.terms import Term
from editharness.models import Cache


def table(values, terms=None, **learners):
    terms = terms or {("entry", str(index)): Term(0) for index in range(values.shape[1])}
    return Table(terms, values, np.ones(len(values), bool), np.ones(len(values)), **learners)


def test_the_levels_of_a_run_of_any_length_stay_within_the_allowance():
    assert 0.9 * FALSE_ALARMS < sum(map(level_for, range(10_000))) <= FALSE_ALARMS


def test_the_gate_refuses_noise_and_sees_a_true_gain():
    # The promised 10%, and one standard error.
    assert sum(run_without_effect(8, seed) for seed in range(100)) <= 13
    assert sum(true_gain(100, 1, seed) for seed in range(30)) >= 21


def test_a_learned_finding_is_never_weighed_on_a_source_that_taught_it():
    # Each source has a direction of its own: perfect when it leaks, and useless when it does not.
    rng, sources = np.random.default_rng(0), np.arange(120) % 12
    directions = rng.normal(size=(12, 500))[sources]
    embeddings = np.stack([directions, -directions], axis=1).reshape(240, -1) + 3 * rng.normal(
        size=(240, 500)
    )
    key = ("like", "resemblance")
    learned = table(
        np.full((240, 1), np.nan), {key: Term(1, 0, 0.05)}, learners={key: (Resemblance(Cache()), embeddings)}
    )
    fitted = fit(learned, Labels.of([(1, 0)] * 120, sources.tolist()))

    assert np.mean(fitted.sums[::2] > fitted.sums[1::2]) < 0.7
    assert np.mean((embeddings[::2] - embeddings[1::2]) @ fitted.vectors[key] > 0) > 0.95


@given(st.integers(0, 999), st.floats(0.5, 100), st.floats(-100, 100))
def test_a_fit_ignores_the_order_of_candidates_and_the_units_of_a_finding(seed, scale, shift):
    rng = np.random.default_rng(seed)
    values, wins, sources = rng.normal(size=(40, 2)), rng.integers(2, size=20), [n % 3 for n in range(20)]
    plain = fit(table(values), Labels.of([(win, 1 - win) for win in wins], sources))
    swapped = np.arange(40) ^ 1
    other = fit(table(values[swapped] * scale + shift), Labels.of([(1 - win, win) for win in wins], sources))
    assert np.allclose(plain.sums[swapped], other.sums, atol=1e-3)


def test_a_criterion_is_never_weighed_against_its_own_meaning():
    values = np.tile([[0.2], [0.8]], (30, 1))
    fitted = fit(
        table(values, {("skill", "Good?"): Term(1, chance=True)}), Labels.of([(1, 0)] * 30, list(range(30)))
    )
    assert abs(fitted.terms["skill", "Good?"].weight) < 1e-9
