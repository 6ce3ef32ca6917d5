"""The default gate: accept only a cross-validated gain that is larger than noise."""

import math
from collections.abc import Sequence

import numpy as np

from editharness.evolution.assessment import Assessment, Assessor, unfitted
from editharness.evolution.bench import Bench
from editharness.evolution.gate import Verdict, unusable
from editharness.evolution.labels import Labels
from editharness.evolution.settings import Settings
from editharness.evolution.significance import LEARNER_LEVEL, LEAST_GAIN, level_for, loss, weigh_evidence
from editharness.evolution.splits import Split
from editharness.judging import Judgement, rank
from editharness.library import Library

# How many more of the probes, as a share, may fool a challenger than fool the incumbent.
_PROBE_SLACK = 0.1
_SCREENED = 24
# In standard errors. It drops about two in three useless entries.
_PROMISE = 0.5


class NoiseGate:
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench = bench
        self.assessor = Assessor(bench, settings)

    def prepare(self, library: Library) -> Library:
        return self.assessor.assess(library).library

    def judgements(self, library: Library, demos: Sequence[int]) -> list[Judgement]:
        """With the scores of weights that never saw the demo's source."""
        assessed = self.assessor.assess(library)
        harness = self._bench.harness(assessed.library)
        judgements = []
        for index in demos:
            judgement = harness.conclude(self._bench.demos[index], assessed.gathered[index])
            fair = assessed.scores[self.assessor.places(index)].tolist()
            scores = [None if old is None else new for old, new in zip(judgement.scores, fair, strict=True)]
            ranking = rank(scores, assessed.library.weighing.margin)
            judgements.append(judgement.model_copy(update={"scores": scores, "ranking": ranking}))
        return judgements

    def selection(self, split: Split) -> list[int]:
        return list(range(len(self._bench.demos)))

    def accuracy(self, library: Library, split: Split) -> float | None:
        """Of the decided pairs; when there are only ratings, of the pairs that they imply."""
        assessed = self.assessor.assess(library)
        people = self.assessor.labels[assessed.rows & ~self.assessor.labels.probe]
        pairs = people[~people.rating & (people.target != 0.5)]
        wanted, lead = pairs.target - 0.5, pairs.contrast(assessed.scores)
        if not len(wanted):
            wanted, lead = (np.subtract.outer(x, x) for x in (people.target, assessed.scores[people.first]))
        return float((1 + np.sign(wanted * lead)[wanted != 0].mean()) / 2) if wanted.any() else None

    def decide(self, best: Library, challenger: Library, split: Split, tried: int) -> Verdict:
        addition = _text_of(best) < _text_of(challenger)
        if addition and (refusal := self._screen(best, challenger, split)):
            return refusal
        old, new = self.assessor.assess(best), self.assessor.assess(challenger)
        rows = old.rows & new.rows
        if refusal := unusable(int(old.rows.sum()), int(rows.sum())):
            return refusal
        labels = self.assessor.labels[rows]
        evidence = weigh_evidence(
            labels,
            self.assessor.predicted(old, rows),
            self.assessor.predicted(new, rows),
            np.isin(labels.demo, split.validation),
            addition=addition,
        )
        learns = len(new.table.learners) > len(old.table.learners)
        objection = evidence.objection(LEARNER_LEVEL if learns else level_for(tried))
        if not objection and (more := _fooled(new, labels) - _fooled(old, labels)) > _PROBE_SLACK:
            objection = f"it agrees better with people, but {more:.0%} more of the probes fool it"
        praise = (
            f"the loss fell by {evidence.gain:.1%} (p = {evidence.p_value:.2g}), and on unseen sources too"
        )
        accuracy = self.accuracy(challenger, split)
        merit = accuracy or 0.0
        # A learned vector has hundreds of numbers, and flatters itself wherever sources look alike. It goes
        # before a plain measurement only when it leads by a standard error.
        if learns:
            merit -= math.sqrt(max(merit * (1 - merit), 0.02) / len(self._bench.demos))
        return Verdict(not objection, objection or praise, evidence.gain, accuracy, merit)

    def dispense(self, library: Library, without: Library, split: Split) -> Verdict:
        old, new = self.assessor.assess(library), self.assessor.assess(without)
        rows = old.rows & new.rows
        if refusal := unusable(int(max(old.rows.sum(), new.rows.sum())), int(rows.sum())):
            return refusal
        labels = self.assessor.labels[rows]
        kept, dropped = (loss(labels, self.assessor.predicted(each, rows)).sum() for each in (old, new))
        gain = float(kept - dropped)
        idle = gain > -LEAST_GAIN / 2 and _fooled(new, labels) <= _fooled(old, labels)
        return Verdict(
            idle, f"without it, the loss changes by {-gain:+.1%}", gain, self.accuracy(without, split)
        )

    def _screen(self, best: Library, challenger: Library, split: Split) -> Verdict | None:
        """Drop an addition that is costly for the judge when it leans the wrong way on a few demos."""
        added = [entry for entry in challenger.entries if not best.get(entry.name)]
        costly = challenger.mode == "direct" and not any(e.kind == "tool" and e.instrument for e in added)
        if not costly or len(self._bench.demos) < 2 * _SCREENED:
            return None
        old = self.assessor.assess(best)
        labels = self.assessor.labels[old.rows]
        errors = labels.target - old.fit.predicted
        training = np.flatnonzero(np.isin(labels.demo, split.training))
        # The demos that the incumbent misses most are the ones that can tell.
        worst_first = training[np.argsort(-np.abs(errors[training]), kind="stable")]
        demos = list(dict.fromkeys(labels.demo[worst_first].tolist()))[:_SCREENED]
        trial = Library(entries=tuple(added), base=False, router=challenger.router)
        values = np.full(len(old.scores), np.nan)
        for demo, judged in zip(
            demos, self._bench.judge(trial, [self._bench.demos[d] for d in demos], "Screening"), strict=True
        ):
            values[self.assessor.places(demo)] = np.array(judged.scores, float)
        leads = labels.contrast(values - np.nanmean([*values, 3]))
        agreement = (leads * errors)[~np.isnan(leads)]
        if len(agreement) and agreement.sum() <= _PROMISE * np.linalg.norm(agreement):
            return Verdict(False, f"it was no help on the {len(demos)} training demos that are judged worst")
        return None


def _text_of(library: Library) -> set[str]:
    return {entry.model_dump_json() for entry in unfitted(library).entries}


def _fooled(assessed: Assessment, labels: Labels) -> float:
    leads = labels[labels.probe].contrast(assessed.scores)
    return float(np.mean(leads <= 0)) if len(leads) else 0.0
