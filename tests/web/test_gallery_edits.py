"""The gallery's filters, counts, summary, address and focus."""

import json

import pytest
from playwright.sync_api import expect

from editharness.web.gallery import write_gallery
from tests.cli.scoring import read_lines, run, write_lines
from tests.evaluation.scored_rows import finding, scored_row
from tests.loopback import Loopback
from tests.web.pages import MARKUP, write_data

OLD, NEW = (f"a-rather-long-name-for-a-fine-tuned-editor-at-step-{step}" for step in (1000, 2000))
SPELT = "Is every word of the text in the edited image spelt as the instruction gives it?"


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    """45 pairs. The old editor's scores rise as the new one's fall, and it has a fault in every third."""
    rows = [
        scored_row(
            n,
            {OLD: 1.5 + n / 30, NEW: 4.9 - n / 30},
            {OLD: [finding(SPELT, -0.4, 0.005, "text")] * (n % 3 == 0)},
            kind=MARKUP,
        )
        for n in range(45)
    ]
    scores = write_lines(tmp_path_factory.mktemp("gallery") / "scores.jsonl", rows)
    return write_gallery(scores, by=["kind"]).as_uri()


def expect_count(page, count, total=90):
    expect(page.locator("#matches")).to_have_text(f"{count} of {total} edits")
    page.wait_for_selector("#tasks[aria-busy=false]", state="attached")


def bars(page):
    return page.locator("#histogram span").evaluate_all("all => all.map(bar => bar.offsetHeight)")


def test_its_counts_and_figures_are_those_of_the_command_line(page, tmp_path):
    data = write_data(tmp_path, [[n / 12, 0.4 + n / 10] for n in range(6)])
    (tmp_path / "5-secret0.png").unlink()
    (tmp_path / "0-secret0.png").write_bytes((tmp_path / "0.png").read_bytes())
    scores, kept = tmp_path / "scores.jsonl", tmp_path / "kept.jsonl"
    with Loopback() as judge:
        run("score", "--data", data, "--out", scores, server=judge)
        assert run("report", scores)[0] == 0
        page.goto(scores.with_suffix(".html").as_uri())
        middle, counts = read_lines(scores)[1]["scores"][1], []
        # The two differ by less than any rounding would.
        for lowest in (middle, middle + 1e-9):
            run("score", "--data", data, "--out", kept, "--min-score", lowest, "--overwrite", server=judge)
            names = [name for row in read_lines(kept) for name in row["editors"]]
            page.fill("#lowest", str(lowest))
            expect_count(page, len(names), 12)
            assert sorted(page.locator(".candidate .name").all_inner_texts()) == sorted(names)
            counts.append(len(names))
    assert counts[0] > counts[1] > 0

    summary, text = json.loads(run("summary", scores, "--json")[1]), run("summary", scores)[1]
    [comparison] = summary["comparisons"]
    for line in page.inner_text("#comparisons").splitlines():
        assert line in text
    expect(page.locator("#comparisons")).to_contain_text(comparison["verdict"])
    for group in summary["by"]["editor"]:
        row = page.locator("#summary tr", has=page.get_by_role("link", name=group["name"]))
        expect(row).to_contain_text("{value:.2f} ({low:.2f} to {high:.2f})".format(**group["mean"]))
        row.locator("th a").click()
        expect_count(page, group["edits"], 12)
        for place, fault in enumerate(group["faults"]):
            row.locator("td a").nth(place).click()
            expect_count(page, fault["edits"], 12)
    assert summary["overall"]["faults"]


def test_every_filter_and_the_order_apply_to_one_edit(page, gallery):
    page.goto(gallery)
    expect(page.locator("#summary")).to_contain_text(MARKUP)
    histograms = []
    for editor, first in ((NEW, "t0"), (OLD, "t44")):
        page.select_option("#order", "Highest score first")
        page.select_option("#editor", editor)
        expect_count(page, 45)
        assert set(page.locator(".candidate .name").all_inner_texts()) == {editor}
        expect(page.locator(".task h3 .quiet").first).to_have_text(first)
        histograms.append(bars(page))
    assert not any(new and old for new, old in zip(*histograms, strict=True))
    page.select_option("#fault", f"text: {SPELT}")
    expect_count(page, 15)
    page.select_option("#editor", NEW)
    expect_count(page, 0)


