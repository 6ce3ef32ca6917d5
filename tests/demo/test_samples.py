import pytest

from benchmarks.generated import KINDS, STYLES, house_style, mixed_instructions, write_split
from editharness.data import read_demos, source_groups
from editharness.demo.samples import demo_tasks
from editharness.evaluation.audit.probes import good_edit
from editharness.instruments import Instruments
from editharness.models import Cache


def verdicts(demos):
    """The instruction, and the winner's and the loser's digest."""
    return [
        (
            demo.instruction,
            *(demo.candidates[demo.scores.index(pick(demo.scores))].digest for pick in (max, min)),
        )
        for demo in demos
    ]


def photographs(demos):
    return {demo.id.partition("-")[0] for demo in demos}


@pytest.fixture(scope="module")
def demo():
    return demo_tasks()


def test_the_demo_tests_on_unseen_photographs(demo):
    training, test = demo
    assert (len(training), len(test)) == (48, 32)
    assert len(set(source_groups(training))) == 8
    assert not {each.group for each in training} & {each.group for each in test}
    assert {each.scores.index(5) for each in test} == {0, 1}


def test_the_seed_decides_the_demo(demo):
    assert verdicts(demo_tasks()[1]) == verdicts(demo[1]) != verdicts(demo_tasks(1)[1])


@pytest.mark.model
def test_the_red_cup_drops_a_letter(demo):
    cup, instruments = demo[1][0], Instruments(Cache())
    assert (cup.instruction, cup.group) == ("Turn the cup red and keep the sign.", "coffee")
    for edit, score in zip(cup.edits, cup.scores, strict=True):
        assert instruments.read("colour", {}, edit)["target"].value > 0.7
        assert (instruments.read("text", {}, edit)["kept"].value == 1) == (score == 5)


@pytest.mark.parametrize("name", ["text-intact", "warm"])
def test_a_house_style_tests_on_unseen_photographs(name):
    assert name in STYLES
    training, test = house_style(name)
    assert (len(training), len(set(source_groups(training)))) == (40, 20)
    assert not photographs(training) & photographs(test)
    assert all(winner != loser for _, winner, loser in verdicts(training + test))


def test_subtle_and_bold_disagree_on_the_same_pairs():
    subtle, bold = house_style("subtle")[1], house_style("bold")[1]
    assert verdicts(subtle) == [(instruction, loser, winner) for instruction, winner, loser in verdicts(bold)]
    read = Instruments(Cache()).read
    for demo in subtle:
        assert good_edit(demo) == min(demo.edits, key=lambda edit: read("change", {}, edit)["strength"].value)


def test_in_the_mixed_set_each_winner_loses_under_another_instruction(tmp_path):
    training, test = mixed_instructions()
    assert len(training) == 100
    assert not photographs(training) & photographs(test)
    assert {demo.columns["kind"] for demo in test} == set(KINDS)
    _, winners, losers = zip(*verdicts(training + test), strict=True)
    assert set(winners) <= set(losers)
    write_split((training[:2], test[:2]), tmp_path)
    assert read_demos(tmp_path / "test.jsonl")[1].candidates[0].pixels() == test[1].candidates[0].pixels()
