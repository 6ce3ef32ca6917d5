"""Demos with a taste that the base cannot see, and an orchestrator that writes what it is told to."""

from itertools import count

import numpy as np

from editharness.data import Demo, Picture
from editharness.evolution import Settings, evolve
from tests.fakes import FakeModel, marked, photo, quality_of

QUICK = Settings(rounds=2, instruments=False, probed_sources=0, audited_tasks=0)
RUBRIC = "A good edit has a warm corner."
TELLING = "Is the corner warm enough?"


def taste_demos(sources=range(12), each=3, shuffled=False):
    """People prefer the redder corner."""
    demos = []
    for number in sources:
        rng = np.random.default_rng(number)
        source = photo(number, size=48)
        for index in range(each):
            qualities = rng.permutation([rng.uniform(0.6, 1), rng.uniform(0, 0.4)])
            scores = rng.permutation(2).tolist() if shuffled else (qualities > 0.5).astype(int).tolist()
            candidates = [marked(source, quality) for quality in qualities]
            demos.append(
                Demo.of("Mark the corner.", source, candidates, scores=scores, id=f"{number}-{index}")
            )
    return demos


def answer(question):
    """Only `TELLING` sees the taste. Any other question gets noise that is fixed for it and the image."""
    pictures = [part for part in question.context if isinstance(part, Picture)]
    if not pictures:
        return 0.3
    if TELLING in question.text:
        return 0.1 + 0.8 * quality_of(pictures)
    return np.random.default_rng([int(pictures[-1].digest[:8], 16), *question.text.encode()]).uniform(
        0.4, 0.8
    )


def skill(name="warm-corner", criteria=(TELLING,), metadata=("applies: always",), rubric=RUBRIC):
    """As a reflective orchestrator writes one."""
    body = f"{rubric}\n\n## Criteria\n\n" + "\n".join(f"- {criterion}" for criterion in criteria)
    return {
        "kind": "skill",
        "name": name,
        "description": "Checks it.",
        "metadata": list(metadata),
        "body": body,
    }


CLOSE_LOOK = {
    "kind": "tool",
    "name": "close-look",
    "description": "Looks closely.",
    "metadata": ["runs: query"],
    "body": "## Outputs\n\n- `corner` (text): its colour",
}


def scripted(criterion=TELLING, **plan):
    """Replies to each of the orchestrator's schemas. Of what a guided one writes, one skill is of use."""
    skills = count()

    def reply(request):
        is_skill = "rubric" in request.schema.model_fields
        is_spare = is_skill and next(skills) % 2
        fields = {
            "diagnosis": "The judge overlooks the corner.",
            "new_skill": "Check the corner.",
            "new_tool": "Look closely.",
            "description": "Checks the corner.",
            "name": "spare" if is_spare else "warm-corner" if is_skill else "close-look",
            "rubric": RUBRIC,
            "criteria": ["Is it a weekday?" if is_spare else criterion],
            "questions": [f"Is it tidy, take {request.seed}?"],
            "write": [skill(criteria=[criterion], metadata=()), CLOSE_LOOK],
            "delete": [],
        } | plan
        return {(f.alias or name): fields.get(name, True) for name, f in request.schema.model_fields.items()}

    return reply


def quick_run(out, demos=None, *, judge=None, orchestrator=None, settings=QUICK, **options):
    return evolve(
        taste_demos() if demos is None else demos,
        out,
        settings=settings,
        judge=judge or FakeModel(answer),
        orchestrator=orchestrator or FakeModel(reply=scripted(), name="fake:orchestrator", sees=False),
        **options,
    )
