import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editharness.instruments.resemblance import Resemblance
from editharness.judging import Finding
from editharness.judging.labels import Labels
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import BASE_TERMS, Term
from editharness.models import Cache


def base_model(*names, **others):
    return ScoreModel({("base", n): BASE_TERMS[n] for n in names} | {(n, n): t for n, t in others.items()})


def first_wins(count, sources=None):
    return Labels.of([(1, 0)] * count, [n % (sources or count) for n in range(count)])


@given(st.lists(st.floats(0.001, 0.999), min_size=len(BASE_TERMS), max_size=len(BASE_TERMS)))
def test_the_explanation_is_the_prediction_and_its_effects_add_up(values):
    model = base_model(*BASE_TERMS)
    findings = [Finding(entry="base", name=n, value=v) for n, v in zip(BASE_TERMS, values, strict=True)]
    score, explained = model.explain(findings)
    assert 1 <= score == model.predict(np.array([values]))[0] <= 5
    assert 3 + sum(finding.effect for finding in explained) == pytest.approx(score)


def test_a_learned_finding_is_never_weighed_on_a_source_that_taught_it():
    # Each source has a direction of its own: perfect when it leaks, and useless when it does not.
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(12, 500))[np.arange(120) % 12]
    embeddings = np.stack([directions, -directions], axis=1).reshape(240, -1) + 3 * rng.normal(
        size=(240, 500)
    )
    learners = {("like", "like"): (Resemblance(Cache()), embeddings)}
    fit = base_model(like=Term(1, 0, 0.05)).fit(
        np.full((240, 1), np.nan), first_wins(120, 12), learners=learners
    )

    assert np.mean(fit.scores[::2] > fit.scores[1::2]) < 0.7
    assert np.mean((embeddings[::2] - embeddings[1::2]) @ fit.vectors["like", "like"] > 0) > 0.95


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(0.5, 100), st.floats(-100, 100))
def test_a_fit_ignores_the_order_of_candidates_and_the_units_of_a_finding(seed, scale, shift):
    rng, model = np.random.default_rng(seed), base_model(a=Term(0), b=Term(0))
    values, sources, swapped = rng.normal(size=(40, 2)), [n % 3 for n in range(20)], np.arange(40) ^ 1
    wins = (values[::2, 0] > values[1::2, 0]).astype(int)
    plain = model.fit(values, Labels.of([(win, 1 - win) for win in wins], sources))
    other = model.fit(values[swapped] * scale + shift, Labels.of([(1 - win, win) for win in wins], sources))
    assert np.allclose(plain.scores[swapped], other.scores, atol=0.05)


def test_a_criterion_is_never_weighed_against_its_own_meaning():
    values = np.tile([[0.2, 1.0], [0.8, 0.0]], (30, 1))
    fit = base_model(good=Term(1, form="chance"), true=Term(0)).fit(values, first_wins(30))
    assert fit.model.terms["good", "good"].weight == 0 < fit.model.terms["true", "true"].weight


def test_labels_that_are_noise_mostly_leave_the_default_weights():
    model, kept = base_model("carried out", "rest kept", "no artifacts"), 0
    for seed in range(20):
        fit = model.fit(np.random.default_rng(seed).uniform(0.05, 0.95, (200, 3)), first_wins(100))
        done, rest, clean = (term.weight for term in fit.model.terms.values())
        kept += rest == clean == pytest.approx(done / 2, rel=0.01)
    assert kept >= 13


def test_no_fit_makes_the_instruction_count_for_nothing():
    # People always prefer the edit that the judge says was not carried out.
    values = np.tile([[0.3, 0.3, 1.0], [0.7, 0.7, 0.0]], (50, 1))
    fit = base_model("carried out", "result seen", taste=Term(0)).fit(values, first_wins(50))
    obeyed, ignored = fit.model.predict(np.array([[0.99, 0.99, 0.5], [0.01, 0.01, 0.5]]))
    assert np.all(fit.scores[::2] > fit.scores[1::2])
    assert obeyed > ignored + 0.5


@pytest.mark.parametrize(("rule", "switched"), [("drifted", {"drifted": False}), ("unchanged", {})])
def test_demos_overrule_any_rule_but_the_floors(rule, switched):
    values = np.tile([[0.8, 1.0], [0.4, np.nan]], (10, 1))
    fit = base_model("carried out", rule).fit(values, first_wins(10))
    assert fit.model.rules == switched
    assert np.all((fit.scores[::2] > fit.scores[1::2]) == bool(switched))


def test_scores_spread_as_the_ratings_do_even_for_a_weak_judge():
    rng = np.random.default_rng(0)
    ratings = rng.uniform(0, 10, 100)
    chances = 1 / (1 + np.exp(-(0.15 * (ratings - 5) + rng.normal(size=100))))
    fit = base_model("carried out").fit(chances[:, None], Labels.of([[r] for r in ratings], list(range(100))))
    assert np.ptp(np.quantile(fit.scores, [0.1, 0.9])) > 1.5
