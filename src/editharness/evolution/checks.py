"""Whether demos can teach anything, and a test set can show it."""

from collections.abc import Sequence
from itertools import permutations

from editharness.data import Demo, check_images
from editharness.data.outside import outside_scores
from editharness.errors import BadInput, Failure
from editharness.evaluation.metrics import is_unscored
from editharness.events import Listener, Note
from editharness.evolution.settings import Settings
from editharness.evolution.twins import independent_sources
from editharness.judging import Judgement
from editharness.models import Cache

FEWEST_DEMOS = 6
FEWEST_SOURCES = 3
_SOURCES_FOR_POWER = 6


def usable_demos(demos: Sequence[Demo], settings: Settings, listener: Listener) -> list[Demo]:
    """The demos without exact repeats, or an error that says what to add."""
    check_images(demos)
    distinct = list({fingerprint(demo): demo for demo in reversed(demos)}.values())[::-1]
    if repeats := len(demos) - len(distinct):
        listener(Note(f"{repeats} demos repeat another exactly, and count once."))
    if contradictions := _contradictions(distinct):
        listener(Note(f"{contradictions} pairs are labelled both ways; their labels cancel out."))

    ranked = [demo for demo in distinct if len(set(demo.scores)) > 1]
    rated = [demo for demo in distinct if len(demo.scores) == 1]
    if settings.gate == "accuracy" and rated:
        raise BadInput(f"{rated[0].label}: this preset learns from rankings, so a demo needs two candidates")
    if rated and (len(rated) < FEWEST_DEMOS or len({demo.scores[0] for demo in rated}) == 1) and ranked:
        listener(
            Note(f"{len(rated)} ratings are left out: it takes {FEWEST_DEMOS} that differ to set a scale.")
        )
        distinct, rated = [demo for demo in distinct if len(demo.scores) > 1], []
    telling = ranked + (rated if len({demo.scores[0] for demo in rated}) > 1 else [])
    if distinct and not telling:
        raise BadInput("every demo is a tie or has the same rating; add demos in which one edit is better")
    if len(telling) < FEWEST_DEMOS:
        raise BadInput(
            f"only {len(telling)} demos show a preference; add at least {FEWEST_DEMOS - len(telling)} more "
            "(about 100 is best)"
        )
    sources = len(set(independent_sources(telling)))
    if settings.split == "rotating sources" and sources < FEWEST_SOURCES:
        raise BadInput(
            f"the demos come from {sources} source image{'s' * (sources > 1)} or groups, and a gain must "
            "show on sources that it was not learned from; add demos of at least "
            f"{FEWEST_SOURCES - sources} more (20 or more is best)"
        )
    if settings.gate == "noise" and sources < _SOURCES_FOR_POWER:
        listener(Note(f"With {sources} sources, only a very large gain can pass the gate. Add more sources."))
    return distinct


def check_unseen(test: Sequence[Demo], demos: Sequence[Demo]) -> None:
    """Refuse a test set that shares a source with the demos, even as another file of the same picture."""
    check_images(test)
    groups = independent_sources([*demos, *test])
    first = dict(zip(groups[: len(demos)], demos, strict=False))
    causes = [
        f"{demo.label}: this test task shares a source or group with the demo {first[group].label}"
        for demo, group in zip(test, groups[len(demos) :], strict=True)
        if group in first
    ]
    if causes:
        raise BadInput.listing(causes)


def check_scored(judgements: Sequence[Judgement]) -> None:
    """Stop when the judge fails on most demos, since nothing sound can be learned from the rest."""
    causes = [judgement.error for judgement in judgements if is_unscored(judgement)]
    if 2 * len(causes) > len(judgements):
        raise Failure(f"{len(causes)} of {len(judgements)} demos could not be scored. The first: {causes[0]}")


def fingerprint(demo: Demo) -> bytes:
    """The same for demos that differ only in names, or in the order of their candidates."""
    labelled = sorted(zip((c.digest for c in demo.candidates), map(float, demo.scores), strict=True))
    return Cache.key(
        demo.instruction,
        demo.sources,
        labelled,
        demo.group,
        demo.reason,
        *sorted(outside_scores(demo).items()),
    )


def _contradictions(demos: Sequence[Demo]) -> int:
    wins = {
        (demo.instruction, demo.sources[0].digest, demo.candidates[a].digest, demo.candidates[b].digest)
        for demo in demos
        for a, b in permutations(range(len(demo.scores)), 2)
        if demo.scores[a] > demo.scores[b]
    }
    return sum((*task, loser, winner) in wins for *task, winner, loser in wins) // 2
