"""What every gate does, and the paper's: validation accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from editharness.errors import Failure
from editharness.evaluation.metrics import is_unscored, tally
from editharness.evolution.bench import Bench
from editharness.evolution.splits import Split
from editharness.judging import Judgement
from editharness.library import Library, Weighing

# A library that the judge cannot follow must not win on the few demos that are left.
MOST_NEWLY_UNSCORED = 0.1


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    reason: str
    gain: float = 0.0
    """Above 0 when the challenger is better."""
    accuracy: float | None = None
    merit: float = 0.0
    """Of several proposals that are accepted, the one with the most goes in first."""
    judged: bool = True
    """False when a failure kept it from being judged."""


class Gate(Protocol):
    """Decides between libraries, always on the demos that both of them scored."""

    def prepare(self, library: Library) -> Library:
        """The library as it would be shipped."""

    def judgements(self, library: Library, demos: Sequence[int]) -> list[Judgement]:
        """How a library judges some of the demos."""

    def selection(self, split: Split) -> list[int]:
        """The demos that the selection score is taken from."""

    def accuracy(self, library: Library, split: Split) -> float | None:
        """The selection score."""

    def decide(self, best: Library, challenger: Library, split: Split, tried: int) -> Verdict:
        """Whether to accept a proposal, after `tried` others."""

    def dispense(self, library: Library, without: Library, split: Split) -> Verdict:
        """Whether to remove an entry."""


def unusable(before: int, both: int) -> Verdict | None:
    """A refusal when too few of the labels that the incumbent scored are scored by the challenger too."""
    if both > (1 - MOST_NEWLY_UNSCORED) * before:
        return None
    return Verdict(
        False, f"it could not be judged: {before - both} of {before} labels were left unscored", judged=False
    )


def check_scored(judgements: Sequence[Judgement]) -> None:
    """Stop when the judge fails on most demos, since nothing sound can be learned from the rest."""
    causes = [judgement.error for judgement in judgements if is_unscored(judgement)]
    if 2 * len(causes) > len(judgements):
        raise Failure(f"{len(causes)} of {len(judgements)} demos could not be scored. The first: {causes[0]}")


class AccuracyGate:
    """A demo is right when its whole ranking is. Nothing is fitted."""

    def __init__(self, bench: Bench, tolerance: float | None) -> None:
        self._bench = bench
        self._tolerance = tolerance
        self._judged: dict[tuple[str, int], Judgement] = {}

    def prepare(self, library: Library) -> Library:
        return library.replace(weighing=Weighing())

    def judgements(self, library: Library, demos: Sequence[int]) -> list[Judgement]:
        library = self.prepare(library)
        if new := [index for index in demos if (library.hash, index) not in self._judged]:
            judged = self._bench.judge(library, [self._bench.demos[index] for index in new], "Scoring demos")
            self._judged |= {(library.hash, index): each for index, each in zip(new, judged, strict=True)}
        return [self._judged[library.hash, index] for index in demos]

    def selection(self, split: Split) -> list[int]:
        return split.validation

    def accuracy(self, library: Library, split: Split) -> float | None:
        return fmean(right.values()) if (right := self._right(library, split)) else None

    def decide(self, best: Library, challenger: Library, split: Split, tried: int) -> Verdict:
        return self._compare(best, challenger, split, self._tolerance)

    def dispense(self, library: Library, without: Library, split: Split) -> Verdict:
        return self._compare(library, without, split, 0)

    def _compare(self, old: Library, new: Library, split: Split, tolerance: float | None) -> Verdict:
        before, after = self._right(old, split), self._right(new, split)
        both = before.keys() & after.keys()
        if refusal := unusable(len(before), len(both)):
            return refusal
        was, now = (fmean(right[index] for index in both) for right in (before, after))
        accepted = now > was if tolerance is None else now >= was - tolerance - 1e-9
        return Verdict(accepted, f"validation accuracy {now:.1%} against {was:.1%}", now - was, now)

    def _right(self, library: Library, split: Split) -> dict[int, bool]:
        judged = zip(split.validation, self.judgements(library, split.validation), strict=True)
        return {i: tally(self._bench.demos[i], each).whole for i, each in judged if not is_unscored(each)}
