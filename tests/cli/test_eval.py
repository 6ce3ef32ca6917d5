import json
from itertools import combinations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.data import Demo, Picture, read_demos
from editharness.evaluation.benchmarks import best_threshold
from editharness.judging import Judgement
from tests.cli.scoring import run, write_lines, write_tasks
from tests.fakes import marked, photo
from tests.loopback import Loopback


def results(*arguments, server=None, status=0):
    code, output, errors = run("eval", *arguments, "--json", server=server)
    assert code == status, errors
    return json.loads(output)


def values(figures):
    return {name: figure["estimate"]["value"] for name, figure in figures.items()}


def image(seed, quality=None):
    source = photo(seed, 32)
    return {"bytes": Picture(source if quality is None else marked(source, quality)).encoded(), "path": None}


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


@pytest.fixture
def copies(tmp_path):
    """In each group a later letter is marked better. People disagree once, in the second group of four."""
    pairs = []
    for seed, (group, size) in enumerate([("7", 2), ("7", 2), ("7", 3), ("7", 4), ("8", 4)]):
        for a, b in combinations("ABCD"[:size], 2):
            ranking = f"{a}>{b}" if (group, a, b) == ("8", "C", "D") else f"{b}>{a}"
            pairs.append(
                {"id": f"{group}_{seed}{a}{b}", "instruction": "Paint it.", "dataset": f"{size}pair"}
                | {"ranking": ranking, "comparison_type": f"{b}{'vs' if size == 2 else 'v'}{a}"}
                | {"num_candidates": size, "source_image": image(seed)}
                | {f"candidate_{n}": image(seed, "ABCD".index(c) / 4) for n, c in ((1, b), (2, a))}
            )
    write_parquet(tmp_path / "EditReward-Bench/data/train-00000-of-00001.parquet", pairs)
    votes = [
        {"instruct_prompt": "Paint it.", "source_prompt": "A photo.", "source_image": image(0)}
        | {"left_output_image": image(0, 0.9), "right_output_image": image(0, right), "vote_type": vote}
        for right, vote in [(0.1, "leftvote"), (0.1, "rightvote"), (0.9, "tievote"), (0.9, "bothbad_vote")]
    ]
    for part, rows in [
        ("edition/test_v1", votes),
        ("edition/test", votes[:1]),
        ("generation/test_v1", votes[:1]),
    ]:
        write_parquet(tmp_path / f"GenAI-Bench/image_{part}-00000-of-00001.parquet", rows)
    return tmp_path


def test_one_wrong_pair_fails_its_whole_group_and_each_image_is_judged_once(copies):
    with Loopback() as server:
        found = results(f"editreward-bench:{copies}/EditReward-Bench", "--no-cache", server=server)
    assert values(found["benchmark"]) == {"K=2": 1, "K=3": 1, "K=4": 0.5}
    assert [figure["estimate"]["n"] for figure in found["benchmark"].values()] == [2, 1, 2]
    assert found["pair_accuracy"]["value"] == 16 / 17
    asked = [(seen.text, *seen.images) for seen in server.seen if seen.images[1:]]
    assert len(asked) == len(set(asked)) >= 15


def test_the_papers_table(copies):
    with Loopback() as server:
        row = results(f"paper:{copies}", server=server)["ours"]
        _, output, _ = run("eval", f"paper:{copies}", server=server)
    assert values(row) == {"K=2": 1, "K=3": 1, "K=4": 0.5, "GenAI-Bench": 0.75, "mean": 3.25 / 4}
    assert row["mean"]["estimate"]["low"] < 3.25 / 4
    assert "This run, its own ties 100.0 100.0 50.0 75.0 81.2" in " ".join(output.split())
    assert "This run, EditReward's protocol 100.0 100.0 50.0 75.0 81.2" in " ".join(output.split())
    assert "47.4" in output and "We assume three-way" in output


def test_genai_bench_under_each_tie_rule(copies):
    def figures(field, answers):
        path = write_lines(copies / "p.jsonl", [{"id": n, field: a} for n, a in enumerate(answers, 1)])
        return values(results(f"genai-bench:{copies}/GenAI-Bench", "--predictions", path)["benchmark"])

    votes = ["[[A>B]]", "tie", "both bad", "both bad"]
    assert figures("vote", votes) == {"four-way": 0.5, "three-way": 0.75, "decided": 0.5}
    assert figures("scores", [[0, 0]] * 4) == {"three-way": 0.5, "decided": 0}


def test_the_published_protocol_tunes_its_tie_threshold_on_the_votes_themselves(copies):
    # People said left, right, tie and both bad. The judge's own ranking never ties.
    rows = [{"id": n, "scores": [3 + gap, 3]} for n, gap in enumerate([1, -0.5, 0.25, -0.125], 1)]
    arguments = f"genai-bench:{copies}/GenAI-Bench", "--predictions", write_lines(copies / "p.jsonl", rows)
    found = results(*arguments)
    assert (values(found["benchmark"])["three-way"], values(found["published_protocol"])) == (
        0.5,
        {"three-way": 1},
    )
    assert (
        "up to 0.25 is a tie, the threshold that does best on these same pairs" in run("eval", *arguments)[1]
    )


