"""What a harness says about a task."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from editharness.judging.intent import Intent


class Finding(BaseModel):
    """One observation about one candidate."""

    model_config = ConfigDict(frozen=True)

    entry: str
    """The skill or tool that it came from, `base`, or `verdict`."""
    name: str
    """The criterion, or the tool's output."""
    value: float
    """For a criterion, the probability of yes."""
    evidence: str = ""
    question: str = ""
    """What the judge was asked, when that is not the name itself."""
    effect: float = 0.0
    """The points that it added to the score or took from it. A candidate's effects add up to its score
    minus that of a candidate with no findings."""


class Step(BaseModel):
    """One link of a reasoning chain."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["rubric", "call", "observation", "verdict"]
    text: str
    entry: str | None = None


class Aspects(BaseModel):
    """Three sides of one candidate, each from 1 to 5."""

    model_config = ConfigDict(frozen=True)

    instruction: FiniteFloat
    """How well the instruction was followed."""
    kept: FiniteFloat
    """How well the rest was kept."""
    looks: FiniteFloat | None
    """How good the result looks. None when the library asks nothing about that."""


class Judgement(BaseModel):
    """Scores from 1 to 5, the ranking, and the findings and reasoning behind them."""

    model_config = ConfigDict(frozen=True)

    id: str
    scores: list[float | None]
    """One for each candidate. None is unscored, with the cause in `error`."""
    ranking: list[list[int]]
    """Tiers of scored candidates, best first."""
    aspects: list[Aspects | None] = []
    """One for each candidate, and None for an unscored one. Empty when the library has no base."""
    intent: Intent | None = None
    """How the instruction was read. None when nothing in the library depends on that."""
    findings: list[list[Finding]] = []
    reasoning: list[list[Step]] = []
    """Each candidate's chain, in the modes that reason."""
    order_disagreement: float | None = None
    """In `pairwise` mode, the share of pairs whose verdict changed with the order."""
    error: str | None = None
    outage: bool = Field(default=False, exclude=True)
    """A score is missing because a model was out of reach, so a later try may give it. Never stored."""
    library: str = ""

    @property
    def places(self) -> dict[int, int]:
        """Each scored candidate's tier, counted from 0, the best first."""
        return {index: place for place, tier in enumerate(self.ranking) for index in tier}

    def scores_on(self, aspect: str) -> list[float | None]:
        """Each candidate's value for one aspect, or None."""
        return [getattr(each, aspect, None) for each in self.aspects] or [None] * len(self.scores)

    def only(self, candidates: Sequence[int]) -> Self:
        """As it is for some of its candidates, which are numbered anew."""
        places = self.places
        tiers: list[list[int]] = [[] for _ in self.ranking]
        for new, old in enumerate(candidates):
            if old in places:
                tiers[places[old]].append(new)
        lists = {name: getattr(self, name) for name in ("scores", "aspects", "findings", "reasoning")}
        kept = {name: each and [each[index] for index in candidates] for name, each in lists.items()}
        return self.model_copy(update=kept | {"ranking": list(filter(None, tiers))})

    def _repr_html_(self) -> str:
        from editharness.judging.display import judgement_html

        return judgement_html(self)

    @classmethod
    def unscored(cls, id: str, cause: str, *, candidates: int = 0, library: str = "") -> Self:
        nothing: list[list[Finding]] = [[] for _ in range(candidates)]
        return cls(
            id=id, scores=[None] * candidates, ranking=[], findings=nothing, error=cause, library=library
        )


def rank(scores: Sequence[float | None], margin: float = 0.0) -> list[list[int]]:
    """Tiers, best first. A tier holds the candidates within `margin` of its best."""
    tiers: list[list[int]] = []
    best = 0.0
    for score, index in sorted(((s, i) for i, s in enumerate(scores) if s is not None), reverse=True):
        if not tiers or best - score > margin:
            tiers.append([])
            best = score
        tiers[-1].append(index)
    return [sorted(tier) for tier in tiers]
