import json
import subprocess
import sys
import threading

import pytest
from PIL import Image

from editharness.data import read_demos
from tests.cli.scoring import read_lines, run, write_lines, write_tasks
from tests.fakes import marked, photo
from tests.loopback import Loopback, Status


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "0.001")
    write_tasks(tmp_path, 3)
    with Loopback() as server:
        yield server


def one(server, *arguments):
    return run("score", "--source", "0.png", "--instruction", "Paint the corner.", *arguments, server=server)


def many(server, *options, data="data.jsonl", out="out.jsonl"):
    return run("score", "--data", data, "--out", out, "--no-cache", *options, server=server)


def summary(server, *options):
    return json.loads(many(server, "--json", *options)[1])


def test_one_task_is_ranked_and_explained(server):
    code, output, _ = one(server, "0-poor.png", "0-good.png")
    assert code == 0 and output.index("0-good.png") < output.index("0-poor.png") and "base: " in output
    judgement = json.loads(one(server, "0-poor.png", "0-good.png", "--source", "1.png", "--json")[1])
    assert judgement["ranking"] == [[1], [0]] and len(server.seen[-1].images) == 3


def test_a_candidate_may_differ_from_its_source_in_size_and_shape(server):
    Image.open("0-good.png").resize((150, 60)).save("wide.png")
    assert json.loads(one(server, "0-poor.png", "wide.png", "--json")[1])["ranking"] == [[1], [0]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.png"], "absent.png"),
        (["data.jsonl"], "not an image"),
        ([], "CANDIDATE"),
        (["0-good.png", "--best"], "go with --data"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_met(server, arguments, cause):
    code, output, errors = one(server, *arguments)
    assert (code, output, server.seen) == (2, "", []) and cause in errors


def test_a_refusal_is_unscored(server):
    server.fault = lambda seen: Status(500) if seen.images[1:] and seen.quality > 0.8 else None
    code, output, _ = one(server, "0-poor.png", "0-good.png")
    assert code == 1 and "unscored  0-good.png" in output


def test_bad_tasks_are_marked_and_the_rest_scored_with_their_columns(server, tmp_path):
    rows = read_lines(tmp_path / "data.jsonl")
    rows[0]["candidates"][0] = "absent.png"
    del rows[1]["instruction"]
    write_lines(tmp_path / "data.jsonl", rows)
    code, _, errors = many(server, out="results/out.jsonl")
    partly, wrong, fine = read_lines(tmp_path / "results/out.jsonl")
    assert code == 1 and "row 1" in errors and "row 2" in errors
    assert (partly["scores"][0], partly["ranking"]) == (None, [[1], [2]]) and "absent.png" in partly["error"]
    assert (wrong["id"], wrong["ranking"], wrong["kind"]) == ("t1", [], "odd") and "row 2" in wrong["error"]
    assert (fine["error"], fine["input_scores"], fine["source"]) == (None, [0, 2, 1], "../2.png")


def test_only_what_failed_or_changed_is_scored_again(server, tmp_path):
    (tmp_path / "1-fair.png").rename("aside.png")
    assert summary(server)["unscored"] == 1
    (tmp_path / "aside.png").rename("1-fair.png")
    marked(photo(2, 48), 1.0).save("2-poor.png")
    assert summary(server)["resumed"] == 1
    written = read_lines(tmp_path / "out.jsonl")
    assert [row["ranking"][0] for row in written] == [[1], [1], [0]]
    server.yes = lambda seen: 0.5
    assert summary(server)["resumed"] == 3 and read_lines(tmp_path / "out.jsonl") == written


def test_a_killed_run_resumes_and_a_live_one_is_left_alone(server, tmp_path):
    rows = read_lines(tmp_path / "data.jsonl")
    write_lines(tmp_path / "data.jsonl", [*rows[:2], rows[2] | {"instruction": "Take for ever."}])
    server.fault = lambda seen: "hang" if "for ever" in seen.text else None
    judge = ["--judge", "openai:judge", "--judge-url", server.url]
    command = [sys.executable, "-m", "editharness", "score", "--data", "data.jsonl", "--out", "out.jsonl"]
    out = tmp_path / "out.jsonl"
    with subprocess.Popen([*command, *judge]) as process:
        try:
            while process.poll() is None and (not out.exists() or out.read_text().count("\n") < 2):
                threading.Event().wait(0.05)
            assert "another run is writing" in many(server)[2]
        finally:
            process.kill()
    server.fault = lambda seen: None
    assert summary(server)["resumed"] == 2
    assert [row["id"] for row in read_lines(out)] == ["t0", "t1", "t2"]


def test_another_jobs_output_is_never_mixed_in_or_lost(server, tmp_path):
    many(server)
    before = (tmp_path / "out.jsonl").read_bytes()
    write_lines(tmp_path / "other.jsonl", read_lines(tmp_path / "data.jsonl")[:1])
    assert "another input" in many(server, data="other.jsonl")[2]
    assert "another library" in many(server, "--mode", "reasoned")[2]
    assert "--overwrite" in many(server, out="other.jsonl")[2]
    assert (tmp_path / "out.jsonl").read_bytes() == before
    assert many(server, "--overwrite", data="other.jsonl")[0] == 0
    assert len(read_lines(tmp_path / "out.jsonl")) == 1


def test_the_input_is_never_overwritten(server, tmp_path):
    (tmp_path / "link.jsonl").symlink_to("data.jsonl")
    for out in ("data.jsonl", "link.jsonl"):
        code, _, errors = many(server, "--overwrite", out=out)
        assert code == 2 and "is the input" in errors
    assert len(read_demos("data.jsonl")) == 3


def test_filters_and_pairs(server, tmp_path):
    def kept(*options):
        assert many(server, *options)[0] == 0
        return read_lines(tmp_path / "out.jsonl")

    fair = kept()[0]["scores"][2]
    best = kept("--best")[0]
    assert (best["candidates"], best["editors"], best["ranking"]) == (["0-good.png"], ["good"], [[0]])
    assert kept("--min-score", fair - 0.01)[0]["kept"] == [1, 2] and kept("--min-score", 5) == []
    assert len(kept("--pairs")) == 9
    assert [row["rejected_editor"] for row in kept("--pairs", "--best")[:2]] == ["poor", "fair"]
    taught = read_demos("out.jsonl", ["labels=judge"])
    assert [p.name for p in taught[0].candidates] == ["0-good.png", "0-poor.png"]


def test_the_best_of_long_rows_keeps_its_own_cells(server, tmp_path):
    rows = [f"{n}.png,Paint it.,{n}-{e}.png,{e}{n},cat" for e in ("poor", "good") for n in range(2)]
    (tmp_path / "long.csv").write_text("\n".join(["source,prompt,output,seed,label", *rows]))
    assert many(server, "--best", data="long.csv")[0] == 0
    written = [(row["seed"], row["label"]) for row in read_lines(tmp_path / "out.jsonl")]
    assert written == [(["good0"], "cat"), (["good1"], "cat")]
