import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from editharness.data import Demo
from editharness.errors import Failure
from editharness.evolution import Run
from editharness.judging import Finding, Judgement, Step
from editharness.library import Library, Skill
from editharness.web.charts import Axis, staircase
from editharness.web.report import write_run_report
from tests.cli.scoring import run as command
from tests.evolution.scripted import QUICK, TELLING, answer, quick_run, skill, taste_demos
from tests.fakes import FakeModel, quality_of
from tests.web.pages import MARKUP, fits_the_width


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its orchestrator writes markup and mends a useless skill, and one demo is labelled wrongly."""
    demos = [replace(demo, instruction=MARKUP) for demo in taste_demos()]
    demos[0] = replace(demos[0], scores=demos[0].scores[::-1])
    useless = Skill.compose(name="nice", description="Looks.", criteria=["Is it nice?"], always=True)
    drafts = iter(["Is it warmish?", TELLING])

    def reply(request):
        written = skill(criteria=[next(drafts)], rubric=MARKUP.replace("{", "")) | {"description": MARKUP}
        return {"diagnosis": MARKUP, "write": [written], "delete": []}

    def judge(question):
        return answer(question) + (
            0.3 * quality_of(question.context) - 0.15 if "warmish" in question.text else 0
        )

    return quick_run(
        tmp_path_factory.mktemp("runs") / "taste",
        demos,
        test=taste_demos(range(20, 26), each=2),
        start=Library(entries=(useless,)),
        orchestrator=FakeModel(reply=reply, name="fake:orchestrator", capable=True),
        judge=FakeModel(judge),
        settings=QUICK.model_copy(update={"audited_tasks": 1}),
        cache=False,
    )


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")


def test_the_report_shows_the_whole_run_from_one_file(page, run, tmp_path):
    status, output, _ = command("report", run.folder, "--out", tmp_path / "alone.html")
    assert status == 0 and "alone.html" in output
    page.goto((tmp_path / "alone.html").as_uri())
    result, trials = run.result, [trial for round in run.rounds for trial in round.trials]

    expect(page.locator(".headline .before")).to_have_text(f"Starting library {result.test.first.headline}")
    expect(page.locator(".headline .after")).to_have_text(f"Evolved library {result.test.second.headline}")
    expect(page.locator("#verdict")).to_contain_text("the starting library: pair accuracy")
    expect(page.locator(".change")).to_contain_text(str(result.test.difference))
    expect(page.locator("#proposals circle")).to_have_count(sum(t.accuracy is not None for t in trials))
    expect(page.locator(".trial")).to_contain_text([trial.reason for trial in trials])
    page.locator("#proposals circle.accepted").first.click()
    expect(page.locator(".trial:target .tag")).to_have_text("accepted")

    entry = page.locator("#entry-warm-corner")
    weight = run.library.weighing.weights["warm-corner"][TELLING].weight
    expect(entry.locator(".weights li")).to_have_text([f"{TELLING} {weight:+.2f}"])
    expect(entry.locator("summary")).to_have_text(["Round 1: added", "Round 2: rewritten"])
    expect(entry.locator(".removed")).to_contain_text(["Is it warmish?"])
    expect(entry.locator(".added")).to_contain_text([TELLING])

    expect(page.locator("#audit .tag")).to_have_count(len(result.audit.checks))
    expect(page.locator("#cost")).to_contain_text("fake:orchestrator")
    widths = page.locator(".case button img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert widths == [48] * 3 * len(result.disagreements) != []
    for place in (entry.locator("> p"), page.locator("blockquote").first, page.locator(".case h3").first):
        expect(place).to_contain_text(MARKUP)

    page.set_viewport_size({"width": 375, "height": 667})
    assert fits_the_width(page)


def test_a_run_that_ends_with_wrong_and_unscored_demos(page, tmp_path):
    demos, test = taste_demos(range(16)), taste_demos(range(20, 26), each=1)
    demos[:30:3] = [replace(demo, scores=demo.scores[::-1]) for demo in demos[:30:3]]
    refused = {demo.candidates[0].digest for demo in (demos[-1], demos[-4], test[0])}

    def judge(question):
        is_refused = any(getattr(part, "digest", None) in refused for part in question.context)
        return Failure(f"refused {MARKUP}") if is_refused else answer(question)

    settings = QUICK.model_copy(update={"rounds": 1, "audited_tasks": 1})
    start = Library(entries=[Skill.compose(name="warm-corner", description="Looks.", criteria=[TELLING])])
    run = quick_run(
        tmp_path / "run", demos, test=test, start=start, judge=FakeModel(judge), settings=settings
    )
    page.goto(write_run_report(run).as_uri())
    notices = page.locator("#result .notice")
    expect(notices).to_contain_text(["2 of the 48 demos could not be scored", "Some test tasks could not"])
    expect(notices).to_contain_text([f"refused {MARKUP}"] * 2)

    wrong, worst = run.result.disagreement_count, run.result.disagreements[0]
    assert wrong >= 10
    for words in (f"on {wrong} of the 48 demos. These are the worst 8.", "could not score 2 demos."):
        expect(page.locator("#disagreements > p")).to_contain_text(words)
    case, preferred = page.locator(".case").first, worst.wanted.index(1)
    edit = case.locator("figure").nth(1 + preferred)
    expect(edit.locator(".people")).to_have_text("People: preferred this one")
    expect(edit.locator(".library")).to_have_text(f"The library: {worst.scores[preferred]:.2f} of 5")
    expect(edit.locator("li")).to_have_count(len(worst.findings[preferred]))
    expect(edit.locator("li").first).to_contain_text([f"warm-corner: {TELLING}"])

    edit.locator("button").click()
    enlarged = page.locator(":popover-open")
    assert enlarged.bounding_box()["width"] > 2 * edit.locator("button").bounding_box()["width"]
    page.keyboard.press("Escape")
    expect(enlarged).to_have_count(0)

    expect(page.locator("#decisions > p")).to_contain_text("the loss, which measures")
    expect(page.locator(".trial > .number").last).to_contain_text("selection score")
    expect(page.locator("#audit .tag.pass")).to_have_count(0)
    expect(page.locator("#audit tr", has_text="blank")).to_contain_text("too few trials")


def test_without_a_test_no_gain_is_claimed(page, run, copy):
    Run(copy).finish(run.result.model_copy(update={"test": None, "audit": None, "learned": False}))
    page.goto(write_run_report(Run(copy)).as_uri())
    expect(page.locator("#result h2")).to_have_text("Selection score")
    expect(page.locator("#result")).to_contain_text("no evidence of a gain")
    expect(page.locator("#result")).to_contain_text("learned nothing")
    expect(page.locator(".change, .before")).to_have_count(0)


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_an_unfinished_run_has_a_report(run, copy, kept):
    (copy / "result.json").unlink()
    (copy / "rounds.jsonl").write_text("".join(f"{round.model_dump_json()}\n" for round in run.rounds[:kept]))
    path = write_run_report(Run(copy))
    assert path == copy / "report.html"
    assert f"unfinished, with {max(0, kept - 1)} of 2 rounds" in path.read_text()


def test_a_run_cannot_name_an_image_outside_its_folder(copy, tmp_path):
    result = json.loads((copy / "result.json").read_text())
    case = result["disagreements"][0]
    shutil.copy(copy / case["sources"][0], tmp_path / "private.jpg")
    case["sources"] = ["../private.jpg", str(tmp_path / "private.jpg")]
    (copy / "result.json").write_text(json.dumps(result))
    assert write_run_report(Run(copy)).read_text().count(">no image<") == 2


@given(st.lists(st.floats(-100, 10_000), max_size=5))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= float(axis.across(value)[:-1]) <= 100 for value in values)


def test_a_staircase_joins_equal_rounds_and_leaves_gaps():
    strokes = [(-0.5, 1, 1.5, 1), (1.5, 1, 1.5, 3), (1.5, 3, 2.5, 3), (3.5, 2, 4.5, 2)]
    assert list(staircase([1, 1, 3, None, 2])) == strokes


def test_a_judgement_in_a_notebook(page):
    finding = Finding(entry="sign", name=MARKUP, value=0.2, evidence=MARKUP, effect=-0.75)
    judgement = Judgement(
        id=MARKUP,
        scores=[None, 2.25, 4.5],
        ranking=[[2], [1]],
        findings=[[], [finding], []],
        reasoning=[[], [Step(kind="rubric", entry="sign", text=MARKUP)], []],
        error=MARKUP,
    )
    page.set_content(judgement._repr_html_())
    summaries = ["4.50 candidate 2 · place 1", "2.25 candidate 1 · place 2", "unscored candidate 0"]
    expect(page.locator("summary")).to_have_text(summaries)
    expect(page.locator("details").nth(1)).to_contain_text(
        f"−0.75 sign: {MARKUP} ({MARKUP}) rubric · sign: {MARKUP}"
    )
    page.set_content(Judgement(id="bare", scores=[3], ranking=[[0]])._repr_html_())
    expect(page.locator("summary")).to_have_text("3.00 candidate 0")


def test_a_run_on_ratings_is_reported_by_its_correlation(page, tmp_path):
    demos = [
        Demo.of(
            d.instruction, d.sources, d.candidates[:1], scores=[round(1 + 4 * quality_of(d.candidates[:1]))]
        )
        for d in taste_demos(each=2)
    ]
    rated = quick_run(tmp_path / "rated", demos, settings=QUICK.model_copy(update={"rounds": 1}))
    page.goto(write_run_report(rated).as_uri())
    expect(page.locator(".headline h3")).to_contain_text("Rank correlation")
    expect(page.locator(".headline .after")).to_contain_text(str(rated.result.selection.headline))
