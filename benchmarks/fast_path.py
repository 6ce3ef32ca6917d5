"""The judge's fast path against plain transformers, as ratios within one run.

python -m benchmarks.fast_path [--candidates 4] [--judge local:NAME]
"""

import argparse
import time

import numpy as np
import torch
import transformers
from PIL import ImageEnhance

from editharness import Harness, Library, open_model
from editharness.evaluation.drawing import photograph
from editharness.library import Skill
from editharness.models import EMBEDDED_JUDGE
from tests.models.local.builds import plain_yes

# With the base's four, these make seven.
SKILL = Skill.compose(
    name="finish",
    description="The finish of an edit.",
    always=True,
    criteria=[
        "Are the colours natural?",
        "Is the lighting consistent?",
        "Are the edges clean?",
    ],
)


class Recording:
    """Passes a model's questions on and keeps them, so that the baseline is asked the very same ones."""

    def __init__(self, model):
        self.model, self.questions, self.answers = model, [], []

    def __getattr__(self, name):
        return getattr(self.model, name)

    def ask(self, questions):
        answers = self.model.ask(questions)
        self.questions += questions
        self.answers += [answer[0] for answer in answers]
        return answers


def task(file, count):
    source = photograph(file)
    source.thumbnail((512, 512))
    edits = [ImageEnhance.Brightness(source).enhance(gain) for gain in np.linspace(1.15, 1.6, count)]
    return "Make it brighter.", source, edits


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--candidates", type=int, default=4)
    parser.add_argument("--judge", default=EMBEDDED_JUDGE)
    options = parser.parse_args()

    judge = Recording(open_model(options.judge))
    harness = Harness(Library(entries=[SKILL]), judge=judge, cache=False)
    harness.score(*task("rocket.jpg", 1))
    judge.questions, judge.answers = [], []
    ours, _ = timed(lambda: harness.score(*task("motorcycle_left.png", options.candidates)))
    assert len(judge.questions) == 7 * options.candidates

    name, number_type = options.judge.removeprefix("local:"), judge.profile.number_type
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=number_type)
    model.to(judge.engine.model.device)
    processor = judge.engine.chat.processor
    plain_yes(model, processor, judge.questions[0])
    plain, expected = timed(lambda: [plain_yes(model, processor, question) for question in judge.questions])

    print(f"{options.candidates} candidates, 7 criteria, {number_type}, {torch.get_num_threads()} threads")
    print(f"editharness, cold cache                      {ours:6.2f} s")
    print(f"plain transformers, each question separately {plain:6.2f} s   {plain / ours:.1f} times as long")
    print(f"largest difference in probability: {np.abs(np.subtract(expected, judge.answers)).max():.3f}")


if __name__ == "__main__":
    main()
