from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from editharness.data import read_demos
from tests.fakes import quality_of
from tests.web.pages import MARKUP, fits_the_width, open_queue, serving, shown_qualities, write_data

PAIR, FOUR = [0.1, 0.9], [0.2, 0.4, 0.6, 0.8]


@pytest.fixture
def start(page, tmp_path):
    with ExitStack() as running:

        def start(qualities, **options):
            queue = open_queue(write_data(tmp_path, qualities, **options))
            page.goto(running.enter_context(serving(queue)))
            press(page)
            return queue

        start.stop = running.close
        yield start


def press(page, *keys):
    for key in (None, *keys):
        if key:
            page.keyboard.press(key)
        page.wait_for_selector("body[aria-busy=false]")


def saved_as_shown(queue, shown):
    """The last label on disk, as a score for each place on its screen."""
    demo = read_demos(queue.demos.path)[-1]
    scores = {quality_of([c]): score for c, score in zip(demo.candidates, demo.scores, strict=True)}
    return [scores[quality] for quality in shown]


@pytest.mark.parametrize(
    ("qualities", "cases"),
    [
        (PAIR, {"1": [2, 1], "ArrowRight": [1, 2], "t": [1, 1]}),
        (FOUR, {"3 1 4": [3, 1, 4, 2], "2 t": [1, 2, 1, 1], "4 Shift+Digit1 2": [3, 2, 1, 3]}),
        (FOUR[:3], {"1 1 4 u 2 3": [1, 3, 2], "ArrowLeft t": [1, 1, 1]}),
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
    press(page)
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


def test_a_stale_tab_and_a_stopped_server_say_that_nothing_was_saved(page, start):
    queue = start([PAIR] * 2)
    queue.skip()
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("another tab")
    start.stop()
    press(page, "1")
    expect(page.locator("#trouble")).to_have_text("Not saved: editharness label is not running")
    assert queue.labelled == 0


def test_every_image_is_in_sight_on_a_phone(page, start):
    page.set_viewport_size({"width": 375, "height": 667})
    start([FOUR], instruction="long" * 200)
    for frame in page.locator(".frame").all():
        expect(frame).to_be_in_viewport(ratio=0.99)
    assert fits_the_width(page)
