"""What each threshold keeps, and when one may be recommended."""

import json
from functools import cache

import numpy as np
import pytest

from editharness.data import Demo, Picture
from editharness.evaluation.thresholds import thresholds
from editharness.judging import Judgement, rank
from tests.cli.scoring import read_lines, run, write_tasks
from tests.fakes import photo
from tests.loopback import Loopback


@cache
def picture(seed):
    return Picture(photo(seed, 8))


def table(people, ours, sources=None, **options):
    """Each task's labels and scores are a list, or one number."""
    people, ours = ([np.atleast_1d(each).tolist() for each in side] for side in (people, ours))
    demos = [
        Demo.of("Fix it.", picture(1 + source), [picture(0)] * len(scores), scores=scores)
        for source, scores in zip(sources or range(len(people)), people, strict=True)
    ]
    return thresholds(demos, [Judgement(id="", scores=each, ranking=rank(each)) for each in ours], **options)


def test_each_row_counts_what_its_threshold_keeps_and_the_unscored_are_never_kept():
    found = table([2, 8, 3, 9, 10], [1.5, 2.0, 3.0, 4.0, None])
    assert (found.good, found.edits, found.recommended, found.advice) == (8, 5, None, "")
    assert [(row.kept, row.precision.value, row.recall, row.mean_rating) for row in found.rows] == [
        pytest.approx(row)
        for row in [(4, 1 / 2, 2 / 3, 5.5), (3, 2 / 3, 2 / 3, 20 / 3), (2, 1 / 2, 1 / 3, 6), (1, 1, 1 / 3, 9)]
    ]


def test_what_is_good_follows_the_kind_of_label():
    assert table([0, 0, 0, 1], [1, 2, 3, 4]).good == 1
    ranked = [[1, 0], [7, 9], [5, 5]], [[4, 1], [2, 3], [5, 5]]
    assert (table(*ranked).edits, table(*ranked).good, table(*ranked).rows[0].precision.value) == (
        4,
        None,
        0.5,
    )
    assert table(*ranked, good=5).rows[0].precision.value == pytest.approx(4 / 6)
    assert table([5, 5], [1, 2]) is None and table([1, 2], [None, None]) is None


def test_a_perfect_judge_earns_a_recommendation_only_with_enough_sources():
    people, ours = [0, 1] * 50, [2.0, 4.0] * 50
    assert table(people, ours, precision=0.9).recommended.kept == 50
    few_sources = table(people, ours, [index // 20 for index in range(100)], precision=0.9)
    for few in (few_sources, table(people[:20], ours[:20], precision=0.9)):
        assert few.recommended is None and "too few labels" in few.advice


def test_no_guess_is_made_from_a_lucky_few_at_the_top():
    lucky = table([0, 1] * 9 + [1, 1], np.linspace(1, 5, 20), precision=0.9)
    assert lucky.rows[-1].precision.value == 1 and lucky.advice.startswith("No threshold is shown")


def test_a_recommended_threshold_seldom_falls_short_on_new_edits():
    rng, true_precisions = np.random.default_rng(0), []
    for _ in range(40):
        chances = rng.uniform(size=120)
        found = table((rng.uniform(size=120) < chances) * 1, 1 + 4 * chances, precision=0.7, good=1)
        if found.recommended:
            true_precisions.append((1 + (found.recommended.min_score - 1) / 4) / 2)
    assert len(true_precisions) > 20 and sum(value < 0.7 for value in true_precisions) <= 2


def test_the_recommendation_of_eval_keeps_as_many_in_score(tmp_path):
    data, out = write_tasks(tmp_path, 8), tmp_path / "kept.jsonl"
    with Loopback() as server:
        row = json.loads(run("eval", data, "--precision", "0.6", "--json", server=server)[1])
        row = row["thresholds"]["recommended"]
        text = run("eval", data, "--precision", "60%", server=server)[1]
        run("score", "--data", data, "--out", out, "--min-score", row["min_score"], server=server)
    assert f"Recommended for a precision of 60%: --min-score {row['min_score']:g} keeps" in text
    assert sum(len(task["kept"]) for task in read_lines(out)) == row["kept"] == 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--precision", "90"], "such as 90%"),
        (["--precision", "high"], "such as 90%"),
        (["--good", "7"], "do not tell good edits"),
        (["--findings", "--predictions", "scores.jsonl"], "in place of --predictions"),
    ],
)
def test_a_bad_option_is_refused_before_the_judge_is_met(tmp_path, options, cause):
    with Loopback() as server:
        status, _, errors = run("eval", write_tasks(tmp_path, 2), *options, server=server)
    assert (status, server.seen) == (2, []) and cause in errors
