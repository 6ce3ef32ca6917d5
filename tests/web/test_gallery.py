import base64
import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

from editharness.data import Picture, locate
from editharness.judging import Harness
from editharness.serving.data_job import Keep, score_data
from editharness.web.gallery import write_gallery
from editharness.web.thumbnails import thumbnail
from tests.cli.scoring import read_lines, run, write_lines
from tests.fakes import DONE, FakeModel, intent_reply, marked, photo
from tests.web.pages import MARKUP, fits_the_width, write_data


def noise(seed, size):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(*size, 3), dtype=np.uint8))


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """Written by the real scoring path. People disagree on t1, t3 lacks an image, and row 5 is no task."""
    folder = tmp_path_factory.mktemp("scores")
    data = write_data(folder, [[0.5, 0.55], [0.0, 1.0], [0.2, 0.7], [0.4, 0.6]])
    rows = read_lines(data)
    rows[0] |= {"instruction": MARKUP, "editors": [MARKUP, "secret1"], "scores": [1, 2]}
    rows[1] |= {"scores": [2, 1]}
    (folder / "3-secret0.png").unlink()
    write_lines(data, [*rows, {"id": "t4", "source": 7}])
    score_data(locate(data), folder / "scores.jsonl", Harness(judge=FakeModel(), cache=False).score_many, {})
    return folder / "scores.jsonl"


def expect_tasks(page, ids):
    expect(page.locator(".task h3 .quiet")).to_have_text(ids.split())


def test_an_edit_shows_its_intent_its_aspects_and_the_questions_asked(page, tmp_path):
    judge = FakeModel(
        reply=lambda _: intent_reply(before="a corner", after="<img id=injected>"), capable=True
    )
    data, scores = write_data(tmp_path, [[1.0]]), tmp_path / "scores.jsonl"
    score_data(locate(data), scores, Harness(judge=judge, cache=False).score_many, {})
    page.goto(write_gallery(scores).as_uri())
    expect(page.locator("#summary .columns")).to_contain_text("InstructionKeptLooks")
    expect(page.locator("#summary tr").last.locator(".aspect")).to_have_text(["4.60"] * 3)
    page.locator(".candidate").click()
    expect(page.locator(".intent")).to_contain_text("read as: local; a corner → <img id=injected>")
    expect(page.locator(".aspects .tag")).to_contain_text(["Instruction followed: 4.6", "Rest kept", "Looks"])
    for question in (DONE, "Does the edited image show <img id=injected>?"):
        expect(page.locator(".findings")).to_contain_text(question)


def test_sorting_and_filtering(page, scores, tmp_path):
    status, _, errors = run("report", scores, "--out", tmp_path / "gallery.html")
    assert status == 0 and "lacks 1 image" in errors
    page.goto((tmp_path / "gallery.html").as_uri())
    expect(page.locator("#totals")).to_contain_text("4 tasks · 8 edits · 1 unscored")
    expect_tasks(page, "t0 t1 t2 t3 t4")
    for control, choice, ids in [
        ("#order", "Highest score first", "t1 t2 t3 t0 t2 t1 t3 t4"),
        ("#order", "Lowest score first", "t1 t2 t0 t3 t2 t1 t3 t4"),
        ("#order", "Widest gap first", "t1 t2 t0 t3 t4"),
        ("#order", "Closest call first", "t0 t2 t1 t3 t4"),
        ("#editor", MARKUP, "t0"),
        ("#editor", "", "t0 t2 t1 t3 t4"),
        ("#kind", "Unscored", "t3 t4"),
        ("#kind", "Disagrees with people", "t1"),
    ]:
        page.select_option(control, choice)
        expect_tasks(page, ids)
    page.fill("#search", "corner T2")
    expect(page.locator("#matches")).to_have_text("0 of 8 edits")


