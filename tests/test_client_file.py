"""The client that other people's trainers copy. `RewardClient` covers the parts that the two share."""

import ast
import io
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL
import pytest
import torch
from PIL import Image

from editharness.data import Picture
from editharness.editharness_client import BadCall, Client, Task, Unscored, image_file, rewards
from tests.fakes import marked, photo
from tests.serving.running import INSTRUCTION, AbsentJudge, harness_of, in_process, metric, serving

PROGRAM = """
from PIL import Image
from editharness_client import rewards
print(rewards({url!r}, [{instruction!r}], [Image.open("source.png")], ["edit.png"]))
"""


@pytest.fixture(scope="module")
def server():
    with serving() as client:
        yield client


@pytest.fixture
def url(server):
    return str(server.base_url)


def test_the_served_file_scores_with_nothing_but_pillow(server, url, tmp_path):
    code = server.get("/editharness_client.py").text
    ast.parse(code, feature_version=(3, 10))
    (tmp_path / "editharness_client.py").write_text(code)
    for package in Path(PIL.__file__).parents[1].glob("[Pp][Ii][Ll]*"):
        (tmp_path / package.name).symlink_to(package)
    photo().save(tmp_path / "source.png")
    marked(photo(), 0.9).save(tmp_path / "edit.png")
    # Without site-packages and PYTHONPATH, only this folder and the standard library can be imported.
    line = [sys.executable, "-S", "-E", "-c", PROGRAM.format(url=url, instruction=INSTRUCTION)]
    assert subprocess.check_output(line, cwd=tmp_path, text=True).strip() == str(in_process(0.9))


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.stack,
        lambda images: np.stack(images) / 255,
        lambda images: torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2),
        lambda images: (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255).half().requires_grad_(),
    ],
    ids=["images", "array", "floats", "tensor", "half"],
)
def test_images_in_any_form_get_their_rewards_in_order(url, form):
    sources = [photo(0), photo(1), photo(0)]
    edits = list(map(marked, sources, [0.2, 0.9, 0.6]))
    expected = in_process(0.2) + in_process(0.9, seed=1) + in_process(0.6)
    assert rewards(url, [INSTRUCTION] * 3, form(sources), form(edits)) == expected


def test_edits_that_share_a_source_and_an_instruction_are_one_task():
    harness, widths = harness_of(), []
    score_batch = harness.score_batch
    harness.score_batch = lambda tasks: widths.extend(len(t.candidates) for t in tasks) or score_batch(tasks)
    with serving(harness) as server:
        sources = [photo(0), photo(1), photo(0), photo(0)]
        rewards(str(server.base_url), ["a", "a", "a", "b"], sources, [marked(photo(), 1)] * 4)
    assert sorted(widths) == [1, 1, 2]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "I", "I;16"])
def test_the_server_sees_an_image_as_a_harness_in_process_does(mode):
    image = photo().crop((0, 0, 96, 48))
    image = image.convert("L").convert(mode) if mode[0] == "I" else image.convert(mode)
    if "A" in mode:
        image.putalpha(128)
    exif = image.getexif()
    exif[0x0112] = 6
    image.info["exif"] = exif.tobytes()
    assert Picture(image_file(image)).pixels() == Picture(image).pixels()
    assert Picture(image).pixels().size == (48, 96)


def test_one_opened_file_may_be_the_source_of_many_edits():
    photo(size=700).save(file := io.BytesIO(), "PNG")
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(image_file, [Image.open(file)] * 8))) == 1


def test_the_scale_of_0_to_1_has_the_source_itself_at_0(url):
    given = rewards(url, [INSTRUCTION] * 2, [photo()] * 2, [photo(), marked(photo(), 0.9)], scale=(0, 1))
    assert given == [0, pytest.approx((in_process(0.9)[0] - 1) / 4)]


@pytest.mark.parametrize("side", [0, 1], ids=["source", "edit"])
def test_a_bad_image_never_gets_a_number(url, side):
    images = [photo(), photo()], [marked(photo(), 0.9)] * 2
    images[side][1] = np.full((8, 8, 3), np.nan)
    with pytest.raises(Unscored, match=r"image 1 has no reward.*NaN"):
        rewards(url, [INSTRUCTION] * 2, *images)
    sound, failed = rewards(url, [INSTRUCTION] * 2, *images, unscored="nan")
    assert [sound] == in_process(0.9) and math.isnan(failed)


@pytest.mark.parametrize(
    ("instructions", "sources", "cause"),
    [("a", [b""], "a list of instructions"), (["a"], None, "a list of sources"), (["a"], [], "0 sources")],
)
def test_a_wrong_call_is_named(url, instructions, sources, cause):
    with pytest.raises(BadCall, match=cause):
        rewards(url, instructions, sources, [photo()])


def test_a_task_without_candidates_gets_its_cause(url):
    [judgement] = Client(url).judge([Task(INSTRUCTION, [photo()], [])])
    assert judgement["scores"] == [] and "candidate" in judgement["error"]


def test_an_outage_of_the_judge_is_waited_out_within_patience():
    batch = [INSTRUCTION], [photo()], [marked(photo(), 0.9)]
    with serving(harness_of(judge := AbsentJudge(seconds=60))) as server:
        with pytest.raises(Unscored, match="the judge is away"):
            rewards(str(server.base_url), *batch, patience=0)
        judge.leave(seconds=0.5)
        assert rewards(str(server.base_url), *batch) == in_process(0.9)
        assert metric(server, "editharness_candidates_total", outcome="unscored") == 2


def test_the_token_goes_to_no_proxy(monkeypatch):
    monkeypatch.setenv("EDITHARNESS_TOKEN", "correct-horse")
    with serving(token="correct-horse") as server, serving() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, str(proxy.base_url))
        monkeypatch.setenv("no_proxy", "")
        assert rewards(str(server.base_url), [INSTRUCTION], [photo()], [photo()]) == [1]
        assert metric(proxy, "editharness_requests_total") == 0
