"""Which screen comes next: the one that the harness is least sure of, but at random for the test set."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import median

from editharness.data import Task, source_groups
from editharness.errors import EditHarnessError
from editharness.events import Listener, Note
from editharness.judging import Harness
from editharness.web.labelling.screens import Screen, hash_of

# Twenty for each of a hundred labels. It bounds what a paid judge costs on a large data set.
MOST_SCORED = 2000
_WIDEST_GAP = 4.0


def held_out(
    screens: Sequence[Screen], demos: Sequence[Task], test: Sequence[Task], share: float, seed: int
) -> set[str]:
    """The keys of the test set's screens: those of a random `share` of the sources.

    A source that already has a label stays on that label's side.
    """
    groups = source_groups([*(screen.task for screen in screens), *demos, *test])
    own, labelled = groups[: len(screens)], groups[len(screens) :]
    taught = set(labelled[: len(demos)])
    held = set(labelled[len(demos) :]) & set(own)
    hashes: dict[int, str] = {}
    for screen, group in zip(screens, own, strict=True):
        hashes.setdefault(group, hash_of(seed, "test", screen.task.sources[0].digest))
    free = sorted(hashes.keys() - taught - held, key=hashes.__getitem__)
    wanted = min(max(1, round(share * len(hashes))), len(hashes) - 1) if share else 0
    held.update(free[: max(0, wanted - len(held))])
    return {screen.key for screen, group in zip(screens, own, strict=True) if group in held}


def certainty(scores: Sequence[float]) -> float:
    """The narrowest gap between two candidates, or how far a lone one is from the middle of the scale."""
    if len(scores) == 1:
        return abs(scores[0] - 3)
    # Two candidates with the lowest score are both blank or unchanged, so their tie shows no doubt.
    return min((high - low for low, high in pairwise(sorted(scores)) if high > 1), default=_WIDEST_GAP)


class Certainties:
    """How sure a harness is of each screen, found out in the background while the person labels."""

    def __init__(self) -> None:
        self._certainties: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._certainties)

    def least_sure(self, screens: Collection[Screen]) -> Screen:
        """A screen that is not scored yet counts as a typical one, so it goes before those that are clear."""
        known = self._certainties.copy()
        typical = median(known.values()) if known else 0
        return min(screens, key=lambda screen: known.get(screen.key, typical))

    def score(self, harness: Harness, screens: Sequence[Screen], listener: Listener) -> None:
        """Safe to run while another thread calls `least_sure`."""
        screens = screens[:MOST_SCORED]
        failed = False
        try:
            for screen, judgement in zip(screens, harness.score_many(s.task for s in screens), strict=True):
                if judgement.error is None:
                    self._certainties[screen.key] = certainty(list(filter(None, judgement.scores)))
                elif not failed:
                    failed = True
                    listener(Note(f"Tasks that cannot be scored keep their random place. {judgement.error}"))
        except EditHarnessError as error:
            listener(Note(f"Scoring stopped, so the other tasks come in random order: {error}"))
        else:
            listener(Note(f"Scored {len(self):,} of {len(screens):,} tasks; the least sure come first."))
