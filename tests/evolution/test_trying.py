"""Trying one hand-written entry."""

import json

import pytest

from editharness import Library
from editharness.errors import Failure
from editharness.evolution.trying import try_entry, with_entry_file
from editharness.library import Skill
from tests.cli.scoring import run, write_tasks
from tests.evolution.scripted import QUICK, TELLING, answer, taste_demos
from tests.fakes import FakeModel, quality_of
from tests.loopback import Loopback


def write(folder, criterion=TELLING, metadata="applies: always"):
    path = folder / "SKILL.md"
    path.write_text(
        f"---\nname: mine\ndescription: Mine.\nmetadata:\n  {metadata}\n---\n## Criteria\n- {criterion}"
    )
    return path


def tried(path, library=None, yes=answer):
    return try_entry(path, taste_demos(), library, settings=QUICK, judge=FakeModel(yes), cache=False)


def test_a_skill_that_sees_the_taste_helps_and_shows_its_examples(tmp_path):
    report = tried(write(tmp_path))
    assert report.verdict == "helps" and report.comparison.second.pair_accuracy.value > 0.9
    assert [(each.name, each.agreement) for each in report.findings] == [(TELLING, 1)]
    assert [each.people for each in report.highest + report.lowest] == ["ranked 1 of 2"] * 3 + [
        "ranked 2 of 2"
    ] * 3
    assert report.lowest[0].findings[TELLING] < 0.2 < 0.8 < report.highest[0].findings[TELLING]


@pytest.mark.parametrize("criterion", ["Is it a weekday?", "Is it raining?", f"{TELLING} (yes is bad)"])
def test_a_useless_or_backward_skill_does_not_help(tmp_path, criterion):
    report = tried(write(tmp_path, criterion))
    assert report.verdict in ("no gain shown", "hurts")
    if "yes is bad" in criterion:
        assert {each.people for each in report.highest} == {"ranked 2 of 2"}


def test_only_what_it_adds_to_the_library_counts_and_a_namesake_is_left_out(tmp_path):
    def library(name):
        return Library(entries=[Skill.compose(name=name, description="x", criteria=[TELLING], always=True)])

    assert tried(write(tmp_path), library("other")).verdict != "helps"
    assert tried(tmp_path, library("mine")).verdict == "helps"


def test_a_skill_that_never_applies_is_not_called_useless(tmp_path):
    report = tried(write(tmp_path, metadata="kinds: frame"))
    assert (report.verdict, report.highest) == ("never applied", [])


def test_a_skill_is_not_judged_on_the_demos_that_its_failures_leave(tmp_path):
    def yes(question):
        fails = TELLING in question.text and quality_of(question.context) < 0.1
        return Failure("no answer") if fails else answer(question)

    report = tried(write(tmp_path), yes=yes)
    assert report.verdict == "not judged" and "no answer" in report.errors[0]


def test_a_tool_is_known_by_its_metadata(tmp_path):
    (tmp_path / "hue.md").write_text("---\nname: hue\ndescription: x\nmetadata:\n  instrument: colour\n---\n")
    assert with_entry_file(None, tmp_path / "hue.md")[0].tools[0].instrument == "colour"


def test_the_command(tmp_path):
    data = write_tasks(tmp_path, 6)
    with Loopback() as server:
        status, _, errors = run("library", "try", write(tmp_path, metadata="aplies: x"), data, server=server)
        assert (status, server.seen) == (2, []) and "SKILL.md: unknown metadata key aplies" in errors
        report = json.loads(run("library", "try", write(tmp_path), data, "--json", server=server)[1])
        status, text, _ = run("library", "try", tmp_path, data, server=server)
    assert status == 0 and f"mine: {report['verdict']}." in text
    highest, lowest = text.split("It scores lowest")
    assert "-good.png" in highest and "-poor.png" in lowest and "-good.png" not in lowest
