"""Aspects, from a harness to each place that they reach."""

import json

import pytest
from PIL import Image, ImageFilter

from editharness import Harness, Library
from editharness.data import Picture, locate, read_demos
from editharness.editharness_client import BadCall, Unscored, rewards
from editharness.errors import BadInput
from editharness.evaluation.aspects import evaluate_aspects
from editharness.evaluation.scored import read_scores
from editharness.evaluation.summary import summarise
from editharness.judging import base
from editharness.library import Weighing, Weight
from editharness.serving.data_job import Keep, score_data
from editharness.training.reward import FlowGRPOReward
from tests.cli.scoring import read_lines, run, write_lines, write_tasks
from tests.evaluation.scored_rows import scored_row
from tests.fakes import KEPT, FakeModel, marked, photo, quality_of
from tests.serving.running import INSTRUCTION, b64, serving

CLEAN = base.QUESTIONS[base.CLEAN]
SOURCE = photo()
EDIT = marked(SOURCE, 1)
NO_LOOKS = Library(weighing=Weighing(weights={"base": {base.CLEAN: Weight(weight=0)}}))


def trade_off(question):
    """The higher the mark, the better the instruction is followed and the less is kept."""
    if not any(isinstance(part, Picture) for part in question.context):
        return 0.01
    chance = 0.1 + 0.8 * quality_of(question.context)
    return 0.75 if CLEAN in question.text else 1 - chance if KEPT in question.text else chance


def harness(library=None):
    return Harness(library, judge=FakeModel(trade_off), cache=False)


def values(aspects):
    return pytest.approx(list(aspects.model_dump().values()))


def test_each_aspect_follows_its_own_questions_and_rules():
    blank, blurred = Image.new("RGB", SOURCE.size), EDIT.filter(ImageFilter.GaussianBlur(3))
    judgement = harness().score(INSTRUCTION, SOURCE, [EDIT, SOURCE, blank, blurred, b"broken"])
    good, unchanged, empty, soft, broken = judgement.aspects
    assert values(good) == [4.6, 1.4, 4]
    assert values(unchanged) == [1, 5, 5]
    assert values(empty) == [1, 1, 1]
    assert soft.looks < 2.5 < soft.instruction
    assert broken is None
    assert judgement.only([2, 0]).aspects == [empty, good]


def test_a_rule_that_is_off_and_a_question_that_is_not_asked_say_nothing():
    lenient = Library(weighing=Weighing(rules={"unchanged": False}))
    assert harness(lenient).score(INSTRUCTION, SOURCE, [SOURCE]).aspects[0].instruction > 1
    assert harness(NO_LOOKS).score(INSTRUCTION, SOURCE, [EDIT, SOURCE]).scores_on("looks") == [None, None]
    assert harness(Library(base=False)).score(INSTRUCTION, SOURCE, [EDIT]).aspects == []


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_aspects_reach_scores_their_summary_and_eval(tmp_path, suffix):
    rated = {"alignment": [1, 9, 5], "consistency": [1, 9, 5]}
    data = write_tasks(tmp_path, 3)
    write_lines(data, [row | {"aspects": rated} for row in read_lines(data)])
    out, best = tmp_path / f"scores.{suffix}", tmp_path / f"best.{suffix}"
    score_data(locate(data), out, harness().score_many, {})
    score_data(locate(data), best, harness().score_many, {}, keep=Keep(best=True))

    first = next(read_scores(out))
    assert first.judgement.scores_on("instruction") == pytest.approx([1.72, 4.28, 3], abs=0.02)
    assert first.cells["input_aspects"]
    assert len(next(read_scores(best)).judgement.aspects) == 1
    kept = {group.name: group.aspects["kept"].value for group in summarise(out).by["editor"]}
    assert kept == pytest.approx({"poor": 4.28, "fair": 3, "good": 1.72}, abs=0.02)
    assert "Instruction" in run("summary", out)[1]

    results = json.loads(run("eval", data, "--predictions", out, "--json")[1])["aspects"]
    assert {name: own["pair_accuracy"]["value"] for name, own in results.items()} == {
        "instruction": 1,
        "kept": 0,
    }
    assert "Aspect" in run("eval", data, "--predictions", out)[1]


def test_ratings_of_single_edits_are_correlated_and_a_bad_one_is_named(tmp_path):
    data = write_tasks(tmp_path, 3)
    rows = [
        row
        | {
            "candidates": [row["candidates"][n]],
            "editors": None,
            "scores": [3],
            "aspects": {"alignment": rating},
        }
        for n, (row, rating) in enumerate(zip(read_lines(data), (2, 9, 6), strict=True))
    ]
    demos = read_demos(write_lines(data, rows))
    judgements = harness().score_batch(demos)
    assert evaluate_aspects(demos, judgements)["instruction"].rank_correlation.value == pytest.approx(1)
    rows[1]["aspects"] = {"quality": "fine"}
    with pytest.raises(BadInput, match=r"data\.jsonl, row 2: in its aspects, the score 'fine'"):
        evaluate_aspects(read_demos(write_lines(data, rows)), judgements)


def test_in_an_earlier_file_of_scores_the_column_is_the_users_own(tmp_path):
    scores = write_lines(tmp_path / "scores.jsonl", [scored_row(0, {"a": 3}, aspects={"alignment": 7})])
    overall = summarise(scores).overall
    assert (overall.mean.value, overall.aspects) == (3, {})


def test_trainers_can_be_rewarded_for_an_aspect():
    batch = [INSTRUCTION] * 2, [SOURCE] * 2, [EDIT, SOURCE]
    given, _ = FlowGRPOReward(harness(), scale=(0, 1), aspects=["kept"])(batch[2], batch[0], None, batch[1])
    assert list(given) == ["avg", "kept"] and given["kept"] == pytest.approx([0.1, 1])

    source, edit = b64(SOURCE), b64(EDIT)
    history = [{"text": INSTRUCTION, "image_b64": source}, {"image_b64": edit}]
    names = ["editharness_instruction", "editharness_looks"]
    with serving(harness(NO_LOOKS)) as server:
        url = str(server.base_url)
        assert rewards(url, *batch, aspect="instruction") == pytest.approx([4.6, 1])
        with pytest.raises(Unscored, match="asks nothing about the aspect looks"):
            rewards(url, *batch, aspect="looks")
        with pytest.raises(BadCall, match="instruction, kept, looks"):
            rewards(url, *batch, aspect="style")

        assert set(names) < set(server.get("/kept/health").json()["rewards"])
        body = {"prompt": [INSTRUCTION], "image": [edit], "condition_images": [[source]]}
        assert server.post("/kept/compute", json=body).json()["rewards"] == pytest.approx([1.4])
        answer = server.post(
            "/score", json={"requests": [{"history": history, "required_rewards": names}]}
        ).json()
        assert answer["results"] == [{names[0]: {"score": pytest.approx(4.6)}}]
        assert list(answer["errors"][0]) == names[1:]
