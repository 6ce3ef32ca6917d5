"""Runs that survive."""

import errno
import os
import signal
import sqlite3
from itertools import count

import pytest

from editharness import BadInput, Run, read_library
from tests.evolution.scripted import QUICK, answer, quick_run, taste_demos
from tests.fakes import FakeModel


def in_child(work):
    """Run in a forked process, which starts at once, and return how it ended."""
    if not (child := os.fork()):
        status = 1
        try:
            work()
            status = 0
        finally:
            os._exit(status)
    return child


def wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(step, out, demos):
    """A run that gets SIGKILL at its `step`th sync or rename, or in the judge when the step is negative."""
    steps = count(1)

    def deadly(call, at):
        def wrapped(*arguments):
            if next(steps) == at:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments)

        return wrapped

    if step > 0:
        os.fsync, os.rename, os.replace = (deadly(call, step) for call in (os.fsync, os.rename, os.replace))
    quick_run(
        out,
        demos,
        judge=FakeModel(deadly(answer, -step) if step < 0 else answer),
        cache=out.with_suffix(".cache"),
    )


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_killed_at_any_moment_a_run_resumes_to_the_same_library(tmp_path):
    demos = taste_demos(range(8), each=2)
    whole = quick_run(tmp_path / "whole", demos)
    assert whole.library.skills
    for step in [-40, -130, *range(1, 24)]:
        out = tmp_path / f"run{step}"
        assert wait(in_child(lambda step=step, out=out: killed_at(step, out, demos))) == -signal.SIGKILL
        resumed = quick_run(out, demos, cache=out.with_suffix(".cache"))
        assert read_library(out / "library") == whole.library
        assert [round.trials for round in resumed.rounds] == [round.trials for round in whole.rounds]
        assert not list(out.rglob(".writing-*"))


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_two_runs_share_a_cache(tmp_path):
    children = [
        in_child(lambda name=name: quick_run(tmp_path / name, cache=tmp_path / "cache")) for name in "ab"
    ]
    assert list(map(wait, children)) == [0, 0]
    assert Run(tmp_path / "a").library == Run(tmp_path / "b").library
    judge = FakeModel(answer)
    quick_run(tmp_path / "c", judge=judge, cache=tmp_path / "cache")
    assert judge.questions == []


def test_a_second_writer_is_refused(tmp_path):
    def meddle(question):
        quick_run(tmp_path / "run")

    with pytest.raises(BadInput, match="another process is writing"):
        quick_run(tmp_path / "run", judge=FakeModel(meddle))


def test_a_full_disk_loses_no_accepted_version(tmp_path, monkeypatch):
    first = quick_run(tmp_path / "run", settings=QUICK.model_copy(update={"rounds": 1})).library

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        quick_run(tmp_path / "run", listener=lambda event: patch.setattr(os, "fsync", full))
    assert Run(tmp_path / "run").library == read_library(tmp_path / "run/library") == first
    assert len(quick_run(tmp_path / "run").rounds) == 3


@pytest.mark.parametrize("damage", ["file", "rows"])
def test_a_damaged_cache_changes_no_result(tmp_path, damage):
    whole = quick_run(tmp_path / "whole", cache=tmp_path / "sound")
    [file] = (tmp_path / "sound").glob("*.sqlite")
    (tmp_path / "damaged").mkdir()
    if damage == "file":
        (tmp_path / "damaged" / file.name).write_bytes(b"not a database" * 999)
    else:
        with sqlite3.connect(tmp_path / "damaged" / file.name) as copy:
            sqlite3.connect(file).backup(copy)
            copy.execute("UPDATE answers SET value = '[0.5, 0.5]'")
    assert quick_run(tmp_path / "run", cache=tmp_path / "damaged").library == whole.library


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"demos": taste_demos(range(11))}, "demos was"),
        ({"settings": QUICK.model_copy(update={"seed": 3})}, "seed was 0, now 3"),
        ({"judge": FakeModel(answer, name="fake:other")}, "judge was fake:judge"),
        ({"settings": QUICK.model_copy(update={"rounds": 1})}, "already has 2 rounds"),
    ],
)
def test_changes_are_never_mixed_into_an_old_run(tmp_path, change, named):
    before = quick_run(tmp_path / "run")
    with pytest.raises(BadInput, match=named):
        quick_run(tmp_path / "run", **change)
    assert Run(tmp_path / "run").result == before.result


def test_a_hand_edit_is_not_overwritten(tmp_path):
    quick_run(tmp_path / "run")
    skill = tmp_path / "run/library/skills/warm-corner/SKILL.md"
    skill.write_text(skill.read_text() + "- Is it mine?\n")
    with pytest.raises(BadInput, match="edited by hand"):
        quick_run(tmp_path / "run", settings=QUICK.model_copy(update={"rounds": 3}))
    assert "Is it mine?" in skill.read_text()


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BadInput, match="not a run"):
        quick_run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_files_added_to_the_library_are_not_deleted(tmp_path):
    quick_run(tmp_path / "run", settings=QUICK.model_copy(update={"rounds": 0}))
    (tmp_path / "run/library/NOTES.md").write_text("mine")
    with pytest.raises(BadInput, match=r"NOTES\.md"):
        quick_run(tmp_path / "run")
    (tmp_path / "run/library").rename(tmp_path / "kept")
    assert quick_run(tmp_path / "run").library == read_library(tmp_path / "run/library")
    assert (tmp_path / "kept/NOTES.md").read_text() == "mine"
