"""The modes in which the judge reasons to a verdict: on one candidate, on all at once, or on each pair."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations
from statistics import fmean
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, create_model

from editharness.data import Edit
from editharness.errors import Failure
from editharness.judging.chain import Chain, run_chains
from editharness.judging.judgement import Finding, Step
from editharness.judging.models import Models, Observed
from editharness.judging.tools import capped
from editharness.library import Entry
from editharness.models import Reply
from editharness.support.templates import render

VERDICT = "verdict"
MAX_COMPARED = 16

_Score = Annotated[int, Field(ge=1, le=5)]
_Rating = Annotated[int, Field(ge=1, le=4)]
_Outcomes: TypeAlias = list[Observed | Failure]


def reasoned(models: Models, edits: Sequence[Edit], entries: Sequence[Entry]) -> _Outcomes:
    schema, ask = _schema("reasoned", models.reply_tokens), render(__package__, "verdict_reasoned")
    chains = [Chain(models, [edit], entries, schema, ask) for edit in edits]
    return [
        verdict
        if isinstance(verdict, Failure)
        else _observed(verdict.score, verdict.explanation, chain.steps)
        for chain, verdict in zip(chains, run_chains(models, chains), strict=True)
    ]


def joint(models: Models, edits: Sequence[Edit], entries: Sequence[Entry]) -> _Outcomes:
    if len(edits) > MAX_COMPARED:
        return [Failure(f"joint mode takes at most {MAX_COMPARED} candidates")] * len(edits)
    schema = _schema("joint", models.reply_tokens, len(edits))
    chain = Chain(models, edits, entries, schema, render(__package__, "verdict_joint", count=len(edits)))
    [verdict] = run_chains(models, [chain])
    if isinstance(verdict, Failure):
        return [verdict] * len(edits)
    return [_observed(score, verdict.explanation, chain.steps) for score in verdict.scores]


def pairwise(models: Models, edits: Sequence[Edit], entries: Sequence[Entry]) -> _Outcomes:
    """Every pair in both orders. A candidate scores 1 for losing them all, and 5 for winning them all."""
    if not 2 <= len(edits) <= MAX_COMPARED:
        return [Failure(f"pairwise mode takes 2 to {MAX_COMPARED} readable candidates")] * len(edits)
    schema, ask = _schema("pairwise", models.reply_tokens), render(__package__, "verdict_pairwise")
    orders = list(permutations(range(len(edits)), 2))
    chains = {(a, b): Chain(models, [edits[a], edits[b]], entries, schema, ask) for a, b in orders}
    verdicts = dict(zip(orders, run_chains(models, list(chains.values())), strict=True))
    outcomes: _Outcomes = []
    for index in range(len(edits)):
        own = [order for order in orders if index in order]
        if failure := next((verdicts[o] for o in own if isinstance(verdicts[o], Failure)), None):
            outcomes.append(failure)
            continue
        credit = {"A": 1.0, "tie": 0.5, "B": 0.0}
        shown_first = [credit[verdicts[a, b].better] for a, b in own if a == index]
        shown_second = [1 - credit[verdicts[a, b].better] for a, b in own if b == index]
        share = fmean(shown_first + shown_second)
        steps = [step for order in own for step in chains[order].steps]
        flipped = fmean(first != second for first, second in zip(shown_first, shown_second, strict=True))
        outcomes.append(
            _observed(1 + 4 * share, f"it won {share:.0%} of {len(own)} comparisons", steps, flipped)
        )
    return outcomes


MODES: dict[str, Callable[[Models, Sequence[Edit], Sequence[Entry]], _Outcomes]] = {
    "reasoned": reasoned,
    "joint": joint,
    "pairwise": pairwise,
}


def _observed(score: float, evidence: str, steps: list[Step], flipped: float | None = None) -> Observed:
    return Observed([Finding(entry=VERDICT, name="score", value=score, evidence=evidence)], steps, flipped)


@lru_cache(64)
def _schema(mode: str, reply_tokens: int, count: int = 1) -> type[Reply]:
    ratings = {f"{aspect}_{side}": (_Rating, ...) for aspect in ("instruction", "quality") for side in "ab"}
    by_mode: dict[str, dict[str, Any]] = {
        "reasoned": {"score": (_Score, ...)},
        "joint": {"scores": (list[_Score], Field(min_length=count, max_length=count))},
        "pairwise": ratings | {"better": (Literal["A", "B", "tie"], ...)},
    }
    room = reply_tokens - 8 * (len(by_mode[mode]) - 1) - 3 * count
    return create_model("Verdict", __base__=Reply, explanation=(str, capped(room)), **by_mode[mode])
