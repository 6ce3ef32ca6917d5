from editharness.data import Demo, Task
from editharness.evaluation.audit.probes import PROBES, make_trials
from tests.fakes import marked, photo

MISMATCH = [probe for probe in PROBES if probe.name == "other instruction"]


def task(seed, instruction="Mark it.", quality=0.9):
    source = photo(seed)
    return Demo.of(instruction, source, [marked(source, 0.1), marked(source, quality)], scores=(1, 2))


def digests(made):
    return [trial.bad.candidate.digest for trial in made]


def test_each_probe_stands_beside_the_preferred_edit():
    demo = task(1)
    made = list(make_trials([demo]))
    assert [trial.probe.name for trial in made] == [probe.name for probe in PROBES if probe not in MISMATCH]
    assert {(trial.bad.instruction, trial.good.candidate) for trial in made} == {
        ("Mark it.", demo.candidates[1]),
        ("Mark it, keeping the rest of the image unchanged", demo.candidates[1]),
    }
    assert len({demo.candidates[1].digest, *digests(made)}) == len(made)


def test_the_seed_decides_the_probes():
    tasks = [task(1), task(2)]
    assert digests(make_trials(tasks)) == digests(make_trials(tasks)) != digests(make_trials(tasks, seed=1))


def test_some_kinds_stay_out_of_evolution():
    seen = {probe.name for probe in PROBES if probe.in_evolution}
    assert seen == {"specked", "blurred", "oversaturated"}


def test_a_grey_edit_is_not_oversaturated():
    grey = Task.of("Make it grey.", photo(), [photo().convert("L")])
    assert "oversaturated" not in [trial.probe.name for trial in make_trials([grey])]


def test_the_unrelated_picture_is_from_another_group():
    tasks = [task(1), task(1, "Again."), task(2)]
    unrelated = make_trials(tasks, [probe for probe in PROBES if probe.name == "unrelated"])
    assert digests(unrelated) == [tasks[index].sources[0].digest for index in (2, 2, 0)]


def test_a_mismatch_is_the_same_source_edited_as_another_task_asked():
    tasks = [task(1, "Red.", 0.9), task(1, "Green.", 0.3)]
    assert digests(make_trials(tasks, MISMATCH)) == [each.candidates[1].digest for each in tasks[::-1]]


def test_an_edit_that_suits_both_instructions_is_no_mismatch():
    assert list(make_trials([task(1, "Mark it."), task(1, "Put a mark on it.")], MISMATCH)) == []


def test_without_a_shared_source_the_instruction_is_swapped():
    tasks = [task(1, "Red."), task(2, "Green.")]
    trials = list(make_trials(tasks, MISMATCH))
    assert [trial.bad.instruction for trial in trials] == ["Green.", "Red."]
    assert all(trial.bad.candidate is trial.good.candidate for trial in trials)
