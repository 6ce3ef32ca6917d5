"""Our weighing of large judges' recorded sub-scores, against their published formula.

python -m benchmarks.recorded_weighing imagenhub.csv

The file holds ImagenHub's ratings with VIEScore's recorded answers (TIGER-AI-Lab/VIEScore, MIT). Weights
are fitted on 100 random pairs from half of the items, and tested on every decided pair of the other half.
The second part gives the same numbers to `evolve` and `Harness` as outside scores, beside stand-in images.
"""

import csv
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from editharness import Demo, Harness, Library, Settings, Task, evolve
from editharness.data.outside import outside_columns
from editharness.evolution.proposers.outside import outside_tool
from editharness.judging.labels import Labels
from editharness.judging.score_model import ScoreModel
from editharness.judging.terms import Term

SUB_SCORES = ("sc1", "sc2", "pq1", "pq2")
SPLITS, OUTSIDE_SPLITS, DEMOS = 40, 20, 100
MODELS = ("gpt4o", "gemini", "qwenvl")
# With no base and no round, no model is asked anything: the weights of the outside scores are all there is.
FIT_ONLY = Settings(rounds=0, base=False, probed_sources=0, audited_tasks=0)


def accuracy(scores, pairs):
    """A predicted tie counts half, and so does a reply that could not be read."""
    return float(np.mean((1 + np.nan_to_num(np.sign(scores[pairs[:, 0]] - scores[pairs[:, 1]]))) / 2))


def weighed(terms, values, demos, sources):
    fit = ScoreModel(terms).fit(values[demos.ravel()], Labels.of([(1, 0)] * len(demos), sources.tolist()))
    return np.where(np.isnan(values).any(axis=1), np.nan, fit.model.predict(values))


def picture(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(16, 16, 3), dtype=np.uint8))


def as_outside_scores(numbers, demos, items, tested):
    """Scores for the `tested` edits, by a library that `evolve` fitted to `numbers`."""

    def task(kind, edits, **fields):
        columns = outside_columns({name: own[edits] for name, own in numbers.items()})
        candidates = [picture([1, edit]) for edit in edits]
        return kind.of("Edit it.", picture([0, items[edits[0]]]), candidates, columns=columns, **fields)

    with tempfile.TemporaryDirectory() as folder:
        models = {"judge": f"files:{folder}/unused", "cache": False}
        start = Library(entries=tuple(map(outside_tool, numbers)))
        labelled = [task(Demo, pair, scores=(1, 0)) for pair in demos]
        run = evolve(labelled, f"{folder}/run", start=start, settings=FIT_ONLY, **models)
        groups = [tested[items[tested] == item] for item in np.unique(items[tested])]
        judgements = Harness(run.library, **models).score_batch([task(Task, edits) for edits in groups])
    scores = np.full(len(items), np.nan)
    scores[np.concatenate(groups)] = [score for judgement in judgements for score in judgement.scores]
    return scores


def split(seed, pairs, items, formula):
    """The pairs to fit on, and those to test on."""
    rng = np.random.default_rng(seed)
    seen = rng.permutation(items.max() + 1)[items[pairs[:, 0]]] % 2 == 0
    return rng.permutation(pairs[seen & ~np.isnan(formula[pairs]).any(axis=1)])[:DEMOS], pairs[~seen]


def report(model, names, results):
    published, *fitted = np.transpose(results)
    print(f"{model}: formula {published.mean():.1f}")
    for name, own in zip(names, fitted, strict=True):
        low, high = np.percentile(own - published, [2.5, 97.5])
        gain = f"{(own - published).mean():+.1f} ({low:+.1f} to {high:+.1f})"
        print(f"  {name}: {own.mean():.1f}, {gain}", flush=True)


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
    formulas = {}
    for model in MODELS:
        values = np.column_stack([column(f"{model}_{name}") for name in SUB_SCORES])
        formulas[model] = formula = np.sqrt(values[:, :2].min(axis=1) * values[:, 2:].min(axis=1))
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
            demos, test = split(seed, pairs, items, formula)
            ours = [weighed(*variant, demos, items[demos[:, 0]]) for variant in variants.values()]
            results.append([100 * accuracy(scores, test) for scores in (formula, *ours)])
        report(model, variants, results)

    print(f"As outside scores, over {OUTSIDE_SPLITS} splits")
    lpips = {"lpips": column("lpips")}
    for model, formula in formulas.items():
        variants = {
            "LPIPS alone": lpips,
            "its formula and LPIPS": {model: formula} | lpips,
            "its sub-scores and LPIPS": {name: column(f"{model}_{name}") for name in SUB_SCORES} | lpips,
        }
        results = []
        for seed in range(OUTSIDE_SPLITS):
            demos, test = split(seed, pairs, items, formula)
            ours = [as_outside_scores(each, demos, items, np.unique(test)) for each in variants.values()]
            results.append([100 * accuracy(scores, test) for scores in (formula, *ours)])
        report(model, variants, results)


if __name__ == "__main__":
    main()
