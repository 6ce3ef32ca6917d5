"""Does the trainer teach an editor what a harness rewards, and nothing when the rewards are shuffled?

    python -m benchmarks.train_small_editor --out runs/small-editor

For each seed, a small editor is pre-trained and then trained twice. Every adapter is loaded into the stock
pipeline and measured on unseen scenes against the perfect edit, which no reward is shown.
"""

import argparse
import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from diffusers import Flux2KleinPipeline
from PIL import Image, ImageDraw

from benchmarks import small_editor
from benchmarks.small_editor import SIDE, TOKENS, picture, scenes
from editharness.judging import Harness
from editharness.library import Library, Tool, Weighing, Weight
from editharness.training.config import Config
from editharness.training.trainer import train

STEPS = 6
UNSEEN_SEED = 1000
REWARDS = ("harness", "shuffled")


def library():
    """Two instruments and no base, so that no judge is loaded. The weights are set by hand."""
    descriptions = {
        "colour": "Whether what changed took the colour that the instruction asks for.",
        "change": "Whether the change is bold, and confined to one small place.",
    }
    tools = [
        Tool(name=name, description=text, runs="instrument", instrument=name, always=True)
        for name, text in descriptions.items()
    ]
    weights = {
        "colour": {"target": 1, "saturation": 0, "brightness": 0, "warmth": 0, "bleeding": 0},
        "change": {"strength": 0.5, "area": -1, "regions": 0, "spill": 0},
    }
    by_entry = {
        entry: {name: Weight(weight=weight) for name, weight in found.items()}
        for entry, found in weights.items()
    }
    return Library(base=False, entries=tools, weighing=Weighing(weights=by_entry))


class Shuffled:
    """The control: the harness's own scores, dealt at random among the edits of each group."""

    def __init__(self, harness, seed):
        self.harness, self.rng = harness, np.random.default_rng(seed)

    def score_batch(self, tasks):
        return [
            judgement.model_copy(update={"scores": self.rng.permutation(judgement.scores).tolist()})
            for judgement in self.harness.score_batch(tasks)
        ]


def configure(editor, data, out, **settings):
    return Config.model_validate(
        {
            "data": data,
            "out": out,
            "batch_size": 8,
            "editor": {"model": str(editor), "precision": "fp32", "instruction_tokens": TOKENS},
            "sampling": {
                "resolution": SIDE,
                "steps": STEPS,
                "guidance": 1,
                "noisy_steps": [0, 1, 2, 3, 4],
                "noisy_count": 5,
            },
            "grpo": {
                "prompts_per_epoch": 8,
                "group_size": 8,
                "learning_rate": 1e-3,
                "clip": 1e-2,
                "kl": 0.03,
            },
            "lora": {"rank": 8, "alpha": 16},
        }
        | settings
    )


def stock_edits(editor, adapter, drawn):
    """Edits by diffusers alone, with none of the trainer's code."""
    pipeline = Flux2KleinPipeline.from_pretrained(editor)
    pipeline.set_progress_bar_config(disable=True)
    if adapter:
        pipeline.load_lora_weights(adapter)
    return [
        pipeline(
            picture(scene.cells),
            scene.instruction,
            num_inference_steps=STEPS,
            guidance_scale=1,
            max_sequence_length=TOKENS,
            generator=torch.Generator().manual_seed(index),
        ).images[0]
        for index, scene in enumerate(drawn)
    ]


def mean_errors(drawn, edits):
    errors = np.mean([scene.errors(edit) for scene, edit in zip(drawn, edits, strict=True)], axis=0)
    return dict(zip(("image", "box", "ground"), errors.tolist(), strict=True))


def prepare(options, seed):
    torch.set_num_threads(1)
    folder = options.out / f"seed-{seed}"
    small_editor.write_prompts(folder / "data" / "train.jsonl", scenes(512, seed))
    small_editor.pretrain(small_editor.build(seed), options.pretraining, seed).save_pretrained(
        folder / "editor"
    )


