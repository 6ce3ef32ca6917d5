"""Our weighing of large judges' recorded sub-scores, against their published formula.

python -m benchmarks.recorded_weighing imagenhub.csv

The file holds ImagenHub's ratings with VIEScore's recorded answers (TIGER-AI-Lab/VIEScore, MIT). Weights
are fitted on 100 random pairs from half of the items, and tested on every decided pair of the other half.
"""

import csv
import sys
from itertools import combinations
from pathlib import Path

import numpy as np

from editharness.judging.labels import Labels
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Term

SUB_SCORES = ("sc1", "sc2", "pq1", "pq2")
SPLITS, DEMOS = 40, 100


def accuracy(scores, pairs):
    """A predicted tie counts half, and so does a reply that could not be read."""
    return float(np.mean((1 + np.nan_to_num(np.sign(scores[pairs[:, 0]] - scores[pairs[:, 1]]))) / 2))


def weighed(terms, values, demos, sources):
    fit = ScoreModel(terms).fit(values[demos.ravel()], Labels.of([(1, 0)] * len(demos), sources.tolist()))
    return np.where(np.isnan(values).any(axis=1), np.nan, fit.model.predict(values))


def main():
    with Path(sys.argv[1]).open(newline="") as file:
        rows = list(csv.DictReader(file))

    def column(name):
        return np.array([float(row[name] or "nan") for row in rows])

    people = np.mean([np.sqrt(column(f"rater{n}_sc") * column(f"rater{n}_pq")) for n in (1, 2, 3)], axis=0)
    items = np.unique([row["item"] for row in rows], return_inverse=True)[1]
    pairs = np.array(
        [
            (a, b) if people[a] > people[b] else (b, a)
            for item in np.unique(items)
            for a, b in combinations(np.flatnonzero(items == item), 2)
            if people[a] != people[b]
        ]
    )
    print(f"Pair accuracy over {SPLITS} splits; each gain with the range that holds 95% of the splits")
    for model in ("gpt4o", "gemini", "qwenvl"):
        values = np.column_stack([column(f"{model}_{name}") for name in SUB_SCORES])
        formula = np.sqrt(values[:, :2].min(axis=1) * values[:, 2:].min(axis=1))
        # Each grade from 0 to 10 is weighed as a criterion's stated probability is.
        values = (values + 0.5) / 11
        terms = {("judge", name): Term(1 / 4, spread=1.5, form="chance") for name in SUB_SCORES}
        variants = {
            "sub-scores": (terms, values),
            "with LPIPS": (
                terms | {("lpips", ""): Term(-1, 0.3, 0.2)},
                np.column_stack([values, column("lpips")]),
            ),
        }
        results = []
        for seed in range(SPLITS):
            rng = np.random.default_rng(seed)
            seen = rng.permutation(items.max() + 1)[items[pairs[:, 0]]] % 2 == 0
            demos = rng.permutation(pairs[seen & ~np.isnan(formula[pairs]).any(axis=1)])[:DEMOS]
            ours = [weighed(*variant, demos, items[demos[:, 0]]) for variant in variants.values()]
            results.append([100 * accuracy(scores, pairs[~seen]) for scores in (formula, *ours)])
        published, *fitted = np.transpose(results)
        print(f"{model}: formula {published.mean():.1f}")
        for name, own in zip(variants, fitted, strict=True):
            low, high = np.percentile(own - published, [2.5, 97.5])
            print(f"  {name}: {own.mean():.1f}, {(own - published).mean():+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
