"""Stand-ins for models, and small images, shared by the tests."""

import json
from functools import cache

import numpy as np
from PIL import Image
from skimage import data

from editharness.data import Picture
from editharness.instruments import Reading, integrity
from editharness.judging import base, reading, rules
from editharness.judging.asking import Answers
from editharness.judging.intent import EFFECTS
from editharness.judging.small import kinds
from editharness.judging.small import reading as small_reading
from editharness.library.kinds import KINDS
from editharness.models import Profile, Usage

DONE, KEPT, PRAISE = (base.QUESTIONS[name] for name in (base.DONE, base.KEPT, base.PRAISE))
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

    def __init__(self, yes=read_the_mark, reply=None, capable=False, **profile):
        self.profile = Profile(**{"name": "fake:judge", "sees": True, "reading": "probabilities"} | profile)
        self.usage = Usage()
        self.yes, self.reply, self.capable = yes, reply, capable
        self.questions, self.requests = [], []

    def ask(self, questions):
        self.questions += questions
        answers = [0.0 if PRAISE in question.text else self.yes(question) for question in questions]
        return [yes if isinstance(yes, Exception) else [yes, 1 - yes] for yes in answers]

    def generate(self, requests):
        self.requests += requests
        replies = [self.reply(request) for request in requests]
        return [json.dumps(reply) if isinstance(reply, dict) else reply for reply in replies]


def intent_reply(kind="local", **fields):
    """What a capable judge says of an instruction."""
    empty = {"effects": [], "before": "", "after": "", "checklist": []}
    return {name: 100 * (name == kind) for name in KINDS} | empty | fields


_KEYWORDS = {
    "keep": "keep",
    "blur": "restore blur",
    "upscale": "restore sharpening",
    "denoise": "restore smoothing",
    "tint": "tone",
    "crop": "frame",
    "redraw": "redraw",
    "cut out": "redraw transparency",
    "blank": "blank",
    "do nothing": "none",
    "add": "local",
    "remove": "local",
    "replace": "local",
}


def _label_by_keyword(clauses, store):
    """An instruction with none of these words is local, but too vague for any phrase to be taken from it."""
    found = [next((own for word, own in _KEYWORDS.items() if word in c.lower()), "local") for c in clauses]
    return [{label: float(label in own.split()) for label in (*KINDS, *EFFECTS, "keep")} for own in found]


def _likeness_by_colour(instrument, edit, parameters):
    """1 when nearly all of the candidate's colours are in its first source, and otherwise 0."""
    source, candidate = (
        np.asarray(p.pixels()) // 16 @ [1, 16, 256] for p in (edit.sources[0], edit.candidate)
    )
    return {"likeness": Reading(float(np.isin(candidate, source).mean() > 0.97))}


def _take_quiz(models, sheets):
    is_capable = getattr(models.judge.model, "capable", False)
    return [Answers([float(right and is_capable) for right in reading.QUIZ.values()])]


# By name: the real thing, and what stands in for it in a test that is not marked `model`.
STAND_INS = {
    "editharness.judging.reading.ask": (reading.ask, _take_quiz),
    "editharness.judging.small.reading.label_clauses": (kinds.label_clauses, _label_by_keyword),
    "editharness.judging.small.reading._phrases": (small_reading._phrases, lambda *_: ("", "")),
    "editharness.judging.rules.is_at_hand": (rules.is_at_hand, lambda *_: True),
    "editharness.instruments.integrity.Likeness.measure": (
        integrity.Likeness.measure,
        _likeness_by_colour,
    ),
}
