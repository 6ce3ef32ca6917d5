"""The labelling page when the server, the images or the file of labels change under it."""

import json
import stat

import pytest
from playwright.sync_api import expect

from editharness.data import read_demos
from tests.cli.scoring import read_lines, run
from tests.fakes import marked, photo
from tests.web.labelling import FOUR, PAIR, press, saved_as_shown, settle
from tests.web.pages import open_queue, shown_qualities


def resume(page, start, data):
    """Start the command again and reload. Returns its queue, and what it printed."""
    events = []
    queue = start(open_queue(data, listener=events.append))
    page.reload()
    settle(page)
    return queue, "\n".join(getattr(event, "text", "") for event in events)


def lose_the_answer(route):
    route.fetch()
    route.abort()


def press_unanswered(page, key):
    page.keyboard.press(key)
    expect(page.locator("#trouble")).to_contain_text("may or may not be saved")


def ask_again(page):
    page.clock.run_for(1000)
    settle(page)


@pytest.mark.parametrize(("key", "labelled", "line"), [("1", 3, "Saved 1 > 2"), ("u", 1, "Took back")])
def test_a_choice_whose_answer_is_lost_counts_once_and_is_called_saved(page, start, key, labelled, line):
    queue = start([PAIR] * 4)
    press(page, "1", "1")
    page.route("**/choices", lose_the_answer, times=1)
    press_unanswered(page, key)
    ask_again(page)
    expect(page.locator("#last")).to_contain_text(line)
    expect(page.locator("#trouble")).to_be_hidden()
    assert len(read_demos(queue.demos.path)) == labelled


def test_a_server_that_hangs_is_reported_and_asked_again(page, start):
    queue, held = start([PAIR] * 2), []
    page.route("**/choices", lambda route: held.append(route), times=1)
    with page.expect_request("**/choices"):
        page.keyboard.press("1")
    expect(page.locator("#last")).to_have_text("Saving…")
    page.clock.run_for(5000)
    expect(page.locator("#trouble")).to_contain_text("No answer")
    assert queue.labelled == 0
    ask_again(page)
    expect(page.locator("#count")).to_have_text("1 of 2 labelled")


def test_images_that_hang_hide_no_saved_label_and_get_none(page, start):
    queue, held = start([PAIR] * 3), []
    page.route("**/images/*", lambda route: held.append(route))
    queue.skip()
    queue.skip()
    page.keyboard.press("1")
    expect(page.locator("#count")).to_contain_text("2 skipped")
    page.clock.run_for(5000)
    settle(page)
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("an image has not loaded")
    assert queue.labelled == 0


@pytest.mark.parametrize("saved_first", [True, False])
def test_a_choice_made_as_the_command_stops_is_saved_once(page, start, tmp_path, saved_first):
    start([PAIR] * 3)
    if saved_first:
        page.route("**/choices", lose_the_answer, times=1)
    else:
        start.stop()
    press_unanswered(page, "1")
    queue = start(open_queue(tmp_path / "data.jsonl"))
    ask_again(page)
    expect(page.locator("body")).to_contain_text("showed has a label" if saved_first else "Saved 1 > 2")
    assert len(read_demos(queue.demos.path)) == 1


def test_a_label_that_cannot_be_written_is_called_not_saved_and_keeps_its_reason(page, start):
    start([PAIR]).demos.path.mkdir()
    press(page, "r", "a", "Enter", "1")
    expect(page.locator("#trouble")).to_contain_text("Not saved")
    assert (page.input_value("#reason"), page.inner_text("#last")) == ("a", "")


def test_a_choice_in_another_tab_makes_this_one_refused(page, start):
    queue = start([PAIR] * 2)
    queue.skip()
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("Not saved: this page was out of date")
    assert queue.labelled == 0


def test_a_tab_from_before_a_restart_with_another_seed_is_refused(page, start, tmp_path):
    before = shown_qualities(start([FOUR]))
    queue = start(open_queue(tmp_path / "data.jsonl", seed=1))
    assert (shown := shown_qualities(queue)) != before
    press(page, *"1234")
    expect(page.locator("#trouble")).to_contain_text("Not saved")
    assert queue.labelled == 0
    press(page, *"1234")
    assert saved_as_shown(queue, shown) == [4, 3, 2, 1]


@pytest.mark.parametrize("name", ["0-secret0.png", "0.png"])
def test_a_replaced_image_is_asked_again_and_evolve_refuses_until_then(page, start, tmp_path, name):
    out = start([PAIR]).demos.path
    press(page, "1")
    old_row = out.read_text()
    marked(photo(5, 48), 0.5).save(tmp_path / name)
    status, _, errors = run("evolve", out, "--out", tmp_path / "run")
    assert status == 2 and "row 1" in errors and f"{name} was replaced" in errors

    _, printed = resume(page, start, tmp_path / "data.jsonl")
    assert f"{name} was replaced" in printed
    expect(page.locator("#count")).to_have_text("0 of 1 labelled")
    press(page, "t")
    assert [demo.scores for demo in read_demos(out)] == [(1, 1)]
    assert (tmp_path / "demos.outdated.jsonl").read_text() == old_row


@pytest.mark.parametrize("pattern", ["{}.png", "{}-secret0.png", "{}*.png"])
def test_labelling_goes_on_without_a_labelled_tasks_images(page, start, tmp_path, pattern):
    out = start([PAIR] * 2).demos.path
    press(page, "1")
    old_row = out.read_text()
    for image in (removed := list(tmp_path.glob(pattern.format(read_lines(out)[0]["id"][1:])))):
        image.unlink()
    _, printed = resume(page, start, tmp_path / "data.jsonl")
    assert all(image.name in printed.partition("demos.jsonl, row 1")[2] for image in removed)
    press(page, "1")
    expect(page.locator("#ending")).to_have_text("All labelled")
    assert out.read_text().startswith(old_row) and len(read_lines(out)) == 2


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: json.dumps(row | {"scores": [5, 1], "reason": "by hand"}) + "\r\n\r\n",
        lambda row: json.dumps(row | {"id": "mine", "candidates": row["candidates"][::-1]}),
        lambda row: "",
    ],
    ids=["scores", "id and order", "deleted"],
)
def test_undo_finds_a_row_that_was_edited_by_hand(page, start, edit):
    out = start([PAIR] * 2).demos.path
    press(page, "1", "1")
    first, last = out.read_text().splitlines(keepends=True)
    out.write_text(first + (edited := edit(json.loads(last))))
    press(page, "u")
    assert page.input_value("#reason") == json.loads(edited or "{}").get("reason", "")
    press(page, "t")
    assert [row["scores"] for row in read_lines(out)] == [json.loads(first)["scores"], [1, 1]]


def test_a_private_file_of_labels_stays_private(page, start, tmp_path):
    (out := tmp_path / "demos.jsonl").touch(0o600)
    start([PAIR] * 2)
    press(page, "1", "1", "u")
    assert (len(read_lines(out)), stat.S_IMODE(out.stat().st_mode)) == (1, 0o600)
