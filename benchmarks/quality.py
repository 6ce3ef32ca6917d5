"""What evolution learns with default settings and the embedded models, on sources that it never saw.

python -m benchmarks.quality seeds steps curve shuffled --demos DEMOS --test TEST
python -m benchmarks.quality subtle bold text-intact warm mixed

Runs are kept under --out and resume, so a second call costs little.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.generated import house_style, mixed_instructions
from editharness import Harness, Judgement, Settings, evolve, open_model, read_demos
from editharness.cli.console import progress
from editharness.data import source_groups
from editharness.evaluation import compare, evaluate
from editharness.instruments.embeddings import embed_image
from editharness.judging import rank
from editharness.judging.showing import name_images, show
from editharness.memory import allow_tuning
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, Cache, Client, Question

STYLES = ("subtle", "bold", "text-intact", "warm")


def judged(demos, score):
    """Judgements from a function that scores one edit."""
    scores = [[float(score(edit)) for edit in demo.edits] for demo in demos]
    return [
        Judgement(id=demo.id, scores=own, ranking=rank(own)) for demo, own in zip(demos, scores, strict=True)
    ]


def expected_rating(client, edit, prompt):
    """The mean of the judge's probabilities for a rating from 1 to 5."""
    context = show(name_images(edit.sources, [edit.candidate]))
    text = f'\nThe instruction was: "{edit.instruction}". {prompt} Answer with one digit from 1 to 5.'
    [chances] = client.ask([Question(context, text, tuple("12345"))])
    return np.dot(chances, range(1, 6))


class Study:
    def __init__(self, options):
        self.options, self.cache = options, Cache.of(True)
        self.judge, self.orchestrator = open_model(EMBEDDED_JUDGE), open_model(EMBEDDED_ORCHESTRATOR)
        if options.demos:
            self.demos, self.test = read_demos(options.demos), read_demos(options.test)

    def run(self, name, demos, test, **settings):
        with progress() as listener:
            run = evolve(
                demos,
                self.options.out / name,
                test=test,
                # The audit comes after the library is final, so leaving it out changes no figure.
                settings=Settings(audited_tasks=0, **settings),
                judge=self.judge,
                orchestrator=self.orchestrator,
                listener=listener,
            )
        entries = [getattr(entry, "instrument", None) or entry.name for entry in run.library.entries]
        result = run.result.test
        figures = f"empty {result.first.headline}, evolved {result.second.headline}, " if result else ""
        print(f"{name}: {figures}{entries}", flush=True)
        return run

    def seeds(self):
        runs = [self.run(f"seed-{seed}", self.demos, self.test, seed=seed) for seed in range(3)]
        print(f"mean of three seeds: {np.mean([run.result.test.second.headline.value for run in runs]):.1%}")

    def scenes(self):
        """Four folds of whole sources, from both files. Each learns from 100 pairs of the other sources."""
        pairs, rng = self.demos + self.test, np.random.default_rng(0)
        sources = np.array(source_groups(pairs))
        folds, right = rng.permutation(sources.max() + 1)[sources] % 4, {}
        for fold in range(4):
            demos = [pairs[index] for index in rng.permutation(np.flatnonzero(folds != fold))[:100]]
            harness = Harness(self.run(f"scenes-{fold}", demos, []).library, judge=self.judge)
            held = np.flatnonzero(folds == fold).tolist()
            right |= dict(zip(held, harness.score_many(pairs[index] for index in held), strict=True))
        judgements = [right[index] for index in range(len(pairs))]
        print(f"all pairs: {evaluate(pairs, judgements).headline}")
        by_source = [np.flatnonzero(sources == source) for source in set(sources)]
        each = [
            evaluate([pairs[i] for i in own], [judgements[i] for i in own]).headline.value
            for own in by_source
        ]
        print(f"mean of the sources: {np.mean(each):.1%}", flush=True)

    def steps(self):
        client = Client(self.judge, self.cache)
        bare = judged(self.test, lambda edit: expected_rating(client, edit, "Rate the edit."))
        print(f"bare judge: {evaluate(self.test, bare).headline}")
        self.run("weighing", self.demos, self.test, rounds=0)
        self.run("instruments", self.demos, self.test, judge_entries=False)
        self.run("seed-0", self.demos, self.test)
        print(f"linear probe: {evaluate(self.test, self.linear_probe(self.demos)).headline}", flush=True)

    def linear_probe(self, demos):
        """scikit-learn's default logistic regression, on standardised differences of SigLIP 2 embeddings."""
        pairs = [[embed_image(candidate, self.cache) for candidate in demo.candidates] for demo in demos]
        wins = np.array(
            [(a - b) * np.sign(d.scores[0] - d.scores[1]) for (a, b), d in zip(pairs, demos, strict=True)]
        )
        scale = np.sqrt((wins**2).mean(axis=0))
        probe = LogisticRegression(fit_intercept=False).fit(
            np.vstack([wins, -wins]) / scale, np.repeat([1, 0], len(wins))
        )
        return judged(
            self.test, lambda edit: embed_image(edit.candidate, self.cache) / scale @ probe.coef_[0]
        )

    def curve(self):
        order = np.random.default_rng(0).permutation(len(self.demos))
        for count in (10, 25, 50):
            demos = [self.demos[index] for index in order[:count]]
            self.run(f"demos-{count}", demos, self.test)
            print(f"  linear probe: {evaluate(self.test, self.linear_probe(demos)).headline}", flush=True)

    def shuffled(self):
        rng = np.random.default_rng(0)
        demos = [replace(demo, scores=rng.permutation(demo.scores).tolist()) for demo in self.demos]
        print(
            f"  it says that it learned: {self.run('shuffled', demos, self.test).result.learned}", flush=True
        )

    def mixed(self):
        demos, test = mixed_instructions(0)
        runs = self.run("mixed-instruments", demos, test, judge_entries=False), self.run("mixed", demos, test)
        first, second = (list(Harness(run.library, judge=self.judge).score_many(test)) for run in runs)
        print(f"skills and query tools add {compare(test, first, second).difference}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "studies", nargs="+", choices=["seeds", "scenes", "steps", "curve", "shuffled", "mixed", *STYLES]
    )
    parser.add_argument("--demos")
    parser.add_argument("--test")
    parser.add_argument("--out", type=Path, default=Path("runs/quality"))
    allow_tuning()
    study = Study(parser.parse_args())
    for name in study.options.studies:
        study.run(name, *house_style(name, 0)) if name in STYLES else getattr(study, name)()


if __name__ == "__main__":
    main()
