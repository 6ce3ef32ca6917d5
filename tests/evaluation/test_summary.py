import json
import random
from statistics import fmean, stdev

import numpy as np
import pytest

from editharness.data import locate, read_tasks
from editharness.evaluation.editors import rank_editors
from editharness.evaluation.means import mean_of
from editharness.evaluation.summary import summarise
from editharness.judging import Harness
from editharness.serving.data_job import Keep, score_data
from tests.cli.scoring import run, write_lines, write_tasks
from tests.evaluation.scored_rows import finding, scored_row
from tests.fakes import FakeModel


@pytest.fixture
def summary_of(tmp_path):
    return lambda rows, *by: summarise(write_lines(tmp_path / "scores.jsonl", rows), by)


def test_a_group_has_its_count_mean_spread_unscored_and_commonest_faults(summary_of):
    blur, text, slight = finding("blurred", -0.5), finding("spelt", -0.2, entry="text"), finding("dim", -0.01)
    scores = [2.0, 3.0, 4.5, None, 1.5]
    findings = [[blur, text, slight], [text, slight], [finding("blurred", 0.4), slight], [], [text]]
    rows = [scored_row(n, {"a": scores[n]}, {"a": findings[n]}) for n in range(5)]
    [group] = summary_of(rows).by["editor"]
    assert (group.edits, group.unscored, group.unscored_share.value) == (5, 1, 0.2)
    assert (group.mean.value, group.spread) == (2.75, stdev([2, 3, 4.5, 1.5]))
    assert [(f.name, f.edits, f.share.value, round(f.points, 9)) for f in group.faults] == [
        ("text: spelt", 3, 0.75, 0.2),
        ("blurred", 1, 0.25, 0.5),
    ]


@pytest.mark.parametrize(
    ("gaps", "win_rate", "verdict"),
    [
        ([0.5, 0.7, 0.6] * 3, 1, "new is better than old, by 0.60 points."),
        ([0.05] * 8 + [-0.04], 8 / 9, "new is ahead of old, but the gap is small: 0.04 points."),
        ([0.03, -0.02, 0] * 3, 0.5, "new and old score about the same."),
        ([1, -0.8, 0.1] * 3, 2 / 3, "There is no clear difference"),
        ([1, 1], 1, "There are too few sources"),
        ([1.5, -0.01, -0.01, -0.01] * 10, 0.25, "new scores higher on average, but old wins more often."),
    ],
)
def test_editors_are_compared_by_win_rate_and_by_gap(summary_of, gaps, win_rate, verdict):
    rows = [scored_row(n, {"old": 2 + n % 2, "new": 2 + n % 2 + gap}) for n, gap in enumerate(gaps)]
    [comparison] = summary_of([*rows, scored_row(99, {"old": 5, "new": None})]).comparisons
    assert (comparison.first, comparison.paired, comparison.shared_tasks) == ("new", True, len(gaps))
    assert (comparison.win_rate.value, comparison.gap.value) == pytest.approx((win_rate, fmean(gaps)))
    assert comparison.verdict.startswith(verdict)


def test_editors_on_different_tasks_are_compared_by_their_means(summary_of):
    rows = [scored_row(n, {"ab"[n % 2]: 2 + n % 2 + n / 100}) for n in range(20)]
    [comparison] = summary_of(rows).comparisons
    assert (comparison.first, comparison.win_rate, comparison.paired) == ("b", None, False)
    assert 0 < comparison.gap.low < comparison.gap.value == pytest.approx(1.01)
    assert "b is better than a" in comparison.verdict and "different tasks" in comparison.verdict


def test_an_editors_own_rows_meet_the_others_on_the_same_task(summary_of):
    rows = [scored_row(n, {editor: score}) for editor, score in (("a", 2), ("b", 3)) for n in range(6)]
    [comparison] = summary_of(rows).comparisons
    assert (comparison.shared_tasks, comparison.win_rate.value) == (6, 1)


def test_many_editors_are_each_compared_with_the_best(summary_of):
    summary = summary_of([scored_row(0, {f"e{n}": 1 + n / 4 for n in range(9)} | {"failed": None})])
    assert [(c.first, c.second) for c in summary.comparisons] == [("e8", f"e{n}") for n in range(7, -1, -1)]


