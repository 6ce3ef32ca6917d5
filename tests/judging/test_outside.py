"""Other reward models' scores, from a task's columns to a library's weights."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from editharness import Harness, Library, Task
from editharness.data import locate, read_demos, read_tasks
from editharness.data.outside import outside_scores
from editharness.editharness_client import BadCall, rewards
from editharness.errors import BadInput
from editharness.evolution.proposers.outside import outside_tool
from editharness.library import Weighing, Weight
from editharness.serving.data_job import Keep, score_data
from editharness.training.client import RewardClient
from tests.cli.scoring import read_lines, write_lines, write_tasks
from tests.evolution.scripted import QUICK, quick_run, scripted, taste_demos
from tests.fakes import FakeModel, marked, photo, quality_of
from tests.serving.running import INSTRUCTION, serving
from tests.web.pages import label_by_quality, open_queue, write_data

SOURCE = photo()
EDITS = [marked(SOURCE, 0.5)] * 2


def harness(weight=1, **options):
    weights = {"outside-rival": {"score": Weight(weight=weight, centre=10, spread=5)}}
    library = Library(entries=(outside_tool("rival"),), weighing=Weighing(weights=weights))
    return Harness(library, judge=FakeModel(), **options)


def test_the_same_image_scores_by_its_number_whatever_is_cached():
    scorer = harness()
    judgement = scorer.score(INSTRUCTION, SOURCE, EDITS, {"rival": np.array([4, 16], "float32")})
    assert judgement.ranking == [[1], [0]]
    assert [f.evidence for f in judgement.findings[1] if f.entry == "outside-rival"] == ["rival gave 16"]
    assert scorer.score(INSTRUCTION, SOURCE, EDITS, {"rival": [16, 4]}).scores == judgement.scores[::-1]


@pytest.mark.parametrize(
    ("cell", "numbers"),
    [
        ("[1e-5, null]", [1e-5, None]),
        (["2,5", "high"], [2.5, None]),
        ([float("nan"), 10**400], [None, None]),
        ([1, 2, 3], [None, None]),
        (7, [7, 7]),
        ([[3, 3], [3, 4]], [3, None]),
        ({"a": 1}, [None, None]),
    ],
)
def test_only_finite_numbers_that_line_up_are_read(cell, numbers):
    task = Task.of(INSTRUCTION, SOURCE, EDITS, columns={"outside_rival": cell, "rating": [1, 2]})
    assert outside_scores(task) == {"rival": numbers}


def test_a_candidate_without_a_number_is_unscored_if_the_number_counts():
    judgement = harness().score(INSTRUCTION, SOURCE, EDITS, {"rival": [3, None]})
    assert judgement.scores[0] and judgement.scores[1] is None
    assert "outside_rival holds [3, None]" in judgement.error
    assert harness().score(INSTRUCTION, SOURCE, [SOURCE]).scores == [None]
    assert harness(weight=0).score(INSTRUCTION, SOURCE, EDITS).error is None
    with pytest.raises(BadInput, match="direct mode only"):
        harness(mode="reasoned")


def test_a_data_set_is_scored_again_where_its_numbers_changed(tmp_path):
    data, out = write_tasks(tmp_path, 3), tmp_path / "scores.jsonl"
    rows = read_lines(data)
    rows[0]["outside_rival"] = rows[1]["outside_rival"] = [30, 0, 10]
    summary = score_data(locate(write_lines(data, rows)), out, harness().score_many, {})
    assert "data.jsonl, row 3" in summary.causes[0] and "outside_rival is missing" in summary.causes[0]
    rows[1]["outside_rival"] = [0, 10, 30]
    assert score_data(locate(write_lines(data, rows)), out, harness().score_many, {}).resumed == 1
    assert [row["ranking"][:1] for row in read_lines(out)] == [[[0]], [[2]], []]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_filter_keeps_each_number_with_its_candidate(tmp_path, suffix):
    data = write_tasks(tmp_path, 1)
    write_lines(data, [row | {"outside_rival": [0, 30, 10]} for row in read_lines(data)])
    for name, keep, numbers in (("best", Keep(best=True), [30]), ("pairs", Keep(pairs=True), [30, 10])):
        score_data(locate(data), out := tmp_path / f"{name}.{suffix}", harness().score_many, {}, keep=keep)
        assert {"rival": numbers} in map(outside_scores, read_tasks(out, labels=False))


def test_long_rows_give_a_number_each(tmp_path):
    write_tasks(tmp_path, 1)
    with (tmp_path / "long.csv").open("w", newline="") as file:
        header = ["instruction", "source", "candidate", "outside_rival"]
        edits = [[INSTRUCTION, "0.png", f"0-{name}.png", n] for name, n in (("poor", 30), ("good", -1.5))]
        csv.writer(file).writerows([header, *edits])
    score_data(locate(tmp_path / "long.csv"), tmp_path / "scores.jsonl", harness().score_many, {})
    assert [row["ranking"] for row in read_lines(tmp_path / "scores.jsonl")] == [[[0], [1]]]


def test_labels_keep_each_candidates_number(tmp_path):
    qualities = [0.1, 0.2, 0.4, 0.6, 0.8, 1.0]
    data = write_data(tmp_path, [qualities])
    write_lines(data, [row | {"outside_rival": qualities} for row in read_lines(data)])
    label_by_quality(open_queue(data))
    [demo] = read_demos(tmp_path / "demos.jsonl")
    shown = [quality_of([candidate]) for candidate in demo.candidates]
    assert len(shown) == 3 and outside_scores(demo)["rival"] == pytest.approx(shown, abs=0.01)


def test_both_clients_send_the_numbers():
    outside = {"rival": np.array([4, 16])}
    expected = harness().score(INSTRUCTION, SOURCE, EDITS, outside).scores
    with serving(harness()) as server:
        url, batch = str(server.base_url), ([INSTRUCTION] * 2, [SOURCE] * 2, EDITS)
        assert RewardClient(url).score(INSTRUCTION, SOURCE, EDITS, outside).scores == expected
        assert rewards(url, *batch, outside=outside) == pytest.approx(expected)
        assert RewardClient(url).score(INSTRUCTION, SOURCE, EDITS).scores == [None, None]
        with pytest.raises(BadCall, match="each of the 2 edits"):
            rewards(url, *batch, outside={"rival": [1]})


def test_evolution_finds_a_useful_score_and_audits_without_it(tmp_path):
    rng = np.random.default_rng(0)

    def carrying(demos):
        """A distance, which is lower for the better edit, and people's own scores under another name."""
        distances = (900 - 100 * np.array(demo.scores) + rng.normal(0, 20, 2) for demo in demos)
        return [
            replace(demo, columns={"outside_distance": list(distance), "rating": demo.scores})
            for demo, distance in zip(demos, distances, strict=True)
        ]

    demos = carrying(taste_demos(each=2))
    demos[0].columns["outside_rare"] = [1, 2]
    run = quick_run(
        tmp_path / "run",
        demos,
        test=carrying(taste_demos(range(20, 26), each=1)),
        orchestrator=FakeModel(reply=scripted(write=[]), name="fake:orchestrator", capable=True),
        settings=QUICK.model_copy(update={"rounds": 1, "probed_sources": 3, "audited_tasks": 1}),
    )
    assert [entry.name for entry in run.library.entries] == ["outside-distance"]
    assert run.library.weighing.weights["outside-distance"]["score"].weight < 0
    assert run.result.test.second.pair_accuracy.value == 1
    assert any("23 of the 24 demos lack a number in outside_rare" in t.reason for t in run.rounds[1].trials)
    assert run.result.audit.left_out == ["distance"]
    assert not any(check.unscored for check in run.result.audit.checks)
