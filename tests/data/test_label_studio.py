import csv
import json

import pytest

from editharness.data import read_demos
from editharness.errors import BadInput

FILES = "/data/local-files/?d="
DATA = {
    "prompt": "P",
    "source": f"{FILES}in/a%20cup.png",
    "image_a": "/data/upload/3/a.png",
    "image_b": "b.png",
}


def annotation(who, **values):
    result = [{"from_name": name, "to_name": "edit", "value": value} for name, value in values.items()]
    return {"id": who, "completed_by": who, "result": result, "was_cancelled": not values}


def export(tmp_path, *annotations, more=()):
    task = {"id": 7, "data": DATA, "annotations": annotations, "predictions": [{"score": 0.9}]}
    (tmp_path / "d.json").write_text(json.dumps([task, *more]))
    return tmp_path / "d.json"


def test_the_full_export_has_a_vote_for_each_annotation_that_was_not_skipped(tmp_path):
    votes = [annotation(n, pw={"selected": side}) for n, side in enumerate(["left", "right", "right"])]
    votes[0] = annotation(0, pw={"selected": "left"}, reason={"text": ["Sharper."]})
    skipped = {"id": 8, "data": DATA | {"prompt": "Q"}, "annotations": [annotation(1)]}
    (demo,) = read_demos(export(tmp_path, *votes, annotation(3), more=[skipped]))
    assert (demo.id, demo.scores, len(demo.votes), demo.reason) == ("7", (0, 1), 3, "Sharper.")
    assert [demo.sources[0].path, demo.candidates[0].path] == [
        tmp_path / "in/a cup.png",
        tmp_path / "upload/3/a.png",
    ]


def test_ratings_and_choices(tmp_path):
    rated = [annotation(n, stars_a={"rating": 1 + n}, stars_b={"rating": 5}) for n in range(2)]
    assert read_demos(export(tmp_path, *rated))[0].scores == (1.5, 5)
    assert read_demos(export(tmp_path, annotation(1, choice={"choices": ["B"]})))[0].scores == (0, 1)


def test_what_was_never_labelled_or_is_malformed_is_named(tmp_path):
    for annotations, cause in [([], "it has no scores"), ([{"result": 7}], "its annotations are not")]:
        more = [{"id": 8, "data": DATA | {"prompt": "Q"}, "annotations": annotations}]
        with pytest.raises(BadInput, match=f"row 2: {cause}"):
            read_demos(export(tmp_path, annotation(1, pw={"selected": "left"}), more=more))


@pytest.mark.parametrize(
    "answers",
    [
        {"comparison": [{"selected": "right"}]},
        {"winner": {"selected": "right"}},
        {"rating_a": [{"rating": 0}], "rating_b": [{"rating": 1}]},
    ],
)
def test_the_flat_exports(tmp_path, answers):
    row = DATA | {"id": 7, "annotator": 1, "annotation_id": 3, "lead_time": 2.5}
    with (tmp_path / "d.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*row, *answers], [*row.values(), *map(json.dumps, answers.values())]])
    assert read_demos([row | answers])[0].scores == read_demos(tmp_path / "d.csv")[0].scores == (0, 1)
