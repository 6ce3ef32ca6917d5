"""A library and a run as release 0.1.0 stored them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from editharness import BadInput, Harness, Run, read_library
from editharness.library import write_library
from editharness.web.report import write_run_report
from tests.evolution.scripted import QUICK, TELLING, answer, quick_run, taste_demos
from tests.fakes import FakeModel

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FIXTURES / "run", tmp_path / "run")


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_fitted_library_scores_as_it_did(tmp_path, saved_again):
    library = read_library(FIXTURES / "library")
    if saved_again:
        write_library(library, tmp_path)
        library = read_library(tmp_path)
    judgements = Harness(library, judge=FakeModel(answer)).score_many(taste_demos(range(30, 36), 2))
    before = json.loads((FIXTURES / "library-scores.json").read_text())
    assert np.allclose([judgement.scores for judgement in judgements], before, atol=1e-3)


def test_a_run_opens_whole(run):
    opened = Run(run)
    assert opened.library.get("warm-corner").criteria == (TELLING,)
    assert opened.version(opened.setup.start).entries == ()
    assert (len(opened.rounds), opened.result.test.second.pair_accuracy.value) == (2, 1)
    assert TELLING in write_run_report(opened).read_text()


def test_a_run_goes_on(run):
    resumed = quick_run(run, taste_demos(range(8), 2), settings=QUICK)
    assert len(Run(run).rounds) == 3
    assert read_library(run / "library") == resumed.library
    assert resumed.library.get("warm-corner")


def test_a_changed_version_is_still_noticed(run):
    skill = next(run.glob("versions/*/skills/warm-corner/SKILL.md"))
    skill.write_text(skill.read_text() + "- Is it mine?\n")
    with pytest.raises(BadInput, match="was changed after it was written"):
        _ = Run(run).library
