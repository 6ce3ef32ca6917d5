"""`score --top` keeps the highest scores of a whole data set."""

import json
import math

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.data import locate
from editharness.errors import BadInput
from editharness.judging import Judgement, rank
from editharness.serving.data_job import Keep, Top, score_data
from tests.cli.scoring import read_lines, run, write_lines, write_tasks
from tests.fakes import photo
from tests.loopback import Loopback


def judge_by(table, afterwards=lambda: None):
    def score(tasks):
        for task in tasks:
            scores = table[int(task.id[1:])]
            error = "it failed" if None in scores else None
            yield Judgement(id=task.id, scores=scores, ranking=rank(scores), error=error)
        afterwards()

    return score


def kept(data, table, **keep):
    out = data.with_name("out.jsonl")
    summary = score_data(locate(data), out, judge_by(table), {}, keep=Keep(**keep), overwrite=True)
    return [(int(row["id"][1:]), place) for row in read_lines(out) for place in row["kept"]], summary.top


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_tasks(tmp_path_factory.mktemp("data"), 3)


@given(
    st.lists(
        st.lists(st.sampled_from([None, 1.0, 2.5, 2.6, 5.0]), min_size=3, max_size=3), min_size=3, max_size=3
    ),
    st.sampled_from([1, 4, 100, "0.1%", "50%", "100%"]),
)
def test_exactly_the_highest_are_kept_in_input_order_and_ties_go_to_the_first(data, table, amount):
    scored = sorted((-s, n, place) for n, row in enumerate(table) for place, s in enumerate(row) if s)
    count = amount if isinstance(amount, int) else math.ceil(float(amount[:-1]) * len(scored) / 100)
    top, rest = scored[:count], scored[count:]
    found, cut = kept(data, table, top=Top(amount))
    assert found == sorted((n, place) for _, n, place in top)
    assert (cut.kept, cut.among, cut.lowest_score) == (len(top), len(scored), -top[-1][0] if top else None)
    assert cut.ties_left_out == sum(score == top[-1][0] for score, _, _ in rest)


def test_it_combines_with_the_other_filters(data):
    table = [[1.0, 2.0, 1.5], [4.0, 5.0, 4.5], [3.0, 1.0, 1.0]]
    assert kept(data, table, top=Top("50%"), best=True)[0] == [(1, 1), (2, 0)]
    assert kept(data, table, top=Top("50%"), min_score=4)[0] == [(1, 0), (1, 1), (1, 2)]


def test_an_image_that_is_replaced_before_the_writing_inherits_no_score(tmp_path):
    data = locate(write_tasks(tmp_path, 2))
    score = judge_by([[1.0, 2.0, 3.0]] * 2, lambda: photo(9).save(tmp_path / "0-fair.png"))
    with pytest.raises(BadInput, match="t0 changed while"):
        score_data(data, tmp_path / "out.jsonl", score, {}, keep=Keep(top=Top(2)))


def test_the_command_passes_over_a_bad_row_and_another_amount_asks_nothing_again(tmp_path):
    data = write_tasks(tmp_path, 3)
    write_lines(data, [*read_lines(data), {"id": "bad", "source": "0.png"}])
    command = "score", "--data", data, "--out", tmp_path / "out.parquet", "--no-cache"
    with Loopback() as server:
        status, output, _ = run(*command, "--top", "3", server=server)
        assert status == 1 and "Kept the top 3 of 9 edits" in output
        assert pq.read_table(tmp_path / "out.parquet")["editors"].to_pylist() == [["good"]] * 3
        server.seen.clear()
        summary = json.loads(run(*command, "--top", "50%", "--json", server=server)[1])
        assert (summary["resumed"], summary["top"]["kept"]) == (3, 5)
        assert not any(len(seen.images) > 1 for seen in server.seen)


@pytest.mark.parametrize("amount", ["0", "0%", "0.5", "101%", "-3", "half", ""])
def test_an_amount_that_means_nothing_is_refused(data, amount):
    status, _, errors = run("score", "--data", data, "--out", data.with_name("no.jsonl"), "--top", amount)
    assert status == 2 and "--top takes" in errors
