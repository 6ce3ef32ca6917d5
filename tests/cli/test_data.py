import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from editharness.data import Picture
from tests.cli.scoring import read_lines, run, write_lines, write_tasks
from tests.fakes import photo

MANUAL = (Path(__file__).parents[2] / "docs/data-sets.md").read_text().replace("\\\n", " ")
IMAGE = {"bytes": Picture(photo(0, 16)).encoded(), "path": None}
PICO = {"open_image_input_url": "https://example.com/s.jpg", "text": "P", "summarized_text": "p"}
PICO |= {"local_input_image": "s.png", "output_image": "a.png", "edit_type": "Add"}
# For each command in the manual: a row as its publisher lays it out, its files, and its scores.
PUBLISHED = {
    "pico/sft.jsonl": (PICO, ["pico/s.png", "pico/a.png"], None),
    "pico/preference.jsonl": (
        PICO | {"rejected_images": ["b.png", "c.png"]},
        ["pico/s.png", "pico/a.png", "pico/b.png", "pico/c.png"],
        [1, 0, 0],
    ),
    "omniedit/train.parquet": (
        {
            "src_img": IMAGE,
            "edited_img": IMAGE,
            "edited_prompt_list": ["P", "Q"],
            "o_score": 9.0,
            "pq_score": 9,
        },
        [],
        None,
    ),
    "imgedit/Parquet/add_part0.parquet": (
        {"input_images": ["0/original.png"], "output_images": ["0/result.png"], "prompt": "P"},
        ["imgedit/Singleturn/0/original.png", "imgedit/Singleturn/0/result.png"],
        None,
    ),
    "gptedit/train.json": (
        {
            "id": 0,
            "image": ["s.png", "a.png"],
            "conversations": [{"value": "<image>\nP"}, {"value": "<gen_image>"}],
        },
        ["gptedit/s.png", "gptedit/a.png"],
        None,
    ),
    "gedit/bench.parquet": (
        {"key": "k", "task_type": "add", "instruction": "P", "instruction_language": "en"}
        | {"input_image": IMAGE, "input_image_raw": IMAGE},
        ["gedit/results/mine/fullset/add/en/k.png"],
        None,
    ),
    "sharegpt/text_and_image_to_image.json": (
        {
            "input_prompt": "P",
            "input_image": ["s.png"],
            "output_image": "a.png",
            "output_image_resolution": [9, 9],
        },
        ["sharegpt/s.png", "sharegpt/a.png"],
        None,
    ),
    "magicbrush/train.parquet": (
        {"img_id": "1", "source_img": IMAGE, "mask_img": IMAGE, "instruction": "P", "target_img": IMAGE},
        [],
        None,
    ),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_manuals_command_reads_each_public_layout(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row, files, scores = PUBLISHED[name]
    for path in map(Path, [name, *files]):
        path.parent.mkdir(parents=True, exist_ok=True)
    for path in files:
        photo(0, 16).save(path)
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist([row]), name)
    else:
        Path(name).write_text(json.dumps([row] if name.endswith(".json") else row))
    code, output, errors = run(*shlex.split(re.search(rf"editharness (data {name}.*)", MANUAL)[1]), "--json")
    assert code == 0, output + errors
    (task,) = json.loads(output)["first"]
    assert (task["instruction"], task["scores"]) == ("P", scores)
    assert [path for path in task["sources"] + task["candidates"] if path.endswith(".png")] == files


def test_the_roles_counts_and_first_tasks_are_shown(tmp_path):
    code, output, _ = run("data", write_tasks(tmp_path, 3), "--show", 1)
    assert code == 0 and "Tasks: 3. Labelled: 3." in output and "No problems." in output
    assert re.search(r"not used +kind", output) and "0-good.png by good, scored 2" in output
    assert "t1" not in output


def test_text_that_the_terminal_cannot_show_is_escaped(tmp_path):
    data = write_lines(
        tmp_path / "d.jsonl", [read_lines(write_tasks(tmp_path, 1))[0] | {"instruction": "赤"}]
    )
    command = [sys.executable, "-m", "editharness", "data", data]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and rb"\u8d64" in done.stdout


def test_every_problem_is_listed_in_order(tmp_path):
    rows = read_lines(data := write_tasks(tmp_path, 3))
    (tmp_path / "0-fair.png").write_text("not an image")
    rows[1]["scores"] = None
    write_lines(data, [*rows, *[rows[2] | {"scores": [1]}] * 20])
    code, output, _ = run("data", data, "--json")
    problems = json.loads(output)["problems"]
    assert (code, len(problems)) == (2, 22)
    assert "0-fair.png is not an image" in problems[0] and "row 2: it has no scores" in problems[1]
