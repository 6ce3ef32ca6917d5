"""A library on all the demos and probes: its findings as a table, and weights fitted to them."""

import math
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
from editharness.evolution.labels import Floats, Labels, Mask
from editharness.evolution.settings import Settings
from editharness.instruments import Learner
from editharness.judging.gathering import Gathered, needs_judge
from editharness.judging.harness import fitted_with
from editharness.judging.observer import Observed
from editharness.judging.terms import default_terms
from editharness.judging.weighing import ceiling
from editharness.library import Library, Weighing


@dataclass(frozen=True)
class Assessment:
    library: Library
    gathered: list[Gathered]
    table: Table
    rows: Mask
    """The labels whose candidates were all scored."""
    fit: Fit
    scores: Floats
    """For each candidate, by weights that never saw its source."""


class Assessor:
    """Fits any library to the demos and probes, and remembers the last few."""

    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench = bench
        self._settings = settings
        self._assessed: LRUCache[str, Assessment] = LRUCache(16)

    def assess(self, library: Library) -> Assessment:
        library = unfitted(library)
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

    def predicted(self, assessed: Assessment, rows: Mask) -> Floats:
        """From a fit on exactly `rows`, so that what one side failed on sways neither."""
        if np.array_equal(rows, assessed.rows):
            return assessed.fit.predicted
        return fit(self._without_floor(assessed.table, assessed.gathered), self.labels[rows]).predicted

    def places(self, demo: int) -> slice:
        """Where a demo's candidates are in an assessment."""
        return slice(self._starts[demo], self._starts[demo + 1])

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


def unfitted(library: Library) -> Library:
    entries = [e.model_copy(update={"vector": None}) if e.kind == "tool" else e for e in library.entries]
    return library.replace(entries=entries, weighing=Weighing())
