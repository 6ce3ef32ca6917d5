"""The default gate: fit weights, cross-validate by source, and accept only a gain larger than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from cachetools import LRUCache

from editharness.data import Demo
from editharness.errors import Failure
from editharness.evaluation.probes import PROBES, make_trials
from editharness.events import track
from editharness.evolution.bench import Bench
from editharness.evolution.calibration import calibrate
from editharness.evolution.fitting import Fit, Table, fit
from editharness.evolution.gate import Verdict, unusable
from editharness.evolution.labels import Floats, Labels, Mask
from editharness.evolution.settings import Settings
from editharness.evolution.significance import LEAST_GAIN, level_for, loss, weigh_evidence
from editharness.evolution.splits import Split
from editharness.instruments import Learner
from editharness.judging import Judgement, rank
from editharness.judging.gathering import Gathered, needs_judge
from editharness.judging.harness import fitted_with
from editharness.judging.observer import Observed
from editharness.judging.terms import default_terms
from editharness.judging.weighing import ceiling
from editharness.library import Library, Weighing

# How many more of the probes, as a share, may fool a challenger than fool the incumbent.
_PROBE_SLACK = 0.1
_SCREENED = 24
# In standard errors. It drops about two in three useless entries.
_PROMISE = 0.5


@dataclass(frozen=True)
class Assessment:
    """A library on all the demos and probes."""

    library: Library
    gathered: list[Gathered]
    table: Table
    rows: Mask
    """The labels whose candidates were all scored."""
    fit: Fit
    scores: Floats
    """For each candidate, by weights that never saw its source."""


class NoiseGate:
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench = bench
        self._settings = settings
        self._assessed: LRUCache[str, Assessment] = LRUCache(16)

    def prepare(self, library: Library) -> Library:
        return self.assess(library).library

    def judgements(self, library: Library, demos: Sequence[int]) -> list[Judgement]:
        """With the scores of weights that never saw the demo's source."""
        assessed = self.assess(library)
        harness = self._bench.harness(assessed.library)
        judgements = []
        for index in demos:
            judgement = harness.conclude(self._tasks[index], assessed.gathered[index])
            fair = assessed.scores[self._starts[index] : self._starts[index + 1]].tolist()
            scores = [None if old is None else new for old, new in zip(judgement.scores, fair, strict=True)]
            ranking = rank(scores, assessed.library.weighing.margin)
            judgements.append(judgement.model_copy(update={"scores": scores, "ranking": ranking}))
        return judgements

    def selection(self, split: Split) -> list[int]:
        return list(range(len(self._bench.demos)))

    def accuracy(self, library: Library, split: Split) -> float | None:
        """Of the decided pairs; when there are only ratings, of the pairs that they imply."""
        assessed = self.assess(library)
        people = self.labels[assessed.rows & ~self.labels.probe]
        pairs = people[~people.rating & (people.target != 0.5)]
        wanted, lead = pairs.target - 0.5, pairs.contrast(assessed.scores)
        if not len(wanted):
            wanted, lead = (np.subtract.outer(x, x) for x in (people.target, assessed.scores[people.first]))
        return float((1 + np.sign(wanted * lead)[wanted != 0].mean()) / 2) if wanted.any() else None

    def decide(self, best: Library, challenger: Library, split: Split, tried: int) -> Verdict:
        addition = _text_of(best) < _text_of(challenger)
        if addition and (refusal := self._screen(best, challenger, split)):
            return refusal
        old, new = self.assess(best), self.assess(challenger)
        rows = old.rows & new.rows
        if refusal := unusable(int(old.rows.sum()), int(rows.sum())):
            return refusal
        labels = self.labels[rows]
        evidence = weigh_evidence(
            labels,
            self._predicted(old, rows),
            self._predicted(new, rows),
            np.isin(labels.demo, split.validation),
            addition=addition,
        )
        objection = evidence.objection(level_for(tried))
        if not objection and (more := _fooled(new, labels) - _fooled(old, labels)) > _PROBE_SLACK:
            objection = f"it agrees better with people, but {more:.0%} more of the probes fool it"
        praise = (
            f"the loss fell by {evidence.gain:.1%} (p = {evidence.p_value:.2g}), and on unseen sources too"
        )
        accuracy = self.accuracy(challenger, split)
        merit = accuracy or 0.0
        # A learned vector has hundreds of numbers, and flatters itself wherever sources look alike. It goes
        # before a plain measurement only when it leads by a standard error.
        if len(new.table.learners) > len(old.table.learners):
            merit -= math.sqrt(max(merit * (1 - merit), 0.02) / len(self._bench.demos))
        return Verdict(not objection, objection or praise, evidence.gain, accuracy, merit)

    def dispense(self, library: Library, without: Library, split: Split) -> Verdict:
        old, new = self.assess(library), self.assess(without)
        rows = old.rows & new.rows
        if refusal := unusable(int(max(old.rows.sum(), new.rows.sum())), int(rows.sum())):
            return refusal
        labels = self.labels[rows]
        kept, dropped = (loss(labels, self._predicted(each, rows)).sum() for each in (old, new))
        gain = float(kept - dropped)
        idle = gain > -LEAST_GAIN / 2 and _fooled(new, labels) <= _fooled(old, labels)
        return Verdict(
            idle, f"without it, the loss changes by {-gain:+.1%}", gain, self.accuracy(without, split)
        )

    def assess(self, library: Library) -> Assessment:
        library = _unfitted(library)
        if library.hash not in self._assessed:
            gathered = self._bench.gather(library, self._tasks, "Scoring demos")
            table = self._table(library, gathered)
            rows = self.labels.among(table.scored)
            if (rows & ~self.labels.probe).any():
                fitted = fit(self._without_floor(table, gathered), self.labels[rows])
                judge = fitted_with(self._bench.observer.judge.model) if needs_judge(library) else None
                shipped, scores = calibrate(library, table, fitted, self.labels[rows], judge)
            else:
                fitted, shipped, scores = Fit({}, {}, table.ceilings, np.zeros(0)), library, table.ceilings
            self._assessed[library.hash] = Assessment(shipped, gathered, table, rows, fitted, scores)
        return self._assessed[library.hash]

    @cached_property
    def labels(self) -> Labels:
        sources = self._bench.sources + [source for source, _ in self._probes]
        return Labels.of([task.scores for task in self._tasks], sources, len(self._probes))

    @cached_property
    def _probes(self) -> list[tuple[int, Demo]]:
        """Demos in which a preferred edit beats a probe, each with its source."""
        demos, sources = self._bench.demos, self._bench.sources
        best_first = sorted(
            range(len(demos)), key=lambda i: (len(set(demos[i].scores)) > 1, max(demos[i].scores))
        )
        chosen = list({sources[i]: i for i in best_first}.values())[-self._settings.probed_sources :]
        kinds = [probe for probe in PROBES if probe.in_evolution and self._settings.probed_sources]
        return [
            (
                sources[i],
                replace(demos[i], candidates=(t.good.candidate, t.bad.candidate), scores=(1, 0), editors=()),
            )
            for i in chosen
            for t in make_trials(demos, kinds, self._settings.seed, only=[i])
        ]

    @cached_property
    def _tasks(self) -> list[Demo]:
        return [*self._bench.demos, *(demo for _, demo in self._probes)]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(task.candidates) for task in self._tasks)]

    def _table(self, library: Library, gathered: list[Gathered]) -> Table:
        instruments = self._bench.observer.instruments
        terms = default_terms(library, instruments)
        outcomes = [outcome for task in gathered for outcome in task]
        findings = [each.findings if isinstance(each, Observed) else [] for each in outcomes]
        found = [{(finding.entry, finding.name): finding.value for finding in own} for own in findings]
        edits = [edit for task in self._tasks for edit in task.edits]
        learners = {}
        for tool in library.tools if library.mode == "direct" else ():
            if tool.instrument and isinstance(learner := instruments[tool.instrument], Learner):
                embedded = track(map(learner.embed, edits), "Embedding", len(edits), self._bench.listener)
                learners[tool.name, next(iter(learner.measures))] = learner, np.array(list(embedded))
        return Table(
            terms=terms,
            values=np.array([[own.get(key, np.nan) for key in terms] for own in found]),
            scored=np.array([not isinstance(outcome, Failure) for outcome in outcomes]),
            ceilings=np.array([math.prod(map(ceiling, own)) for own in findings], float),
            learners=learners,
        )

    def _without_floor(self, table: Table, gathered: list[Gathered]) -> Table:
        """The untouched source must lose by its findings alone, or an edit of almost nothing would win."""
        lifted = table.ceilings.copy()
        for index in range(len(self._bench.demos), len(self._tasks)):
            probe = gathered[index][1]
            if isinstance(probe, Observed) and any(finding.name == "unchanged" for finding in probe.findings):
                lifted[self._starts[index] + 1] = 1
        return replace(table, ceilings=lifted)

    def _screen(self, best: Library, challenger: Library, split: Split) -> Verdict | None:
        """Drop an addition that is costly for the judge when it leans the wrong way on a few demos."""
        added = [entry for entry in challenger.entries if not best.get(entry.name)]
        costly = challenger.mode == "direct" and not any(e.kind == "tool" and e.instrument for e in added)
        if not costly or len(self._bench.demos) < 2 * _SCREENED:
            return None
        old = self.assess(best)
        labels = self.labels[old.rows]
        missed = np.abs(errors := labels.target - old.fit.predicted) * np.isin(labels.demo, split.training)
        # The demos that the incumbent misses most are the ones that can tell.
        demos = list(dict.fromkeys(labels.demo[np.argsort(-missed, kind="stable")].tolist()))[:_SCREENED]
        trial = Library(entries=tuple(added), base=False, router=challenger.router)
        values = np.full(len(old.scores), np.nan)
        for demo, judged in zip(
            demos, self._bench.judge(trial, [self._tasks[d] for d in demos], "Screening"), strict=True
        ):
            values[self._starts[demo] : self._starts[demo + 1]] = np.array(judged.scores, float)
        leads = labels.contrast(values - np.nanmean([*values, 3]))
        agreement = (leads * errors)[~np.isnan(leads)]
        if len(agreement) and agreement.sum() <= _PROMISE * np.linalg.norm(agreement):
            return Verdict(False, f"it was no help on the {len(demos)} training demos that are judged worst")
        return None

    def _predicted(self, assessed: Assessment, rows: Mask) -> Floats:
        """From a fit on exactly `rows`, so that what one side failed on sways neither."""
        if np.array_equal(rows, assessed.rows):
            return assessed.fit.predicted
        return fit(self._without_floor(assessed.table, assessed.gathered), self.labels[rows]).predicted


def _unfitted(library: Library) -> Library:
    entries = [e.model_copy(update={"vector": None}) if e.kind == "tool" else e for e in library.entries]
    return library.replace(entries=entries, weighing=Weighing())


def _text_of(library: Library) -> set[str]:
    return {entry.model_dump_json() for entry in _unfitted(library).entries}


def _fooled(assessed: Assessment, labels: Labels) -> float:
    leads = labels[labels.probe].contrast(assessed.scores)
    return float(np.mean(leads <= 0)) if len(leads) else 0.0
