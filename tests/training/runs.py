"""Changing a run's settings, reading what it wrote, and a reward that costs nothing."""

import json

import numpy as np
from safetensors.torch import load_file

from editharness.judging import Judgement
from editharness.training.config import Config, read_config


def configured(file, **changes):
    """A dictionary among `changes` changes a section."""
    settings = read_config(file).model_dump()
    for name, value in changes.items():
        settings[name] = settings[name] | value if isinstance(value, dict) else value
    return Config.model_validate(settings)


class Reward:
    """Scores an edit by `score(position, pixels)`: by default, its place in the group."""

    def __init__(self, score=lambda position, pixels: 1.0 + position):
        self.score, self.tasks = score, []

    def score_batch(self, tasks):
        self.tasks += tasks
        rows = [
            [self.score(position, np.asarray(edit.pixels())) for position, edit in enumerate(task.candidates)]
            for task in tasks
        ]
        return [
            Judgement(id="", scores=row, ranking=[], error="it broke" if None in row else None)
            for row in rows
        ]


def log_of(config):
    return [json.loads(line) for line in (config.out / "log.jsonl").read_text().splitlines()]


def learned(adapter):
    """The half of an adapter that starts at zero, as one vector."""
    weights = load_file(adapter / "pytorch_lora_weights.safetensors")
    return np.concatenate([weights[name].numpy().ravel() for name in sorted(weights) if "lora_B" in name])


def distance(one, other):
    """Between two adapters, as a share of how far the first has come."""
    return np.linalg.norm(learned(one) - learned(other)) / np.linalg.norm(learned(one))
