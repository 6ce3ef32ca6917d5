"""What `score --data` writes joins back to its input, and is never taken for people's labels."""

import csv
import datetime
import shutil
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from editharness import Harness
from editharness.data import Picture, locate, read_demos, read_tasks
from editharness.errors import BadInput
from editharness.evaluation.predictions import read_predictions
from editharness.evaluation.scored import read_scores
from editharness.serving.data_job import Keep, score_data
from tests.cli.scoring import read_lines, run, write_lines, write_tasks
from tests.fakes import FakeModel, marked, photo

SUFFIXES = [".jsonl", ".csv", ".parquet"]
ONE = {"instruction": "Paint it.", "source": "0.png", "candidate": "0-good.png"}


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tasks(tmp_path, 2)


def scored(data, out, keep=None):
    score_data(locate(data), out, Harness(judge=FakeModel(), cache=False).score_many, {}, keep=keep)
    return out


def votes(path, pairs):
    """People prefer the poor edit, and the judge the good one."""
    rows = [
        {
            "instruction": "- paint it",
            "source": f"{n}.png",
            "image_a": f"{n}-{a}.png",
            "image_b": f"{n}-{b}.png",
        }
        | {"winner": "A" if a == "poor" else "B"}
        for n, a, b in pairs
    ]
    return write_lines(path, rows)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_judges_scores_are_labels_only_on_request(tmp_path, suffix):
    data = votes(tmp_path / "votes.jsonl", [(0, "poor", "good")])
    out, pairs = (
        scored(data, tmp_path / f"s{suffix}"),
        scored(data, tmp_path / f"p{suffix}", Keep(pairs=True)),
    )
    twice = scored(out, tmp_path / f"twice{suffix}")
    for path in (out, pairs, twice):
        for columns in ([], ["scores=scores"], ["ranking=ranking"]):
            with pytest.raises(BadInput, match=r"labels=judge|has no column"):
                read_demos(path, columns)
        (demo,) = read_demos(path, ["labels=judge"])
        assert demo.candidates[demo.scores.index(max(demo.scores))].path.name == "0-good.png"
        assert demo.instruction == "- paint it"
    assert read_demos(out, ["winner=winner"])[0].scores == (1, 0)
    with pytest.raises(BadInput, match="a judge's"):
        read_demos(scored(data, tmp_path / f"best{suffix}", Keep(best=True)), ["winner=winner"])


def test_no_command_takes_them_by_accident(tmp_path):
    out = scored("data.jsonl", tmp_path / "s.jsonl")
    for command in (["eval", out], ["evolve", out, "--out", "run"], ["label", "data.jsonl", "--out", out]):
        code, _, errors = run(*command)
        assert code == 2 and "a judge's and not people's" in errors


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_predictions_follow_content_through_any_order_of_rows_and_candidates(tmp_path, suffix):
    out = scored(
        votes(tmp_path / "a.jsonl", [(0, "poor", "good"), (1, "poor", "fair")]), tmp_path / f"s{suffix}"
    )
    shutil.copy("0-good.png", "0-renamed.png")
    other = votes(tmp_path / "b.jsonl", [(1, "fair", "poor"), (0, "poor", "fair"), (0, "poor", "renamed")])
    assert [each.ranking for each in read_predictions(out, read_demos(other))] == [[[0], [1]], [], [[1], [0]]]


def test_predictions_that_cannot_be_about_these_images_are_refused(tmp_path):
    pairs = [(0, "poor", "good"), (1, "poor", "good")]
    out = scored(data := votes(tmp_path / "a.jsonl", pairs), tmp_path / "s.jsonl")
    (tmp_path / "away").mkdir()
    moved = shutil.copy(out, tmp_path / "away/s.jsonl")
    assert all(each.error is None for each in read_predictions(moved, read_demos(data)))
    with pytest.raises(BadInput, match="another set or order of images"):
        read_predictions(moved, read_demos(votes(tmp_path / "b.jsonl", pairs[::-1])))
    by_id = write_lines(tmp_path / "p.jsonl", [{"id": 1, "instruction": "Other.", "scores": [1, 2]}])
    with pytest.raises(BadInput, match="another instruction"):
        read_predictions(by_id, read_demos(data))
    photo(9, 48).save("1-good.png")
    with pytest.raises(BadInput, match=r"row 2: the image .*1-good\.png was replaced"):
        read_predictions(out, read_demos(data))


def test_text_comes_back_from_csv_without_its_guard(tmp_path):
    texts = ["- remove the dog", "=1+1", "'=1+1", "@home", "'quoted'", "-3"]
    out = scored([ONE | {"instruction": text, "=note": text} for text in texts], tmp_path / "s.csv")
    tasks = read_tasks(out, labels=False)
    assert [task.instruction for task in tasks] == [task.columns["=note"] for task in tasks] == texts


RATED = [
    ONE | {"candidate": f"0-{edit}.png", "rater": rater, "score": score}
    for edit, rater, score in [("good", "ann", 5), ("poor", "ann", 1), ("good", "bob", 2), ("poor", "bob", 4)]
]