def test_repeating_a_source_narrows_no_interval(summary_of):
    rows = [scored_row(n, {"a": 1 + n / 3}) for n in range(10)]
    once, often = summary_of(rows).overall, summary_of(rows * 20).overall
    assert (often.edits, often.sources) == (200, 10)
    assert (often.mean.low, often.mean.high) == pytest.approx((once.mean.low, once.mean.high))


def test_pooling_many_sources_keeps_the_width_of_an_interval():
    # Alternate sources differ, which pooling them in turn would mistake for noise.
    values = np.random.default_rng(0).normal(0, 0.3, 20_000) + [2, 4] * 10_000
    mean = mean_of(list(values), range(20_000), "score")
    assert mean.high - mean.low == pytest.approx(2 * 1.96 * values.std() / 20_000**0.5, rel=0.15)


def test_a_column_belongs_to_a_task_or_to_each_candidate(summary_of):
    rows = [
        scored_row(0, {"a": 2, "b": 4}, kind="add", seed=[1, 2], tags=["x", "y"]),
        scored_row(1, {"a": 1, "b": 2}, seed=2, tags=["x"]),
    ]
    by = summary_of(rows, "kind", "seed", "tags").by
    found = {column: [(group.name, group.edits) for group in groups] for column, groups in by.items()}
    assert found["kind"] == [("add", 2), ("(none)", 2)] and found["seed"] == [("2", 3), ("1", 1)]
    assert found["tags"] == [("['x', 'y']", 2), ("['x']", 2)]


def test_the_order_of_rows_and_of_candidates_changes_no_figure(summary_of):
    rng = random.Random(0)
    scores = [{editor: rng.uniform(1, 5) for editor in "abc"} for _ in range(12)]
    rows = [scored_row(n, each) for n, each in enumerate(scores)]
    mirrored = [scored_row(n, dict(reversed(each.items()))) for n, each in enumerate(scores)][::-1]
    for one, other in zip(summary_of(rows).comparisons, summary_of(mirrored).comparisons, strict=True):
        assert (one.first, one.second, one.win_rate.value) == (
            other.first,
            other.second,
            other.win_rate.value,
        )
        assert one.gap.value == pytest.approx(other.gap.value)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_the_command_reads_what_score_wrote_and_agrees_with_python_and_eval(tmp_path, suffix):
    data, out, harness = write_tasks(tmp_path, 6), tmp_path / f"scores{suffix}", Harness(judge=FakeModel())
    (tmp_path / "0-fair.png").unlink()
    data.write_text(data.read_text() + '{"source": 7}\n')
    score_data(locate(data), out, harness.score_many, {})
    summary = summarise(out, "kind")
    assert json.loads(run("summary", out, "--by", "kind", "--json")[1]) == summary.model_dump()
    assert [(g.name, g.edits, g.unscored) for g in summary.by["editor"]] == [
        ("good", 6, 0),
        ("fair", 6, 1),
        ("poor", 6, 0),
    ]
    status, text, _ = run("summary", out, "--by", "kind")
    assert status == 0 and "good is better than poor" in text and str(summary.by["kind"][0].mean) in text
    assert "no task" in summary.cautions[0]

    tasks = read_tasks(write_tasks(tmp_path, 6))
    best = rank_editors(tasks, list(harness.score_many(tasks)))[0]
    assert (best.name, best.win_rate.value) == ("good", summary.comparisons[0].win_rate.value)


def test_a_filtered_file_says_so(tmp_path):
    data, out = locate(write_tasks(tmp_path, 2)), tmp_path / "best.jsonl"
    score_data(data, out, Harness(judge=FakeModel()).score_many, {}, keep=Keep(best=True))
    assert "a filter kept" in run("summary", out)[1]


def test_wrong_input_is_named(tmp_path):
    scores = write_lines(tmp_path / "scores.jsonl", [scored_row(0, {"a": 2}, kind="add")])
    for arguments, causes in [
        ([scores, "--by", "type"], ["no column 'type'", "kind"]),
        ([write_tasks(tmp_path, 1)], ["data.jsonl, row 1", "score --data"]),
        ([tmp_path / "absent.jsonl"], ["no such file"]),
    ]:
        status, _, errors = run("summary", *arguments)
        assert status == 2 and all(cause in errors for cause in causes)