def run(options, seed, reward):
    """One arm of one seed: its errors by epoch, and its first and last edits."""
    torch.set_num_threads(1)
    folder = options.out / f"seed-{seed}"
    harness = Harness(library(), cache=False)
    config = configure(
        folder / "editor",
        folder / "data" / "train.jsonl",
        folder / reward,
        seed=seed,
        epochs=options.epochs,
        checkpoint_every=max(1, options.epochs // 8),
    )
    started = time.monotonic()
    train(config, reward=Shuffled(harness, seed) if reward == "shuffled" else harness)
    seconds = time.monotonic() - started

    unseen = scenes(options.unseen, UNSEEN_SEED)
    adapters = {0: None} | {int(path.name): path for path in sorted((config.out / "adapters").iterdir())}
    edits = {epoch: stock_edits(folder / "editor", adapter, unseen) for epoch, adapter in adapters.items()}
    log = [json.loads(line) for line in (config.out / "log.jsonl").read_text().splitlines()]
    errors = {epoch: mean_errors(unseen, made) for epoch, made in edits.items()}
    record = {"seed": seed, "reward": reward, "seconds": seconds, "errors": errors, "log": log}
    return record, edits[0], edits[options.epochs]


def draw_curves(records, file):
    last = max(records[0]["errors"])
    top = 5 * int(max(errors["image"] for record in records for errors in record["errors"].values()) / 5 + 1)
    ink = {"harness": "#1f66b4", "shuffled": "#c2571a"}

    def at(epoch, error):
        return round(50 + 570 * epoch / last, 1), round(290 - 250 * error / top, 1)

    def text(x, y, words, anchor="middle", fill="#333"):
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    marks = [text(50, 22, "Distance from the perfect edit on unseen scenes, in levels of 255", "start")]
    for error in range(0, top + 1, 5):
        x, y = at(0, error)
        marks += [f'<path d="M{x} {y}h570" stroke="#ddd"/>', text(x - 8, y + 4, error, "end")]
    marks += [text(at(epoch, 0)[0], 308, epoch) for epoch in records[0]["errors"]] + [text(335, 328, "epoch")]
    for record in records:
        points = " ".join("{},{}".format(*at(epoch, e["image"])) for epoch, e in record["errors"].items())
        marks.append(
            f'<polyline points="{points}" fill="none" stroke="{ink[record["reward"]]}" stroke-width="2"/>'
        )
    for reward in REWARDS:
        ends = [record["errors"][last]["image"] for record in records if record["reward"] == reward]
        marks.append(text(628, at(last, np.mean(ends))[1] + 4, reward, "start", ink[reward]))
    frame = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 340" style="font: 13px sans-serif">'
    file.write_text("\n".join([frame, '<rect width="700" height="340" fill="white"/>', *marks, "</svg>\n"]))


def draw_edits(rows, drawn, file):
    sheet = Image.new("RGB", (70 + len(drawn) * (SIDE + 4), 18 + len(rows) * (SIDE + 4)), "white")
    pen = ImageDraw.Draw(sheet)
    for column, scene in enumerate(drawn):
        left = 70 + column * (SIDE + 4)
        pen.text((left, 3), f"to {scene.colour}", "black")
        for row, images in enumerate(rows.values()):
            sheet.paste(images[column], (left, 18 + row * (SIDE + 4)))
    for row, name in enumerate(rows):
        pen.text((4, 44 + row * (SIDE + 4)), name, "black")
    sheet.save(file, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pretraining", type=int, default=2000, help="steps")
    parser.add_argument("--epochs", type=int, default=80)
    parser.add_argument("--unseen", type=int, default=100, help="scenes")
    options = parser.parse_args()

    # An editor this small is as quick on one core as on a GPU.
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    seeds = range(options.seeds)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(prepare, options, seed) for seed in seeds]:
            job.result()
        jobs = [pool.submit(run, options, seed, reward) for seed in seeds for reward in REWARDS]
        records, before, after = zip(*(job.result() for job in jobs), strict=True)

    (options.out / "results.json").write_text(json.dumps(records))
    draw_curves(records, options.out / "training-curve.svg")
    shown = scenes(min(10, options.unseen), UNSEEN_SEED)
    rows = {"source": [picture(scene.cells) for scene in shown], "before": before[0]}
    rows |= {"harness": after[0], "shuffled": after[1], "perfect": [picture(s.recoloured()) for s in shown]}
    draw_edits(rows, shown, options.out / "training-edits.png")
    print("seed  reward    image         box           ground        seconds")
    for record in records:
        first, last = record["errors"][0], record["errors"][options.epochs]
        changes = "  ".join(f"{first[part]:4.1f} to {last[part]:4.1f}" for part in first)
        print(f"{record['seed']:<4}  {record['reward']:<8}  {changes}  {record['seconds']:.0f}")


if __name__ == "__main__":
    main()
