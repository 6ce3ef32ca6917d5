"""A library on the demos: its findings, its weights, and scores that never saw their own source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from cachetools import LRUCache

from editharness.data import Demo
from editharness.errors import Failure
from editharness.evaluation.audit.probes import PROBES, make_trials
from editharness.evolution.assessment import Assessment
from editharness.evolution.proposals import free_name
from editharness.evolution.scorer import DemoScorer
from editharness.evolution.settings import Settings
from editharness.instruments import Learner
from editharness.judging import Judgement, rank
from editharness.judging.fitting import Fit, Learners
from editharness.judging.gathering import Gathered, needs_judge
from editharness.judging.harness import fitted_with
from editharness.judging.labels import Labels
from editharness.judging.models import Observed
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Floats
from editharness.library import Library, Tool, Weighing

# A skill that the run was given keeps this share of its weight, so that it acts where no demo speaks.
_LEAST_WHEN_GIVEN = 0.25
HEAD_START = "close-up-likeness"
"""The name of the tool that a small judge is given."""


@dataclass
class Evaluator:
    scorer: DemoScorer
    settings: Settings
    start: Library
    _gathered: LRUCache[str, dict[int, Gathered]] = field(default_factory=lambda: LRUCache(8))
    _embedded: dict[str, Floats] = field(default_factory=dict)

    def assess(
        self, library: Library, asked: Library | None = None, aliases: dict[str, str] | None = None,
        demos: Iterable[int] | None = None,
    ) -> Assessment:  # fmt: skip
        """With the findings of `asked`, a larger library. Only where nothing is fitted may `demos` be few."""
        library, aliases = self._unfitted(library), aliases or {}
        asked = self._unfitted(asked) if asked and self._shares_findings else library
        places = range(len(self._tasks)) if demos is None or self.fits else demos
        names = {aliases.get(entry.name, entry.name): entry.name for entry in library.entries}
        gathered = {place: _renamed(each, names) for place, each in self._gather(asked, list(places)).items()}

        model = self._starting_model(library)
        outcomes = [each for place in sorted(gathered) for each in gathered[place]]
        rows = np.concatenate(
            [np.arange(self._starts[place], self._starts[place + 1]) for place in sorted(gathered)]
        )
        values, scores = (
            np.full((self._starts[-1], len(model.terms)), np.nan),
            np.full(self._starts[-1], np.nan),
        )
        values[rows] = model.values(
            [each.findings if isinstance(each, Observed) else [] for each in outcomes]
        )
        scored = rows[[isinstance(each, Observed) for each in outcomes]]
        scores[scored] = model.predict(values[scored])

        labels = self.labels[self.labels.among(~np.isnan(scores))]
        if self.fits and not labels.probe.all():
            proposed = {entry.name for entry in library.entries if not self.was_given(entry.name)}
            fit = model.fit(values, labels, proposed, self._learners(library))
            library, model, values = self._shipped(library, fit, labels), fit.model, fit.values
            scores = np.where(np.isnan(fit.scores), scores, fit.scores)
        return Assessment(library, asked, aliases, gathered, model, values, scores, self.labels)

    def compare(
        self, incumbent: Assessment, challengers: Sequence[Library], demos: Sequence[int]
    ) -> tuple[Assessment, list[Assessment]]:
        """All from one pass, so that a judge whose answers vary from call to call favours none of them."""
        if not self._shares_findings:
            return incumbent, [self.assess(challenger, demos=demos) for challenger in challengers]
        old, new = self._unfitted(incumbent.library), list(map(self._unfitted, challengers))
        entries = {entry.name: entry for library in new for entry in library.entries}
        # Where challengers differ about an entry, its proposed version is the one under its own name.
        entries |= {e.name: e for library in new for e in library.entries if e != old.get(e.name)}
        aliases = {}
        for entry in old.entries:
            if entries.setdefault(entry.name, entry) != entry:
                taken = {*entries, *(each.name for each in old.entries)}
                aliases[entry.name] = free_name(entry.name, taken)
                entries[aliases[entry.name]] = entry.model_copy(update={"name": aliases[entry.name]})
        asked = old.replace(entries=tuple(entries.values()))

        def assessed(library: Library) -> Assessment:
            kept = {name: alias for name, alias in aliases.items() if library.get(name) == old.get(name)}
            return self.assess(library, asked, kept)

        return assessed(old), list(map(assessed, new))

    def first_failure(self, library: Library, demos: Sequence[int]) -> Failure | None:
        gathered = self._gather(self._unfitted(library), list(demos))
        return next((each for own in gathered.values() for each in own if isinstance(each, Failure)), None)

    def judgements(self, assessed: Assessment, demos: Sequence[int]) -> list[Judgement]:
        """With the scores of weights that never saw the demo's source."""
        if not assessed.gathered.keys() >= set(demos):
            assessed = self.assess(assessed.library, demos=demos)
        harness, judgements = self.scorer.harness(assessed.library), []
        for index in demos:
            judgement = harness.conclude(self.scorer.demos[index], assessed.gathered[index])
            fair = assessed.scores[self._starts[index] : self._starts[index + 1]].tolist()
            scores = [None if np.isnan(score) else score for score in fair]
            ranking = rank(scores, assessed.library.weighing.margin)
            judgements.append(judgement.model_copy(update={"scores": scores, "ranking": ranking}))
        return judgements

    def was_given(self, name: str) -> bool:
        """Such an entry starts from its default weight, and goes only when it does harm."""
        return name == HEAD_START or self.start.get(name) is not None

    @cached_property
    def labels(self) -> Labels:
        sources = self.scorer.sources + [source for source, _ in self._probes]
        return Labels.of([task.scores for task in self._tasks], sources, len(self._probes))

    @property
    def fits(self) -> bool:
        return self.settings.gate == "noise"

    @property
    def _shares_findings(self) -> bool:
        """In the other modes, every entry has a part in the one verdict."""
        return self.fits and self.start.mode == "direct"

    def _gather(self, library: Library, places: list[int]) -> dict[int, Gathered]:
        known = self._gathered.setdefault(library.hash, {})
        if new := [place for place in places if place not in known]:
            found = self.scorer.gather(library, [self._tasks[place] for place in new], "Scoring demos")
            known |= zip(new, found, strict=True)
        return {place: known[place] for place in places}

    def _unfitted(self, library: Library) -> Library:
        """Rules that the starting library switches on or off stay so."""
        entries = [
            e.model_copy(update={"vector": None}) if e.kind == "tool" and self.fits else e
            for e in library.entries
        ]
        return library.replace(entries=entries, weighing=Weighing(rules=self.start.weighing.rules))

    def _starting_model(self, library: Library) -> ScoreModel:
        model = ScoreModel.of(library, self.scorer.models.instruments)
        given = {skill.name for skill in self.start.skills}
        terms = {
            key: replace(term, least=max(term.least, _LEAST_WHEN_GIVEN)) if key[0] in given else term
            for key, term in model.terms.items()
        }
        return replace(model, terms=terms, is_bare_verdict=model.is_bare_verdict and not self.fits)

    def _learners(self, library: Library) -> Learners:
        learners = {}
        for tool in library.tools if library.mode == "direct" else ():
            if tool.instrument and isinstance(
                learner := self.scorer.models.instruments[tool.instrument], Learner
            ):
                if tool.instrument not in self._embedded:
                    self._embedded[tool.instrument] = self.scorer.embed(learner, self._tasks)
                learners[tool.name, next(iter(learner.measures))] = learner, self._embedded[tool.instrument]
        return learners

    def _shipped(self, library: Library, fit: Fit, labels: Labels) -> Library:
        for (name, _), vector in fit.vectors.items():
            tool = library.get(name)
            assert isinstance(tool, Tool)
            library = library.with_entry(tool.model_copy(update={"vector": tuple(vector.tolist())}))
        judge = fitted_with(self.scorer.models.judge.model) if needs_judge(library) else None
        return library.replace(weighing=fit.weighing(labels).model_copy(update={"fitted_with": judge}))

    @cached_property
    def _probes(self) -> list[tuple[int, Demo]]:
        """Demos in which a preferred edit beats a probe, each with its source."""
        demos, sources = self.scorer.demos, self.scorer.sources
        best_last = sorted(
            range(len(demos)), key=lambda i: (len(set(demos[i].scores)) > 1, max(demos[i].scores))
        )
        chosen = list({sources[i]: i for i in best_last}.values())[-self.settings.probed_sources :]
        kinds = [probe for probe in PROBES if probe.in_evolution and self.settings.probed_sources]
        return [
            (
                sources[i],
                replace(
                    demos[i],
                    candidates=(t.good.candidate, t.bad.candidate),
                    scores=(1, 0),
                    editors=(),
                    made_up=True,
                ),
            )
            for i in chosen
            for t in make_trials(demos, kinds, self.settings.seed, only=[i])
        ]

    @cached_property
    def _tasks(self) -> list[Demo]:
        return [*self.scorer.demos, *(demo for _, demo in self._probes)]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(task.candidates) for task in self._tasks)]


def _renamed(gathered: Gathered, names: dict[str, str]) -> Gathered:
    """With the findings of the entries in `names` alone, each under its name there."""
    names = {"base": "base", "verdict": "verdict"} | names

    def renamed(observed: Observed) -> Observed:
        own = [each for each in observed.findings if each.entry in names]
        findings = [
            f if names[f.entry] == f.entry else f.model_copy(update={"entry": names[f.entry]}) for f in own
        ]
        return replace(observed, findings=findings)

    return [each if isinstance(each, Failure) else renamed(each) for each in gathered]