def test_a_link_in_the_summary_brings_its_edits_into_sight(page, gallery):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.goto(gallery)
    page.get_by_role("link", name=SPELT).first.click()
    expect_count(page, 15)
    expect(page.locator(".task").first).to_be_in_viewport()


def test_the_threshold_is_dragged_on_the_histogram(page, gallery):
    page.goto(gallery)
    page.locator("#threshold").scroll_into_view_if_needed()
    before, box = bars(page), page.locator("#histogram").bounding_box()
    page.mouse.move(box["x"], box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.55, box["y"] + 30, steps=4)
    page.mouse.up()
    expect_count(page, 45)
    assert float(page.input_value("#lowest")) == pytest.approx(3.2, abs=0.011)
    assert bars(page) == before and "lowest=3." in page.evaluate("() => location.hash")


def test_filters_live_in_the_address(page, gallery):
    page.goto(gallery)
    page.select_option("#editor", OLD)
    page.locator("#search").press_sequentially("t44")
    expect_count(page, 1)
    page.go_back()
    expect_count(page, 45)
    assert (page.input_value("#search"), page.input_value("#editor")) == ("", OLD)
    page.click("#next")
    shared = page.evaluate("() => location.href")
    for come_back in (page.go_back, lambda: page.goto(shared)):
        page.goto("about:blank")
        come_back()
        expect_count(page, 45)
        assert (page.input_value("#editor"), page.input_value("#page")) == (OLD, "2")
    page.click("#clear")
    expect_count(page, 90)
    assert page.evaluate("() => location.hash") == ""
    page.goto(f"{gallery}#editor=nobody&order=constructor&lowest=x&page=99")
    expect(page.locator("#page")).to_have_value("3")
    expect_count(page, 90)


def test_names_are_whole_answers_are_words_and_search_finds_editors_and_files(page, gallery):
    page.goto(gallery)
    for words, count in (("step-2000", 45), ("sources/7.png", 2), ("1000/0.png", 1)):
        page.fill("#search", words)
        expect_count(page, count)
    expect(page.locator(".brief")).to_have_text(f"−0.40{SPELT} no")
    overflows = "all => all.some(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 1)"
    assert not page.locator(".candidate :is(.name, .answer)").evaluate_all(overflows)
    page.check("#maps")
    expect(page.locator("#status .key")).to_be_visible()
    page.click(".candidate")
    expect(page.locator("dialog .key")).to_contain_text("unchanged")
    expect(page.locator(".findings b")).to_have_text("no")


def test_edits_without_editors_are_named_by_what_differs_in_their_paths(page, tmp_path):
    row = scored_row(0, {"runs/new": 4, "runs/old": 2}, editors=None)
    page.goto(write_gallery(write_lines(tmp_path / "scores.jsonl", [row])).as_uri())
    expect(page.locator(".candidate .name")).to_have_text(["new/0.png", "old/0.png"])


def test_focus_stays_where_the_user_is(page, gallery):
    page.goto(gallery)
    page.focus("#next")
    for number in "233":
        page.keyboard.press("Enter")
        expect(page.locator("#page")).to_have_value(number)
        expect_count(page, 90)
        expect(page.locator("#next")).to_be_focused()
    (card := page.locator(".candidate").first).click()
    for control, key, editor in [("#later", "Enter", OLD), ("dialog a >> nth=0", "ArrowRight", NEW)]:
        page.focus(control)
        page.keyboard.press(key)
        expect(page.locator("dialog .name")).to_have_text(editor)
        expect(page.locator(control)).to_be_focused()
    page.keyboard.press("Escape")
    expect(card).to_be_focused()
