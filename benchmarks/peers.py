"""Other ways to improve the same frozen judge from the same demos: gepa, and our `paper` preset.

python -m benchmarks.peers gepa|paper --demos DEMOS --test TEST --seconds N [--limit N]

Give N as the model time of our own run. Each peer goes on until its models have worked that long, and
its judge reads the instruments' measurements of each candidate in its prompt. A resemblance is left out:
it is not a reading until it has been fitted to the labels, which is the method under comparison.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import gepa
import numpy as np

from benchmarks.quality import expected_rating, judged
from editharness import Harness, evolve, open_model, read_demos
from editharness.cli.console import progress
from editharness.data import Edit, Picture
from editharness.evaluation import evaluate
from editharness.evolution import PRESETS
from editharness.instruments import Instruments, instrument_names
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, Cache, Client, Request


class Briefed:
    """A judge that is told the instruments' readings, right after the images."""

    def __init__(self, model, demos, cache):
        self.model, self.instruments = model, Instruments(cache)
        self.edits = {edit.candidate.digest: edit for demo in demos for edit in demo.edits}
        self.profile = replace(model.profile, revision=f"{model.profile.revision} with readings")
        self.usage, self.concurrency = model.usage, model.concurrency

    def readings(self, edit: Edit):
        found = [self.instruments.read(name, {}, edit) for name in instrument_names()]
        return ", ".join(f"{name} {reading.value:.2f}" for each in found for name, reading in each.items())

    def brief(self, parts):
        places = [
            i for i, part in enumerate(parts) if isinstance(part, Picture) and part.digest in self.edits
        ]
        if not places:
            return parts
        note = f"\nMeasurements of the edit: {self.readings(self.edits[parts[places[-1]].digest])}."
        return (*parts[: places[-1] + 1], note, *parts[places[-1] + 1 :])

    def ask(self, questions):
        return self.model.ask([replace(each, context=self.brief(each.context)) for each in questions])

    def generate(self, requests):
        return self.model.generate([replace(each, parts=self.brief(each.parts)) for each in requests])


class Adapter:
    """gepa's view of the judge: a prompt is right on a demo when its ratings put the pair in order."""

    propose_new_texts = None

    def __init__(self, judge, cache):
        self.judge, self.client = judge, Client(judge, cache)

    def rate(self, edit, prompt):
        return expected_rating(self.client, edit, prompt)

    def evaluate(self, batch, candidate, capture_traces=False):
        ratings = [[self.rate(edit, candidate["prompt"]) for edit in demo.edits] for demo in batch]
        right = [float(np.argmax(r) == np.argmax(d.scores)) for r, d in zip(ratings, batch, strict=True)]
        return gepa.EvaluationBatch(
            outputs=ratings, scores=right, trajectories=batch if capture_traces else None
        )

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {
            "prompt": [
                {
                    "Inputs": {"instruction": demo.instruction}
                    | {f"edit {n}": self.judge.readings(edit) for n, edit in enumerate(demo.edits, 1)},
                    "Generated Outputs": ", ".join(f"edit {n}: {r:.2f}" for n, r in enumerate(ratings, 1)),
                    "Feedback": f"People preferred edit {np.argmax(demo.scores) + 1}.",
                }
                for demo, ratings in zip(eval_batch.trajectories, eval_batch.outputs, strict=True)
            ]
        }


def run_gepa(demos, test, judge, orchestrator, spent, options):
    adapter, rng = Adapter(judge, Cache()), np.random.default_rng(0)

    def reflect(prompt):
        [reply] = orchestrator.generate([Request((prompt,), max_tokens=400, seed=int(rng.integers(2**31)))])
        return reply if isinstance(reply, str) else "Rate the edit."

    result = gepa.optimize(
        {"prompt": "Rate the edit."},
        demos[:70],
        demos[70:],
        adapter=adapter,
        reflection_lm=reflect,
        stop_callbacks=lambda state: spent(),
    )
    print(f"{len(result.candidates)} prompts were kept. The best: {result.best_candidate['prompt']!r}")
    return judged(test, lambda edit: adapter.rate(edit, result.best_candidate["prompt"]))


def run_paper(demos, test, judge, orchestrator, spent, options):
    models = {"judge": judge, "orchestrator": orchestrator}
    for rounds in range(1, PRESETS["paper"].rounds + 1):
        settings = PRESETS["paper"].model_copy(update={"rounds": rounds, "reply_tokens": 96})
        with progress() as listener:
            run = evolve(demos, options.out, settings=settings, listener=listener, **models)
        if spent():
            break
    print(f"{rounds} rounds, entries: {[entry.name for entry in run.library.entries]}")
    return list(Harness(run.library, reply_tokens=96, **models).score_many(test))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("peer", choices=["gepa", "paper"])
    parser.add_argument("--demos", required=True)
    parser.add_argument("--test", required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--limit", type=int, help="test on the first N tasks only")
    parser.add_argument("--out", type=Path, default=Path("runs/quality/paper"))
    options = parser.parse_args()
    demos, test = read_demos(options.demos), read_demos(options.test)[: options.limit]
    judge = Briefed(open_model(EMBEDDED_JUDGE), demos + test, Cache.of(True))
    orchestrator = open_model(EMBEDDED_ORCHESTRATOR)

    def spent():
        return judge.usage.seconds + orchestrator.usage.seconds >= options.seconds

    peer = run_gepa if options.peer == "gepa" else run_paper
    print(
        f"{options.peer}: {evaluate(test, peer(demos, test, judge, orchestrator, spent, options)).headline}"
    )


if __name__ == "__main__":
    main()