def test_every_raters_values_come_back(tmp_path):
    (row,) = read_lines(scored(RATED, tmp_path / "s.jsonl"))
    assert (row["rater"], row["score"]) == ([["ann", "bob"]] * 2, [[5, 2], [1, 4]])
    (row,) = pq.read_table(out := scored(RATED, tmp_path / "s.parquet")).to_pylist()
    found = [
        (each["candidate"], each["cells"]["rater"], each["cells"]["score"]) for each in row["input_rows"]
    ]
    assert found == [(0, "ann", 5), (1, "ann", 1), (0, "bob", 2), (1, "bob", 4)]
    assert next(read_scores(out)).cells["score"] == [[5, 2], [1, 4]]
    (row,) = pq.read_table(scored(RATED[:2], tmp_path / "best.parquet", Keep(best=True))).to_pylist()
    assert (row["score"], row["input_rows"]) == (5, None)


def test_the_rows_of_a_wrong_task_come_back_too(tmp_path):
    (row,) = read_lines(scored([RATED[0], RATED[1] | {"candidate": 7}], tmp_path / "s.jsonl"))
    assert "row 2" in row["error"] and (row["candidate"], row["score"]) == (["0-good.png", 7], [5, 1])


def test_an_index_without_a_name_and_a_numbered_id_come_back(tmp_path):
    (tmp_path / "d.csv").write_text(",instruction,source,candidate\n70,Paint it.,0.png,0-good.png\n")
    with scored("d.csv", tmp_path / "s.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["unnamed_1"] == "70"
    rows = [ONE | {"id": 7, "seed": 2**64 - 1}]
    for row in (
        read_lines(scored(rows, tmp_path / "s.jsonl"))
        + pq.read_table(scored(rows, tmp_path / "s.parquet")).to_pylist()
    ):
        assert (row["id"], row["input_id"], row["seed"]) == ("7", 7, 2**64 - 1)


def test_parquet_gives_each_value_back_in_its_type(tmp_path):
    extra = {
        "when": pa.array([datetime.datetime(2024, 1, 2)], pa.timestamp("ns", "UTC")),
        "price": pa.array([Decimal("1.50")], pa.decimal128(6, 2)),
        "seed": pa.array([2**64 - 1], pa.uint64()),
        "turn": pa.array([1], pa.int8()),
        "kind": pa.array(["add"]).dictionary_encode(),
        "tags": pa.array([[("a", 1.5)]], pa.map_(pa.string(), pa.float32())),
        "box": pa.array([{"corner": [1, 2]}]),
        "nothing": pa.array([None], pa.date32()),
    }
    pq.write_table(pa.table({name: [cell] for name, cell in ONE.items()} | extra), "d.parquet")
    written = pq.read_table(scored("d.parquet", tmp_path / "s.parquet"))
    assert written.select(list(extra)).equals(pq.read_table("d.parquet").select(list(extra)))


@pytest.mark.parametrize("keep", [Keep(), Keep(best=True), Keep(pairs=True)])
def test_scored_shards_load_together_with_their_images(tmp_path, keep):
    import datasets

    def row(n, quality, **changes):
        source, edit = (
            {"bytes": Picture(i).encoded(), "path": "x.png"} for i in (photo(n), marked(photo(n), quality))
        )
        return {
            "instruction": "P",
            "source_img": source,
            "mask": source,
            "target_img": edit,
            "kind": 1,
            "turn": n,
        } | changes

    features = dict.fromkeys(["source_img", "mask", "target_img"], datasets.Image())
    features |= {"instruction": datasets.Value("string"), "turn": datasets.Value("int32")}
    features |= {"kind": datasets.ClassLabel(names=["add", "remove"])}
    shards = [
        [row(0, 0.9), row(0, 0.1, turn=5), row(1, 0.5)],
        [row(2, 0.5, target_img={"bytes": b"broken", "path": None})],
        [row(3, 0.5, instruction="")],
    ]
    for n, rows in enumerate(shards):
        datasets.Dataset.from_list(rows, datasets.Features(features)).to_parquet(f"{n}.parquet")
    outs = [str(scored(f"{n}.parquet", tmp_path / f"s{n}.parquet", keep)) for n in range(3)]
    assert all(pq.read_schema(out).equals(pq.read_schema(outs[0]), check_metadata=True) for out in outs)
    whole = datasets.Dataset(pa.concat_tables(map(pq.read_table, outs)))
    first = whole[0]
    edit = first["chosen"] if keep.pairs else first["candidates"][0]
    assert edit.tobytes() == marked(photo(0), 0.9).tobytes() and first["source"].size == first["mask"].size
    assert whole.features["kind"].int2str(first["kind"]) == "remove"
    assert pq.read_table(outs[0])["source"][0]["path"].as_py() == "x.png"
    if keep == Keep():
        (wrong,) = pq.read_table(outs[2]).to_pylist()
        assert wrong["input_rows"][0]["cells"]["target_img"] == shards[2][0]["target_img"]
        assert "row 1" in wrong["error"]