def test_a_candidate_shows_its_findings_change_map_and_chain(page, scores):
    row = read_lines(scores)[0]
    row["findings"][0][0]["evidence"] = MARKUP
    row["reasoning"] = [[{"kind": "rubric", "entry": "sign", "text": MARKUP}], []]
    page.goto(write_gallery(write_lines(scores.with_name("chain.jsonl"), [row])).as_uri())
    expect(page.locator(".task h3")).to_contain_text(MARKUP)
    page.check("#maps")
    expect(page.locator(".map").first).to_be_visible()
    image = page.locator(".map").first.get_attribute("src").partition(",")[2]
    change = np.asarray(Image.open(io.BytesIO(base64.b64decode(image))).convert("L"))
    assert change[:12, :12].min() > 100 > 10 > change[24:].max()

    page.locator(".candidate").first.click()
    expect(page.locator("dialog .score b")).to_have_text(f"{row['scores'][1]:.2f}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".findings li")).to_have_count(len(row["findings"][0]))
    expect(page.locator(".findings")).to_contain_text(MARKUP)
    expect(page.locator(".chain li")).to_have_text([f"rubric · sign{MARKUP}"])
    assert page.locator(".views img").evaluate_all("all => all.map(image => image.naturalWidth)") == [48] * 3
    with page.expect_popup() as opened:
        page.locator(".views a").last.click()
    expect(opened.value).to_have_url(scores.with_name("0-secret0.png").as_uri())
    page.set_viewport_size({"width": 375, "height": 667})
    assert fits_the_width(page)


def test_ten_thousand_tasks_keep_one_page_of_them_on_screen(page, scores):
    row = read_lines(scores)[2]
    rows = [row | {"id": f"n{n}", "scores": [1, 1 + n / 2500]} for n in range(10_000)]
    page.goto(write_gallery(write_lines(scores.with_name("many.jsonl"), rows)).as_uri())
    page.select_option("#order", "Highest score first")
    page.click("#next")
    expect(page.locator("#pages")).to_have_text("1000")
    expect(page.locator(".task h3 .quiet").first).to_contain_text("n99")
    assert page.locator("main *").count() < 2000
    page.fill("#search", "n7777")
    expect_tasks(page, "n7777")
    expect(page.locator(".task img:visible")).to_have_count(3)


def test_images_shrink_to_the_size_limit_and_text_past_it_is_refused(scores, tmp_path):
    row, rows = read_lines(scores)[2], []
    for number in range(16):
        noise(number, (400, 400)).save(tmp_path / f"{number}.bmp")
        rows.append(row | {"source": "0.bmp", "candidates": [f"{number}.bmp"] * 2})
    many = write_lines(tmp_path / "noise.jsonl", rows)
    assert write_gallery(many, megabytes=1).stat().st_size <= 1_000_000 < write_gallery(many).stat().st_size

    write_lines(many, [row | {"error": random.Random(0).randbytes(500_000).hex()}])
    status, _, errors = run("report", many, "--max-size", 1)
    assert status == 2 and "--max-size" in errors


@given(st.integers(1, 80), st.integers(1, 80), st.floats(0, 3000))
def test_a_thumbnail_never_takes_more_than_its_room(width, height, room):
    assert len(text := thumbnail(noise(0, (width, height)), room)) <= room
    assert text or room < 1000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ranking": None}, "score --data"),
        ({"ranking": [[5]]}, "ranking names a candidate"),
        ({"findings": [[]]}, "one list for each"),
        ({"candidates": ["a.png"]}, "1 candidates for 2 scores"),
        ({"source": None}, "no image in 'source'"),
    ],
)
def test_a_wrong_row_is_named(scores, tmp_path, change, cause):
    row = read_lines(scores)[2]
    status, _, errors = run("report", write_lines(tmp_path / "wrong.jsonl", [row, row | change]))
    assert status == 2 and "wrong.jsonl, row 2" in errors and cause in errors
    assert not (tmp_path / "wrong.html").exists()


def test_what_is_no_run_and_no_scores_is_refused(scores, tmp_path):
    (tmp_path / "empty.jsonl").touch()
    for arguments, cause in [
        ([tmp_path], "not a run"),
        ([tmp_path / "absent"], "no run or file"),
        ([tmp_path / "empty.jsonl"], "holds no scores"),
        ([scores.with_name("0.png")], "no file of scores"),
        ([scores, "--out", scores], "ends in .html"),
    ]:
        status, _, errors = run("report", *arguments)
        assert status == 2 and cause in errors


def test_a_filtered_parquet_file_with_embedded_images(page, tmp_path):
    source = photo(size=48)
    images = [Picture(image).encoded() for image in (source, marked(source, 0.9), marked(source, 0.1))]
    data = locate([{"instruction": "Mark it.", "source": images[0], "candidates": images[1:]}])
    out = tmp_path / "best.parquet"
    score_data(data, out, Harness(judge=FakeModel()).score_many, {}, keep=Keep(best=True))
    page.goto(write_gallery(out).as_uri())
    page.click(".candidate")
    expect(page.locator(".views img")).to_have_count(3)
    expect(page.locator(".findings")).to_contain_text("base")
