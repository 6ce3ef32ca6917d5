"""Each finding's own agreement with people."""

import json

from editharness.data import Demo
from editharness.evaluation.findings import finding_worths
from editharness.judging import Finding, Judgement
from tests.cli.scoring import run, write_tasks
from tests.fakes import photo
from tests.loopback import Loopback


def worths(ratings, found):
    """`found` has each edit's values by name, or None for one that is unscored."""
    demos = [Demo.of("Fix it.", photo(n, 8), [photo(9, 8)], scores=[r]) for n, r in enumerate(ratings)]
    judgements = [
        Judgement.unscored("", "it failed", candidates=1)
        if own is None
        else Judgement(
            id="",
            scores=[3],
            ranking=[[0]],
            findings=[[Finding(entry="base", name=n, value=v, effect=-v) for n, v in own.items()]],
        )
        for own in found
    ]
    return {
        each.name: (each.agreement, each.edits, each.points) for each in finding_worths(demos, judgements)
    }


def test_a_silent_rule_counts_as_zero_and_a_question_that_was_not_asked_is_left_out():
    found = [{"blank": 1, "same": 0.5}, {"asked": 0.25, "same": 0.5}, {"asked": 0.75, "same": 0.5}, None]
    assert worths([1, 2, 3, 0], found) == {
        "asked": (1, 2, 0.5),
        "blank": (-2 / 3, 1, 1),
        "same": (None, 3, 0.5),
    }
    assert {agreement for agreement, _, _ in worths([2] * 4, found).values()} == {None}


def test_eval_prints_the_findings_that_it_gives_as_json(tmp_path):
    data = write_tasks(tmp_path, 3)
    with Loopback() as server:
        first, *_ = json.loads(run("eval", data, "--findings", "--json", server=server)[1])["findings"]
        text = run("eval", data, "--findings", server=server)[1]
    assert (first["agreement"], first["edits"]) == (1, 9)
    assert any(first["name"][:20] in line and "+1.00" in line for line in text.splitlines())
