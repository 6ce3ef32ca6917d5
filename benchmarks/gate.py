"""How often the gate is fooled, and how often it sees a true gain, on simulated findings.

python -m benchmarks.gate [--runs 200]

Only the findings are simulated. The weights, folds, tests and levels are the product's own.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from editharness import Settings
from editharness.evaluation.intervals import share
from editharness.evolution.fitting import Table, fit
from editharness.evolution.labels import Labels
from editharness.evolution.significance import LEARNER_LEVEL, level_for, loss, weigh_evidence
from editharness.evolution.splits import split_demos
from editharness.instruments.resemblance import Resemblance
from editharness.judging.terms import Term

DEMOS = 100
PROPOSALS = 5
SURVEYED = 8
DIMENSIONS = 32
INCUMBENT_ACCURACY = 0.65


class World:
    """Pairs whose first candidate is the better. Demos of one source err together."""

    def __init__(self, sources, seed):
        self.rng = np.random.default_rng(seed)
        self.sources = np.arange(DEMOS) % sources
        self.labels = Labels.of([(1, 0)] * DEMOS, self.sources.tolist())
        self.incumbent = {"start": self.finding(ndtri(INCUMBENT_ACCURACY))[:, None], "idle": self.noise(2)}

    def finding(self, lead):
        """Its difference within a pair has mean `lead` and deviation 1, a sixth of the variance by source."""
        shared, own = self.rng.normal(size=(2, DEMOS))
        difference = lead + np.sqrt(1 / 6) * shared[self.sources] + np.sqrt(5 / 6) * own
        return (self.rng.normal(size=DEMOS)[:, None] + np.outer(difference, [0.5, -0.5])).ravel()

    def noise(self, count):
        return np.column_stack([self.finding(0) for _ in range(count)])

    def predicted(self, entries, rows=slice(None), embeddings=None):
        terms = {
            (name, str(i)): Term(1 / v.shape[1]) for name, v in entries.items() for i in range(v.shape[1])
        }
        learners = {} if embeddings is None else {("new", "0"): (Resemblance(None), embeddings)}
        values, everyone = np.hstack(list(entries.values())), np.ones(2 * DEMOS, bool)
        return fit(Table(terms, values, everyone, np.ones(2 * DEMOS), learners), self.labels[rows]).predicted

    def passes(self, before, after, number, addition, level):
        unseen = np.isin(self.labels.demo, split_demos(self.sources, Settings(), number).validation)
        return weigh_evidence(self.labels, before, after, unseen, addition=addition).objection(level) is None

    def accepts(self, before, challenger, number, addition):
        level = level_for((number - 1) * PROPOSALS + PROPOSALS // 2)
        return self.passes(before, self.predicted(challenger), number, addition, level)

    def accepts_resemblance(self, before):
        """In any round, learned from embeddings that say nothing of the labels."""
        after = self.predicted(self.incumbent | {"new": self.noise(1)}, embeddings=self.noise(DIMENSIONS))
        rounds = range(1, Settings().rounds + 1)
        return any(self.passes(before, after, number, True, LEARNER_LEVEL) for number in rounds)


def run_without_effect(sources, seed):
    """A whole run: useless additions, two of them picked by a survey, idle rewrites, and a resemblance."""
    world = World(sources, seed)
    before = world.predicted(world.incumbent)
    instruments = [world.incumbent | {"new": world.noise(1 + index % 4)} for index in range(SURVEYED)]
    for number in range(1, Settings().rounds + 1):
        seen = np.isin(world.labels.demo, split_demos(world.sources, Settings(), number).training)
        instruments.sort(key=lambda each: loss(world.labels[seen], world.predicted(each, seen)).sum())
        additions = [instruments.pop(0), instruments.pop(0)]
        additions += [world.incumbent | {"new": world.noise(3)} for _ in range(PROPOSALS - 3)]
        rewrite = world.incumbent | {"start": world.finding(ndtri(INCUMBENT_ACCURACY))[:, None]}
        if any(world.accepts(before, each, number, True) for each in additions):
            return True
        if world.accepts(before, rewrite, number, False):
            return True
    return world.accepts_resemblance(before)


def true_gain(sources, number, seed, points=0.10):
    """One addition that lifts the best possible accuracy by `points`, proposed in round `number`."""
    world = World(sources, seed)
    lead = np.sqrt(ndtri(INCUMBENT_ACCURACY + points) ** 2 - ndtri(INCUMBENT_ACCURACY) ** 2)
    challenger = world.incumbent | {"new": world.finding(lead)[:, None]}
    return world.accepts(world.predicted(world.incumbent), challenger, number, True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs = range(parser.parse_args().runs)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for sources in (8, 100):
            trials = {
                "runs that accept anything when nothing has an effect": partial(run_without_effect, sources)
            }
            for number in (1, Settings().rounds):
                trials[f"true 10-point gains accepted in round {number}"] = partial(
                    true_gain, sources, number
                )
            for name, trial in trials.items():
                print(f"{sources} sources, {name}: {share(list(pool.map(trial, runs)), runs)}", flush=True)


if __name__ == "__main__":
    main()
