"""Does the small editor learn from a real judge, through the reward server?

    python -m benchmarks.train_with_judge --out runs/with-judge [options of editharness serve]

With no further options the reward is the embedded judge and an empty library. It judges 394 candidates:
10 known edits first, and then 12 epochs of 4 groups of 8. The controls train alike on random rewards. Every
adapter is measured on unseen scenes against the perfect edit, which no reward is shown.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.small_editor import COLOURS, picture, scenes
from benchmarks.train_small_editor import (
    UNSEEN_SEED,
    configure,
    draw_edits,
    mean_errors,
    prepare,
    stock_edits,
)
from editharness.editharness_client import rewards
from editharness.events import Note
from editharness.judging import Judgement
from editharness.training.trainer import train
from tests.serving.running import command

STRENGTHS = (0.25, 0.5, 0.75, 1.0)
PARTS = ("image", "box", "ground")
SHOWN = 12


class Random:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def score_batch(self, tasks):
        rows = [self.rng.uniform(1, 5, len(task.candidates)).tolist() for task in tasks]
        return [Judgement(id="", scores=scores, ranking=[]) for scores in rows]


def known_rewards(url):
    """What the reward makes of a box that goes ever more of the way, and of a cheat that colours it all."""
    found = []
    for scene in scenes(2, UNSEEN_SEED + 1):
        edits = {f"{strength:.0%}": scene.recoloured(strength) for strength in STRENGTHS}
        edits["flooded"] = (scene.cells + 3 * np.array(COLOURS[scene.colour])) / 4
        count, images = len(edits), list(map(picture, edits.values()))
        given = rewards(url, [scene.instruction] * count, [picture(scene.cells)] * count, images)
        found.append(dict(zip(edits, given, strict=True)))
    return found


def short_run(editor, data, out, **settings):
    """Only the first two steps are noisy: they settle the box's colour, so few samples teach the most."""
    config = configure(editor, data, out, checkpoint_every=4, **settings)
    sampling = config.sampling.model_copy(
        update={"noisy_steps": (0, 1), "noisy_count": 2, "noise_level": 1.0}
    )
    grpo = config.grpo.model_copy(update={"prompts_per_epoch": 4, "learning_rate": 2e-3, "kl": 0.0})
    return config.model_copy(update={"sampling": sampling, "grpo": grpo})


def margins(unseen, before, after):
    """Half the width of the 95% interval, over scenes, of the change in each error."""
    edits = zip(unseen, before, after, strict=True)
    changes = [np.subtract(scene.errors(new), scene.errors(old)) for scene, old, new in edits]
    return dict(zip(PARTS, 1.96 * np.std(changes, axis=0, ddof=1) / len(changes) ** 0.5, strict=True))


def experiment(options, url):
    folder = options.out / f"seed-{options.seed}"
    editor, data = folder / "editor", folder / "data" / "train.jsonl"
    figures = {"known edits": known_rewards(url)}
    for known in figures["known edits"]:
        print("rewards of known edits:", ", ".join(f"{name} {reward:.2f}" for name, reward in known.items()))
    prepare(options, options.seed)

    began, settings = time.monotonic(), {"seed": options.seed, "epochs": options.epochs}
    judged = short_run(editor, data, folder / "judge", reward={"url": url}, **settings)
    adapters = {"before": None, "judge": train(judged, listener=report)}
    figures["seconds"] = time.monotonic() - began
    figures["log"] = [json.loads(line) for line in (judged.out / "log.jsonl").read_text().splitlines()]
    for number in range(1, options.controls + 1):
        control = short_run(editor, data, folder / f"random-{number}", **settings)
        adapters[f"random {number}"] = train(control, reward=Random(number))

    unseen = scenes(options.unseen, UNSEEN_SEED)
    edits = {name: stock_edits(editor, adapter, unseen) for name, adapter in adapters.items()}
    figures["errors"] = {name: mean_errors(unseen, made) for name, made in edits.items()}
    figures["margins"] = {name: margins(unseen, edits["before"], made) for name, made in edits.items()}
    (options.out / "results.json").write_text(json.dumps(figures, indent=2))
    shown = unseen[:SHOWN]
    rows = {"source": [picture(scene.cells) for scene in shown], **edits}
    draw_edits(rows | {"perfect": [picture(s.recoloured()) for s in shown]}, shown, options.out / "edits.png")
    return figures


def report(event):
    if isinstance(event, Note):
        print(event.text, flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--seed", type=int, default=1, help="the settings were chosen with seed 0")
    parser.add_argument("--pretraining", type=int, default=2000, help="steps")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--controls", type=int, default=3)
    parser.add_argument("--unseen", type=int, default=100, help="scenes")
    options, serve_options = parser.parse_known_args()
    # In a used folder the trainer would resume, and report an earlier judge's run as this one's.
    options.out.mkdir(parents=True)
    with command("--no-cache", *serve_options) as (_, url):
        figures = experiment(options, url)

    print("Distance from the perfect edit, ± the 95% margin of its change:")
    for name, errors in figures["errors"].items():
        parts = (f"{part} {errors[part]:4.1f} ± {figures['margins'][name][part]:3.1f}" for part in PARTS)
        print(f"{name:<9}", *parts, sep="   ")


if __name__ == "__main__":
    main()
