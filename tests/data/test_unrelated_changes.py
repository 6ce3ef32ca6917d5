"""Whatever is added, renamed or reordered beside the data, it is read as before or refused."""

import csv
import json
import random

import pytest

from editharness.data import read_demos
from editharness.errors import BadInput

SEEDS = range(150)
EDITORS = ("old", "new")
# Half of them could be taken for a role.
COLUMNS = "seed notes width x c date split task_type lang cost steps thumb gt_image mask caption".split()  # noqa: SIM905
COLUMNS += "target original text prompt label score model result image rank key vote name best".split()  # noqa: SIM905
FOLDERS = ["figures", "logs", "masks", "original", "inputs", "aaa", "zzz", ".cache"]
VALUES = [lambda n: n, lambda n: f"word{n}", lambda n: "", lambda n: f"other/{n}.png", lambda n: "AB"[n % 2]]


def wide(n):
    images = {"left_image": f"old/{n}.png", "right_image": f"new/{n}.png"}
    return [
        {"edit_prompt": f"P{n}", "input": f"sources/{n}.png", **images, "winner": ["left", "right"][n % 2]}
    ]


def long(n):
    task = {"instruction": f"P{n}", "source": f"sources/{n}.png"}
    return [task | {"output": f"{e}/{n}.png", "rating": int(n % 2 == i)} for i, e in enumerate(EDITORS)]


def in_folders(n):
    return [{"id": n, "instruction": f"P{n}", "model_a": "old", "model_b": "new", "winner": "AB"[n % 2]}]


def by_name(n):
    return [{"file": f"{n}.png", "instruction": f"P{n}", "winner": EDITORS[n % 2]}]


def gist(demos, folder):
    """What was asked of which source, and which edit people preferred to which."""

    def name(picture):
        return picture.path.relative_to(folder).as_posix()

    return sorted(
        (demo.instruction, name(source), name(candidate), score)
        for demo in demos
        for source in demo.sources
        for candidate, score in zip(demo.candidates, demo.scores, strict=True)
    )


def disturbed(rows, rng):
    for name in rng.sample([name for name in COLUMNS if name not in rows[0]], rng.randint(0, 3)):
        value = rng.choice(VALUES)
        # The rows of one task share its value, or a new id would rightly part them.
        rows = [
            row | {name: value(int((row.get("instruction") or row["edit_prompt"])[1:]) + 10)} for row in rows
        ]
    order = rng.sample(list(rows[0]), len(rows[0]))
    return [{name: row[name] for name in order} for row in rng.sample(rows, len(rows))]


def save(rows, path):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("layout", [wide, long, in_folders, by_name])
def test_the_reading_is_the_same_or_refused(tmp_path, layout):
    expected = [
        (f"P{n}", f"sources/{n}.png", f"{editor}/{n}.png", float(n % 2 == EDITORS.index(editor)))
        for n in range(4)
        for editor in sorted(EDITORS)
    ]
    read = 0
    for seed in SEEDS:
        rng, folder = random.Random(seed), tmp_path / str(seed)
        images = [f"{name}/{n}.png" for name in ("sources", *EDITORS) for n in range(4)]
        images += [f"{name}/plot.png" for name in rng.sample(FOLDERS, rng.randint(0, 1))]
        for image in images:
            (folder / image).parent.mkdir(parents=True, exist_ok=True)
            (folder / image).touch()
        path = folder / f"instructions.{rng.choice(['csv', 'jsonl'])}"
        save(disturbed([row for n in range(4) for row in layout(n)], rng), path)
        try:
            demos = read_demos(path if layout in (wide, long) else folder)
        except BadInput:
            continue
        assert (len(demos), gist(demos, folder)) == (4, expected), f"seed {seed}"
        read += 1
    assert read > len(SEEDS) / 4
