"""A table is read as it was meant, or refused with the option that settles it."""

import re
import shlex

import pytest

from editharness.data import describe, locate, read_demos, read_tasks, stream_tasks
from editharness.errors import BadInput

TASK = {"instruction": "P", "source": "s.png"}
ONE = TASK | {"output": "a.png"}
PAIR = TASK | {"image_a": "a.png", "image_b": "b.png"}
UNPROMPTED = {"input_image": "s.png", "output_image": "a.png"}


def names(pictures):
    return [picture.name for picture in pictures]


@pytest.mark.parametrize(
    ("row", "option"),
    [
        (ONE | {"target_image": "t.png"}, "candidates=output"),
        (ONE | {"output_1": "b.png", "output_2": "c.png"}, "candidates=output_1,output_2"),
        (ONE | {"original": "o.png"}, "source=original"),
        (ONE | {"style_reference": "r.png"}, "candidates=output"),
        (ONE | {"rejected_images": ["r.png"]}, "candidates=output"),
        (ONE | {"extra": {"bytes": b"\x89PNG", "path": None}}, "candidates=output"),
        (PAIR | {"Image A": "c.png", "Image B": "d.png"}, "candidates=image_a,image_b"),
        (PAIR | {"image_c": "n/a"}, "candidates=image_a,image_b"),
        (UNPROMPTED | {"prompt": "a cat", "edit": "P"}, "instruction=edit"),
        (UNPROMPTED | {"text": "a cat", "edit_prompt": "P"}, "instruction=edit_prompt"),
        (ONE | {"sample_id": 1, "key": 2}, "id=key"),
        (PAIR | {"winner": "A", "score_a": 1, "score_b": 2}, "scores=score_a,score_b"),
        (PAIR | {"winner": "A", "choice": "B"}, "winner=choice"),
        (PAIR | {"winner": "A", "winner_after_review": "B"}, "winner=winner"),
        (ONE | {"score": 1, "human_rating": 2}, "scores=score"),
        (TASK | {"chosen": "a.png", "rejected": "b.png", "vote": "B"}, "winner=vote"),
        (PAIR | {"vote_1": 2, "vote_2": 1}, "scores=vote_1,vote_2"),
        (PAIR | {"votes": [2, 1]}, "scores=votes"),
    ],
)
def test_two_readings_are_refused_and_the_option_named_settles_it(row, option):
    with pytest.raises(BadInput, match=r"^the rows") as refusal:
        list(stream_tasks([row]))
    assert f"--column {shlex.quote(option)}" in str(refusal.value)
    assert len(read_tasks([row], [option])) == 1


def test_a_rival_that_appears_late_stops_the_whole_table():
    with pytest.raises(BadInput, match="'gt' holds images"):
        list(stream_tasks([PAIR | {"gt": ""}] * 150 + [PAIR | {"gt": "t.png"}]))


def test_labels_cannot_stop_what_reads_none():
    assert read_tasks([PAIR | {"winner": "A", "choice": "B", "user": 1, "worker": 2}], labels=False)


@pytest.mark.parametrize("later", [("output_2", "output_3"), ("output.1", "output.2")])
def test_numbered_columns_go_on_from_a_plain_one(later):
    row = dict(zip(later, ("b.png", "c.png"), strict=True)) | ONE | {"source_2": "t.png", "winner": "A"}
    (demo,) = read_demos([row])
    assert names(demo.sources + demo.candidates) == ["s.png", "t.png", "a.png", "b.png", "c.png"]
    assert demo.scores == (1, 0, 0)


def test_repeated_columns_of_a_label_are_raters():
    assert read_demos([PAIR | {"winner": "A", "winner.1": "B", "winner.2": "B"}])[0].scores == (0, 1)
    assert read_demos([ONE | {"rating": 1, "rating_2": 4}])[0].scores == (2.5,)


def test_a_letter_in_a_name_makes_no_label():
    with pytest.raises(BadInput, match="no scores"):
        read_demos([PAIR | {"f_score": 1, "z_score": 2}])


def test_scores_and_editors_follow_their_candidates_in_any_order():
    row = PAIR | {"score_a": 1, "score_b": 5, "model_a": "old", "model_b": "new"}
    (demo,) = read_demos([row], ["candidates=image_b,image_a"])
    assert (names(demo.candidates), demo.scores, demo.editors) == (["b.png", "a.png"], (5, 1), ("new", "old"))


def test_a_mask_and_an_address_are_not_in_the_way():
    (task,) = read_tasks([ONE | {"mask_img": "m.png", "input_url": "https://example.com/s.png"}])
    assert names(task.sources + task.candidates) == ["s.png", "a.png"]


def test_a_stored_label_is_read_whatever_came_along_with_it():
    label = {"id": "1", **TASK, "candidates": ["a.png", "b.png"], "scores": [0, 1]}
    (demo,) = read_demos([label | {"target": "t.png", "source_2": "u.png", "score_a": 5, "score_b": 1}])
    assert (names(demo.sources), demo.scores) == (["s.png"], (0, 1))


def test_a_role_that_no_row_fills_is_said_once():
    with pytest.raises(BadInput) as refusal:
        list(stream_tasks([UNPROMPTED] * 300))
    assert re.fullmatch(r"the rows: no column holds the instruction.*", str(refusal.value))
    assert len(list(stream_tasks([UNPROMPTED] * 300 + [ONE]))) == 301


def test_the_reading_fits_on_one_line():
    line = describe(locate([PAIR | {"vote": "A", "seed": 7}]))
    assert (
        line
        == "Reading the rows: instruction; source; candidates=image_a,image_b; winner=vote. Not used: seed."
    )
