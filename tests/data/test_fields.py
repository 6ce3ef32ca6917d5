import json

import pytest

from editharness.data import read_demos, read_tasks
from editharness.errors import BadInput

RATED = {"instruction": "P", "source": "s.png", "candidates": ["a.png"], "scores": [8]}


@pytest.mark.parametrize("packed", [lambda value: value, json.dumps, repr])
def test_a_nested_field_can_hold_the_scores(packed):
    (demo,) = read_demos([RATED | {"aspects": packed({"quality": 6.5})}], ["scores=aspects.quality"])
    assert demo.scores == (6.5,) and "aspects.quality" not in demo.columns


def test_a_column_with_a_dot_in_its_name_comes_first():
    row = RATED | {"aspects": {"quality": 1}, "aspects.quality": 2}
    assert read_demos([row], ["scores=aspects.quality"])[0].scores == (2,)


def test_a_field_that_no_row_has_is_named_and_a_row_without_it_has_no_scores():
    rows = [RATED | {"aspects": {"quality": 1}}, RATED | {"aspects": {}}]
    with pytest.raises(BadInput, match=r"no column 'aspects\.qualty'"):
        read_demos(rows, ["scores=aspects.qualty"])
    with pytest.raises(BadInput, match="row 2: it has no scores"):
        read_demos(rows, ["scores=aspects.quality"])


def test_list_items_and_the_members_of_a_list_of_objects():
    edits = [{"file": "a.png", "mark": 1}, {"file": "b.png", "mark": 2}]
    row = {"files": ["x.png", "s.png"], "turns": [{"text": "P"}, {"text": "Q"}], "made": edits}
    columns = ["source=files[-1]", "instruction=turns.0.text", "candidates=made.file", "scores=made.mark"]
    (demo,) = read_demos([row], columns)
    assert (demo.instruction, demo.sources[0].name, demo.scores) == ("P", "s.png", (1, 2))
    assert [picture.name for picture in demo.candidates] == ["a.png", "b.png"]


def test_a_template_makes_a_path_and_no_cell_leads_it_out_of_its_folder():
    row, columns = {"instruction": "P", "source": "s.png", "key": 7.0}, ["candidates=results/{key}.png"]
    assert read_tasks([row], columns)[0].candidates[0].name == "results/7.png"
    for key in ("../up", "/etc/x", ""):
        with pytest.raises(BadInput, match=r"row 2: .* cannot be part of"):
            read_tasks([row, row | {"key": key}], columns)