def test_the_published_protocol_ranks_groups_by_raw_score_and_not_by_a_margin(copies):
    data = f"editreward-bench:{copies}/EditReward-Bench"
    # People prefer each row's first candidate, but for one pair in a group of four.
    rows = [{"id": demo.id, "scores": [3.01, 3], "ranking": [[0, 1]]} for demo in read_demos(data)]
    found = results(data, "--predictions", write_lines(copies / "p.jsonl", rows))
    assert values(found["benchmark"]) == {"K=2": 0, "K=3": 0, "K=4": 0}
    assert values(found["published_protocol"]) == {"K=2": 1, "K=3": 1, "K=4": 0.5}


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-4, 4)), max_size=12))
def test_no_threshold_beats_the_best(pairs):
    def right(limit):
        return sum(wanted == (0 if abs(gap) <= limit else gap // abs(gap)) for wanted, gap in pairs)

    demos = [Demo.of("P", "s.png", ["a.png", "b.png"], scores=[wanted, 0]) for wanted, _ in pairs]
    judgements = [Judgement(id="", scores=[gap, 0], ranking=[]) for _, gap in pairs]
    assert right(best_threshold(demos, judgements)) == max(map(right, range(5)))


def test_editscore_bench_is_a_strict_mean_over_task_types(tmp_path):
    kinds = [
        ("a", "add", "overall"),
        ("b", "add", "overall"),
        ("c", "add", "overall"),
        ("d", "text", "overall"),
    ]
    rows = [
        {
            "key": [f"{key}1", f"{key}2"],
            "instruction": "P",
            "input_image": image(0),
            "output_images": [image(1), image(2)],
        }
        | {"task_type": kind, "dimension": dimension}
        for key, kind, dimension in [*kinds, ("a", "add", "consistency")]
    ]
    write_parquet(tmp_path / "copy.parquet", rows)
    scores = {"a": {"overall": [2, 1], "consistency": [1, 2]}, "b": [1, 1], "c": [1, 2], "d": [9, 0]}
    path = write_lines(
        tmp_path / "p.jsonl", [{"id": f"{key}1+{key}2", "scores": s} for key, s in scores.items()]
    )
    found = results(f"editscore-bench:{tmp_path}/copy.parquet", "--predictions", path)
    assert values(found["benchmark"]) == {"overall": pytest.approx((1 / 3 + 1) / 2), "consistency": 0}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_scores_written_earlier_give_the_same_figures_with_no_model(tmp_path, suffix):
    data, out = write_tasks(tmp_path, 4), tmp_path / f"scores{suffix}"
    with Loopback() as server:
        run("score", "--data", data, "--out", out, server=server)
        live = results(data, "--by", "kind", server=server)
    assert results(data, "--by", "kind", "--predictions", out) == live
    assert {kind: part["pair_accuracy"]["value"] for kind, part in live["by"]["kind"].items()} == {
        "even": 1,
        "odd": 1,
    }
    assert [editor["name"] for editor in live["editors"]] == ["good", "fair", "poor"]


def test_predictions_match_by_id_use_their_ranking_and_count_as_wrong_when_missing(tmp_path):
    data = write_tasks(tmp_path, 3)
    rows = [{"id": "t1", "scores": [-7, 90, 8], "ranking": [[1, 2], [0]]}, {"id": "t0", "scores": [0, 2, 1]}]
    path = write_lines(tmp_path / "p.jsonl", rows)
    found = results(data, "--predictions", path, status=1)
    assert (found["pair_accuracy"]["value"], found["unscored"]) == (5.5 / 9, 1)
    _, output, errors = run("eval", data, "--predictions", path, "--by", "kind")
    assert "61.1%" in output and "tie counts half" in output and "row 3: it has no prediction" in errors


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "other", "scores": [1, 2, 3]}], "no id in"),
        ([{"scores": [1, 2, 3]}], "row 1: a prediction needs an id"),
        ([{"id": "t0"}], "row 1: a prediction needs scores"),
        ([{"id": "t0", "scores": [1, 2]}], "row 1: there are 2 scores"),
        ([{"id": "t0", "scores": [1, 2, 3], "ranking": [[0], [5]]}], "row 1: the ranking"),
        ([{"id": "t0", "scores": [1, 2, 3]}, {"id": "t0", "scores": [3, 2, 1]}], "row 2: the id 't0'"),
    ],
)
def test_wrong_predictions_are_bad_input(tmp_path, rows, cause):
    code, _, errors = run(
        "eval", write_tasks(tmp_path, 1), "--predictions", write_lines(tmp_path / "p.jsonl", rows)
    )
    assert code == 2 and cause in errors


def test_two_systems_are_compared_by_source(tmp_path):
    data = write_tasks(tmp_path, 6)
    backwards = write_lines(tmp_path / "p.jsonl", [{"id": f"t{n}", "scores": [3, 1, 2]} for n in range(6)])
    with Loopback() as server:
        gain = results(data, "--against", backwards, server=server)["comparison"]
        _, same, _ = run("eval", data, "--against", "empty", server=server)
    assert (gain["difference"]["value"], gain["p_value"]) == (1, 2 / 64)
    assert "+0.0 points" in same and "p = 1," in same


def test_editors_are_ranked_without_labels(tmp_path):
    data = write_tasks(tmp_path, 2)
    with Loopback() as server:
        code, output, _ = run("eval", data, "--column", "scores=", server=server)
    assert code == 0 and output.index("good") < output.index("fair") < output.index("poor")
    assert "accuracy" not in output


def test_a_wrong_column_is_found_before_any_request(tmp_path):
    with Loopback() as server:
        code, _, errors = run("eval", write_tasks(tmp_path, 1), "--by", "knd", server=server)
    assert (code, server.seen) == (2, []) and "kind" in errors
