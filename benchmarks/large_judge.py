"""What evolution makes of a large model's recorded answers, when its further criteria are proposed.

python -m benchmarks.large_judge RATED_EDITS RECORDED.csv [--splits 40]

RATED_EDITS holds demos.jsonl and test.jsonl. The recording has a row for each edit's id, and a column of
chances from 0 to 100 for each question. The product's own evaluator, gate and pruner do the work.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from editharness import Library, Settings, read_demos
from editharness.data import source_groups
from editharness.evaluation import compare
from editharness.events import ignore
from editharness.evolution.acceptance import acceptance_for
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.ledger import Ledger
from editharness.evolution.proposals import Proposal
from editharness.evolution.scorer import DemoScorer
from editharness.evolution.splits import split_demos
from editharness.judging import Finding
from editharness.judging.base import BASE, DONE, KEPT, common_criteria, further_criteria
from editharness.judging.harness import open_models
from editharness.judging.intent import Intent
from editharness.judging.models import Observed
from editharness.judging.rules import failed_requirements
from editharness.library import Skill

INTENT = Intent(kinds={"local": 1})
BASE_NAMES = {each.question: each.name for each in common_criteria() + further_criteria(INTENT)}


class Replay(DemoScorer):
    """Gives the recorded answers, and leaves out the questions that were not recorded."""

    def __init__(self, demos, answers, models):
        super().__init__(demos, models, ignore)
        vars(self).update(answers=answers, sources=source_groups(demos))

    def gather(self, library, tasks, stage):
        def findings(answers):
            base = [
                Finding(entry=BASE, name=BASE_NAMES[q], value=p)
                for q, p in answers.items()
                if q in BASE_NAMES
            ]
            assert {DONE, KEPT} <= {each.name for each in base}
            own = [
                Finding(entry=s.name, name=q, value=answers[q]) for s in library.skills for q in s.criteria
            ]
            return base + failed_requirements(base, INTENT, True, {}) + own

        return [[Observed(findings(self.answers[task.id]))] for task in tasks]


def evolved(scorer, questions, settings):
    """The libraries after round 0 and after the last. Each round offers whatever the library lacks."""
    evaluator = Evaluator(scorer, settings, Library())
    first = best = evaluator.assess(Library())
    for number in range(1, settings.rounds + 1):
        ledger = Ledger(
            evaluator, acceptance_for(settings), split_demos(scorer.sources, settings, number), best, best
        )
        skills = [
            Skill.compose(name=f"skill-{place}", description="Offered.", criteria=[question], always=True)
            for place, question in enumerate(questions)
        ]
        if bundle := tuple(Proposal("add", skill) for skill in skills if not best.library.get(skill.name)):
            ledger.gate([bundle])
        ledger.prune()
        best = ledger.best
    return first.library, best.library


def study(edits, answers, aspect, offered, splits, settings):
    """Rank correlation on the other edits: of the empty library, of fitted weights, and after evolution."""
    groups, models, rows = (
        np.array(source_groups(edits)),
        open_models("files:unused", "files:unused", False, 64),
        [],
    )
    questions = [question for question in answers[edits[0].id] if question not in BASE_NAMES]
    if aspect != "overall":
        edits = [replace(edit, scores=[edit.columns["aspects"][aspect]]) for edit in edits]
    for seed in range(splits):
        rng = np.random.default_rng(seed)
        order = rng.permutation(groups.max() + 1)
        seen = np.isin(groups, order[np.cumsum(np.bincount(groups)[order]) <= 101])
        demos, test = ([edits[i] for i in np.flatnonzero(side)] for side in (seen, ~seen))
        given = answers
        if offered == "useless":
            donors = rng.permutation(list(answers))
            given = {
                id: own | {q: answers[d][q] for q in questions}
                for (id, own), d in zip(answers.items(), donors, strict=True)
            }
        if offered == "shuffled":
            demos = [
                replace(demo, scores=demos[i].scores)
                for demo, i in zip(demos, rng.permutation(len(demos)), strict=True)
            ]
        scorer = Replay(demos, given, models)
        fitted, final = evolved(scorer, questions, settings.model_copy(update={"seed": seed}))
        judged = [scorer.judge(library, test, "") for library in (Library(), fitted, final)]
        truth = [demo.scores[0] for demo in test]
        figures = [spearmanr(truth, [each.scores[0] for each in own])[0] for own in judged]
        rows.append([*figures, compare(test, judged[0], judged[2]).difference.low > 0, len(final.entries)])
    empty, weights, after, claimed, kept = np.mean(rows, axis=0)
    print(
        f"{aspect:12}{offered:9} empty {empty:.3f}, fitted {weights:.3f}, evolved {after:.3f}; "
        f"{kept:.1f} criteria kept; a gain is claimed in {claimed:.0%}",
        flush=True,
    )


def read(folder, recording):
    demos, test = (read_demos(folder / name) for name in ("demos.jsonl", "test.jsonl"))
    with recording.open(newline="") as file:
        rows = {row.pop("id"): row for row in csv.DictReader(file)}
    return (
        demos,
        test,
        {id: {q: min(max(float(p) / 100, 0.005), 0.995) for q, p in row.items()} for id, row in rows.items()},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("rated", type=Path)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--splits", type=int, default=40)
    options = parser.parse_args()
    demos, test, answers = read(options.rated, options.recording)
    judged = Replay(demos, answers, open_models("files:unused", "files:unused", False, 64)).judge(
        Library(), test, ""
    )
    correlation = spearmanr([demo.scores[0] for demo in test], [each.scores[0] for each in judged])[0]
    print(f"The empty library on the test file: {correlation:.3f}")
    for aspect, offered in [(a, "recorded") for a in ("overall", "quality", "consistency")] + [
        ("overall", "useless"),
        ("overall", "shuffled"),
    ]:
        study(demos + test, answers, aspect, offered, options.splits, Settings(probed_sources=0))
