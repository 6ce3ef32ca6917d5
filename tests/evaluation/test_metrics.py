import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from editharness.data import Demo
from editharness.evaluation import compare, evaluate
from editharness.evaluation.editors import rank_editors
from editharness.evaluation.intervals import paired_difference, ratio, spearman
from editharness.judging.judgement import Judgement, rank


def demo(scores, source=0, **fields):
    return Demo.of("P", b"%d" % source, [b"c%d" % n for n in range(len(scores))], scores=scores, **fields)


def judged(scores, margin=0.0):
    return Judgement(id="", scores=scores, ranking=rank(scores, margin))


def test_the_tie_rules():
    people = [[1, 0], [1, 0], [1, 0], [1, 0], [0, 0], [0, 0]]
    ours = [[5, 1], [1, 5], [3.05, 3], [5, None], [3, 3.05], [None, None]]
    result = evaluate([demo(s, n) for n, s in enumerate(people)], [judged(s, 0.1) for s in ours])
    assert (result.pair_accuracy.value, result.pair_accuracy.n) == (1.5 / 4, 4)
    assert result.three_way_accuracy.value == result.ranking_accuracy.value == 2 / 6
    assert (result.unscored, result.rank_correlation.value, result.rank_correlation.n) == (2, 0, 3)


@given(st.lists(st.lists(st.integers(0, 4), min_size=2, max_size=5, unique=True), min_size=1, max_size=5))
def test_agreement_and_its_reverse(people):
    demos = [demo(scores, n) for n, scores in enumerate(people)]
    right = evaluate(demos, [judged(scores) for scores in people])
    wrong = evaluate(demos, [judged([-s for s in scores]) for scores in people])
    assert (right.pair_accuracy.value, right.ranking_accuracy.value, wrong.pair_accuracy.value) == (1, 1, 0)
    assert (right.rank_correlation.value, wrong.rank_correlation.value) == pytest.approx((1, -1))
    assert right.pair_accuracy.low < 0.6 and right.three_way_accuracy is None


def test_single_candidates_are_correlated_across_tasks():
    rng = np.random.default_rng(0)
    ratings, weights = rng.integers(5, size=30), rng.integers(3, size=30)
    scores = ratings + rng.normal(size=30)
    demos = [demo([rating], n) for n, rating in enumerate(ratings)]
    result = evaluate(demos, [judged([score]) for score in scores])
    assert result.pair_accuracy is None
    assert result.rank_correlation.value == pytest.approx(spearmanr(ratings, scores).statistic)
    repeated = spearmanr(ratings.repeat(weights), scores.repeat(weights)).statistic
    assert spearman(ratings, scores, weights[None]) == pytest.approx([repeated])
    better = compare(demos, [judged([s]) for s in rng.random(30)], [judged([s]) for s in scores])
    assert better.metric == "rank_correlation" and better.difference.low > 0 and better.p_value < 0.05


@pytest.mark.parametrize("sources", [4, 20])
def test_intervals_cover_the_truth_when_sources_differ(sources):
    rng = np.random.default_rng(0)
    trials = (rng.binomial(50, rng.beta(7, 3, sources)) for _ in range(200))
    estimates = [ratio(right, [50] * sources, range(sources), "share") for right in trials]
    assert np.mean([estimate.low <= 0.7 <= estimate.high for estimate in estimates]) >= 0.92


def test_many_pairs_of_one_source_give_no_interval():
    estimate = evaluate([demo([1, 0])] * 200, [judged([2, 1])] * 200).pair_accuracy
    assert (estimate.low, estimate.high) == (0, 1) and "too few sources" in str(estimate)


@pytest.mark.parametrize(("sources", "p_value"), [(1, 1), (4, 2 / 16), (8, 2 / 256), (40, 1 / 4097)])
def test_the_paired_test_counts_sources_not_pairs(sources, p_value):
    demos = [demo([1, 0], n % sources) for n in range(80)]
    wrong, right = [judged([1, 2])] * 80, [judged([2, 1])] * 80
    gain = compare(demos, wrong, right)
    assert (gain.difference.value, gain.p_value) == (1, pytest.approx(p_value))
    assert compare(demos, right, right).p_value == 1


def test_editors_are_ranked_by_wins_whether_in_one_task_or_several():
    names, ours = ("flux", "qwen", "old"), [[3, 4, 1], [3, 3, 1], [2, 5, None]]
    together = [demo([3, 2, 1], n, editors=names) for n in range(3)]
    apart = [demo([3 - k], n, editors=(names[k],)) for n in range(3) for k in range(3)]
    editors = rank_editors(together, list(map(judged, ours)))
    assert [(e.name, e.win_rate.value, e.people_win_rate.value, e.unscored) for e in editors] == [
        ("qwen", 4.5 / 5, 0.5, 0),
        ("flux", 2.5 / 5, 1, 0),
        ("old", 0, 0, 1),
    ]
    assert rank_editors(apart, [judged([score]) for scores in ours for score in scores]) == editors


@given(st.lists(st.sampled_from([-1, 0, 0.5, 1, 1]), min_size=1, max_size=30), st.integers(1, 16))
def test_the_interval_of_a_change_never_contradicts_its_p_value(gains, sources):
    members = [index % sources for index in range(len(gains))]
    change, p_value = paired_difference(
        np.array(gains, float), np.ones(len(gains)), members, "share difference"
    )
    assert change.low <= change.value <= change.high
    assert (change.low > 0 or change.high < 0) == (p_value < 0.05)
