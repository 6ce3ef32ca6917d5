"""Stand-ins for models, and small images, shared by the tests."""

import json
from functools import cache

import numpy as np
from PIL import Image
from skimage import data

from editharness.data import Picture
from editharness.judging.base import PRAISE
from editharness.models import Profile, Usage

SMALL_JUDGE = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
SMALL_ORCHESTRATOR = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def _photograph(index):
    return (data.astronaut, data.coffee, data.chelsea)[index]()


def photo(seed=0, size=96):
    """A crop of a real photograph; another seed, another crop."""
    rng = np.random.default_rng(seed)
    image = _photograph(seed % 3)
    top, left = (rng.integers(side - 200) for side in image.shape[:2])
    return Image.fromarray(image[top : top + 200, left : left + 200]).resize((size, size))


def marked(source, quality):
    """An edit whose quality, from 0 to 1, is painted in its corner for `FakeModel` to read."""
    edit = source.copy()
    edit.paste((round(quality * 255), 255, 0), (0, 0, 16, 16))
    return edit


def quality_of(parts):
    pictures = [part for part in parts if isinstance(part, Picture)]
    return pictures[-1].pixels().getpixel((4, 4))[0] / 255


def read_the_mark(question):
    """Yes as likely as the last image's mark says; no to a question without images."""
    if not any(isinstance(part, Picture) for part in question.context):
        return 0.01
    return 0.3 + 0.6 * quality_of(question.context)


class FakeModel:
    """Answers by calling `yes(question)` for a probability and `reply(request)` for a dict or text.

    Either may return an error instead. What was really asked is kept in `questions` and `requests`.
    It never finds praise written on an image.
    """

    concurrency = 1

    def __init__(self, yes=read_the_mark, reply=None, **profile):
        self.profile = Profile(**{"name": "fake:judge", "sees": True, "reading": "probabilities"} | profile)
        self.usage = Usage()
        self.yes, self.reply = yes, reply
        self.questions, self.requests = [], []

    def ask(self, questions):
        self.questions += questions
        answers = [0.0 if PRAISE in question.text else self.yes(question) for question in questions]
        return [yes if isinstance(yes, Exception) else [yes, 1 - yes] for yes in answers]

    def generate(self, requests):
        self.requests += requests
        replies = [self.reply(request) for request in requests]
        return [json.dumps(reply) if isinstance(reply, dict) else reply for reply in replies]
