"""Choosing and looking, on the labelling page."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from editharness.data import read_demos
from tests.fakes import photo
from tests.web.labelling import FOUR, PAIR, press, saved_as_shown, settle, wait_for_answer
from tests.web.pages import MARKUP, fits_the_width, open_queue, shown_qualities, write_data


@pytest.mark.parametrize(
    ("qualities", "cases"),
    [
        (PAIR, {"1": [2, 1], "ArrowRight": [1, 2], "t": [1, 1]}),
        (FOUR, {"3 1 4 2": [3, 1, 4, 2], "2 t": [1, 2, 1, 1], "4 Shift+Digit1 2 t": [3, 2, 1, 3]}),
        (FOUR[:3], {"1 1 4 u 2 3 1": [1, 3, 2], "1 2 Shift+Digit3": [2, 1, 1], "ArrowLeft t": [1, 1, 1]}),
        ([0.5], {"t 5": [5], "2": [2]}),
    ],
)
def test_keys_put_each_choice_on_disk(page, start, qualities, cases):
    queue = start([qualities] * len(cases))
    for keys, wanted in cases.items():
        shown = shown_qualities(queue)
        press(page, *keys.split())
        assert saved_as_shown(queue, shown) == wanted
    expect(page.locator("#ending")).to_have_text("All labelled")


def test_a_click_picks_the_image_that_is_under_it(page, start):
    queue = start([PAIR])
    red = """image => {
        const context = new OffscreenCanvas(8, 8).getContext("2d");
        context.drawImage(image, 0, 0);
        return context.getImageData(4, 4, 1, 1).data[0];
    }"""
    max(page.locator(".candidate .after").all(), key=lambda image: image.evaluate(red)).click()
    settle(page)
    assert read_demos(queue.demos.path)[0].scores == (1, 2)


def test_reason_skip_and_undo_with_markup_as_text(page, start):
    queue = start([PAIR] * 2, instruction=MARKUP)
    expect(page.locator("#instruction")).to_have_text(MARKUP)
    press(page, "r", *"1stu", "Space")
    page.keyboard.insert_text(MARKUP)
    press(page, "Enter", "2", "s")
    assert [demo.reason for demo in read_demos(queue.demos.path)] == [f"1stu {MARKUP}"]
    expect(page.locator("#count")).to_have_text("1 of 2 labelled · 1 skipped")
    page.click("#revisit")
    settle(page)
    press(page, "u", "u")
    expect(page.locator("#reason")).to_have_value(f"1stu {MARKUP}")
    assert queue.demos.path.read_text() == ""


def test_holding_space_flips_and_zoom_is_linked(page, start):
    queue = start([PAIR])
    page.focus("#tie")
    source, before = page.locator(".source img"), page.locator(".before").first
    page.keyboard.down("Space")
    expect(before).to_be_visible()
    assert before.get_attribute("src") == source.get_attribute("src")
    page.keyboard.up("Space")
    expect(before).to_be_hidden()

    def views():
        return page.locator("#stage img").evaluate_all("all => all.map(i => getComputedStyle(i).transform)")

    plain = views()
    page.locator(".candidate .frame").first.hover()
    page.mouse.wheel(0, -300)
    expect(page.locator("#zoom")).to_contain_text("2.7×")
    zoomed = views()
    page.mouse.down()
    page.mouse.move(600, 350)
    page.mouse.up()
    assert len({*plain}) == len({*zoomed}) == len({*views()}) == 1
    assert len({plain[0], zoomed[0], views()[0]}) == 3
    press(page, "z")
    assert views() == plain and queue.labelled == 0


def test_every_image_is_in_sight_on_a_phone(page, start):
    page.set_viewport_size({"width": 375, "height": 667})
    start([FOUR], instruction="long" * 200)
    for frame in page.locator(".frame").all():
        expect(frame).to_be_in_viewport(ratio=0.99)
    assert fits_the_width(page)


@pytest.mark.parametrize("control", [".frame", ".pick"])
def test_four_clicks_rank_four_and_leave_the_next_task_alone(page, start, control):
    queue = start([FOUR] * 2)
    shown = shown_qualities(queue)
    for place in (2, 0, 3, 1):
        page.locator(f".candidate {control}").nth(place).click()
        settle(page)
    assert saved_as_shown(queue, shown) == [3, 1, 4, 2]
    expect(page.locator("#last")).to_have_text("Saved 3 > 1 > 4 > 2 for “Paint the corner.”")
    assert (queue.labelled, page.locator(".picked").count()) == (1, 0)


@pytest.mark.parametrize(
    ("qualities", "key", "button", "counts", "line"),
    [
        (PAIR, "2", ".candidate .frame >> nth=1", (4, 0), "Saved 2 > 1 for"),
        (PAIR, "t", "#tie", (4, 0), "Saved a tie for"),
        ([0.5], "4", "#ratings [value='4']", (4, 0), "Saved a rating of 4 for"),
        (PAIR, "s", "#skip", (2, 2), "Skipped"),
        (PAIR, "u", "#undo", (0, 0), "Took back"),
    ],
)
def test_a_double_tap_of_a_key_or_a_double_click_acts_once(page, start, qualities, key, button, counts, line):
    queue = start([qualities] * 6)
    press(page, "1", "1")
    page.keyboard.press(key)
    wait_for_answer(page)
    page.clock.run_for(300)
    press(page, key)
    assert abs(queue.labelled + queue.skipped - 2) == 1
    # However slow the double click is.
    page.hover(button)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    assert (queue.labelled, queue.skipped) == counts
    expect(page.locator("#last")).to_contain_text(line)


def test_a_double_tap_of_undo_takes_back_one_pick_and_no_label(page, start):
    queue = start([FOUR] * 2)
    press(page, "t", "1")
    page.keyboard.press("u")
    press(page, "u")
    assert (queue.labelled, page.locator(".picked").count()) == (1, 0)


def test_while_zoomed_arrows_pan_and_only_a_number_chooses(page, start):
    queue = start([PAIR] * 2)
    press(page, "z")
    views = set()
    for key in ("ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"):
        press(page, key)
        views.add(page.locator("#stage").get_attribute("style"))
    box = page.locator(".candidate .frame").first.bounding_box()
    for pixels in (0, 3, 30):
        page.mouse.move(box["x"] + 50, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 50 + pixels, box["y"] + 50)
        page.mouse.up()
        settle(page)
    assert (len(views), queue.labelled) == (4, 0)
    page.locator(".pick").first.click()
    settle(page)
    assert queue.labelled == 1


def test_down_scrolls_a_long_instruction_and_the_next_opens_at_its_top(page, start):
    queue = start([PAIR] * 2, instruction="Paint the corner. " * 200)
    press(page, "ArrowDown", "ArrowDown")
    assert page.evaluate("() => instruction.scrollTop") > 0 == queue.labelled
    press(page, "1")
    assert page.evaluate("() => instruction.scrollTop") == 0


@pytest.mark.parametrize("page", [{"has_touch": True}], indirect=True)
def test_a_double_tap_zooms_and_a_single_tap_picks(page, start):
    queue = start([PAIR] * 2)
    frame = page.locator(".candidate .frame").first
    for taps, zoom, labelled in [(2, "3.0×", 0), (1, "3.0×", 0), (2, "Zoom", 0), (1, "Zoom", 1)]:
        for _ in range(taps):
            frame.tap()
            page.clock.run_for(200)
        page.clock.run_for(200)
        settle(page)
        assert (page.inner_text("#zoom span"), queue.labelled) == (zoom, labelled)


def test_reasons_come_back_with_their_tasks(page, start):
    queue = start([PAIR] * 4)
    for reason, choice in (("a", "1"), ("b", "s"), ("c", "2"), ("d", "Backspace")):
        press(page, "r", reason, "Enter", choice)
    seen = []
    for key in ("u", "u", "1", "1", "1", "1"):
        seen.append(page.input_value("#reason"))
        press(page, key)
    assert seen == list("cbabcd")
    assert [demo.reason for demo in read_demos(queue.demos.path)] == list("abcd")


def test_each_frame_has_the_shape_of_its_own_image(page, start, tmp_path):
    data = write_data(tmp_path, [PAIR])
    for name, size in {"0.png": (96, 48), "0-secret0.png": (32, 96), "0-secret1.png": (200, 20)}.items():
        photo().resize(size, Image.NEAREST).save(tmp_path / name)
    start(open_queue(data))
    boxes = [frame.bounding_box() for frame in page.locator(".frame").all()]
    assert sorted(box["width"] / box["height"] for box in boxes) == pytest.approx([1 / 3, 2, 10], rel=0.02)
    for frame in page.locator(".frame").all():
        expect(frame).to_be_in_viewport(ratio=0.99)
