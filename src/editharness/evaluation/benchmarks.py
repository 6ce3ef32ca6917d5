"""The public benchmarks, each measured by its own rules."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from editharness.data import Demo, Picture, Task, source_groups
from editharness.data.ballot import Vote, vote_of
from editharness.data.columns import listed
from editharness.errors import BadInput
from editharness.evaluation.intervals import Estimate, Floats, at_least_binomial, bootstrap, share
from editharness.evaluation.metrics import is_unscored, tally
from editharness.evaluation.predictions import Prediction
from editharness.judging.judgement import Judgement, rank

_SIZES = {"2pair": 2, "3pair": 3, "4pair": 4}
_TYPICAL_SCORE = 3
_NEEDED_COLUMNS = {
    "editreward-bench": ("dataset", "comparison_type"),
    "genai-bench": ("vote_type",),
    "editscore-bench": ("dimension", "task_type"),
}


class Judged(NamedTuple):
    demo: Demo
    judgement: Judgement
    source: int


class Figure(BaseModel):
    """One of a benchmark's own figures. What is unscored counts as wrong."""

    model_config = ConfigDict(frozen=True)

    estimate: Estimate | None
    rule: str
    unscored: int


def benchmark_figures(name: str, demos: Sequence[Demo], judgements: Sequence[Judgement]) -> dict[str, Figure]:
    """The figures that the benchmark's authors report, by name."""
    return _RULES[name](_judged(demos, judgements)) if name in _RULES else {}


def protocol_figures(name: str, demos: Sequence[Demo], judgements: Sequence[Judgement]) -> dict[str, Figure]:
    """As EditReward's own code measures them: from raw scores, with a tie threshold tuned on the test set."""
    if name not in ("editreward-bench", "genai-bench"):
        return {}
    judged = _judged(demos, judgements)
    pairs = [each for each in judged if name == "genai-bench" or _size(each.demo) == 2]
    threshold = best_threshold([each.demo for each in pairs], [each.judgement for each in pairs])
    tuned = f"a gap up to {threshold:.3g} is a tie, the threshold that does best on these same pairs"

    def reranked(margin: float) -> list[Judged]:
        fresh = (Judgement(id=j.id, scores=j.scores, ranking=rank(j.scores, margin)) for j in judgements)
        return [each._replace(judgement=judgement) for each, judgement in zip(judged, fresh, strict=True)]

    if name == "genai-bench":
        figure = _genai(reranked(threshold))["three-way"]
        return {"three-way": figure.model_copy(update={"rule": f"votes; {tuned}"})}
    figures = _editreward(reranked(0), "ranked by raw score")
    return figures | {"K=2": _editreward(reranked(threshold), tuned)["K=2"]}


def best_threshold(pairs: Sequence[Demo], judgements: Sequence[Judgement]) -> float:
    """The least gap in scores that, taken as the limit of a tie, gets the most pairs right."""
    gains: dict[float, int] = defaultdict(int, {0.0: 0})
    for demo, judgement in zip(pairs, judgements, strict=True):
        if len(judgement.scores) == 2 and not is_unscored(judgement):
            gap, wanted = float(np.diff(np.array(judgement.scores))[0]), demo.scores[1] - demo.scores[0]
            gains[abs(gap)] += (wanted == 0) - (gap * wanted > 0)
    gaps = sorted(gains)
    return gaps[int(np.argmax(np.cumsum([gains[gap] for gap in gaps])))]


def check_benchmark(name: str, demos: Sequence[Demo]) -> None:
    """Find out before hours of scoring whether this copy has the columns that the figures need."""
    for column in _NEEDED_COLUMNS.get(name, ()):
        if lacking := next((demo for demo in demos if not demo.columns.get(column)), None):
            found = listed(lacking.columns)
            raise BadInput(f"{lacking.label}: {name} needs a value in {column!r} (other columns: {found})")
    # A dry run meets every value that the real one will.
    benchmark_figures(name, demos, [Judgement.unscored("", "")] * len(demos))


def score_groups(
    demos: Sequence[Task], score: Callable[[Sequence[Task]], Iterable[Judgement]]
) -> list[Judgement]:
    """Score each group of EditReward-Bench as one task, so that an image in several pairs is judged once."""
    groups = _grouped(
        demos, lambda demo: (_group(demo), demo.instruction, *(s.identity for s in demo.sources))
    )
    pools: list[dict[str, Picture]] = [
        {picture.identity: picture for index in members for picture in demos[index].candidates}
        for members in groups
    ]
    tasks = [
        Task.of(first.instruction, first.sources, pool.values(), id=first.id, origin=first.origin)
        for first, pool in zip((demos[members[0]] for members in groups), pools, strict=True)
    ]
    by_row: dict[int, Judgement] = {}
    for members, pool, whole in zip(groups, pools, score(tasks), strict=True):
        by_row |= {index: _part(whole, list(pool), demos[index]) for index in members}
    return [by_row[index] for index in range(len(demos))]


def vote_accuracy(
    people: Sequence[Vote], predicted: Sequence[Vote | None], sources: Sequence[int]
) -> dict[str, Estimate | None]:
    """Accuracy under each of the tie rules that papers use."""
    pairs = list(zip(people, predicted, strict=True))
    merged = [("tie" if a == "both bad" else a, "tie" if b == "both bad" else b) for a, b in pairs]
    decided = [index for index, (vote, _) in enumerate(merged) if vote != "tie"]
    return {
        "four-way": share([a == b for a, b in pairs], sources),
        "three-way": share([a == b for a, b in merged], sources),
        "decided": share([people[i] == predicted[i] for i in decided], [sources[i] for i in decided]),
    }


def _part(whole: Judgement, pool: list[str], demo: Task) -> Judgement:
    part = whole.only([pool.index(picture.identity) for picture in demo.candidates])
    return part.model_copy(update={"id": demo.id, "error": whole.error if None in part.scores else None})


def _judged(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> list[Judged]:
    return [Judged(*each) for each in zip(demos, judgements, source_groups(demos), strict=True)]


def _grouped(demos: Iterable[Task], key: Callable[[Task], Hashable]) -> list[list[int]]:
    """The places of the demos that share each key."""
    groups = defaultdict(list)
    for index, demo in enumerate(demos):
        groups[key(demo)].append(index)
    return list(groups.values())


def _size(demo: Task) -> int:
    """K, the number of candidates in its group of EditReward-Bench."""
    size = _SIZES.get(str(demo.columns["dataset"]))
    if size is None:
        raise BadInput(f"{demo.label}: dataset is {demo.columns['dataset']!r}, not one of {listed(_SIZES)}")
    return size


def _group(demo: Task) -> tuple[int, str]:
    """What the pairs of one group share."""
    size = _size(demo)
    return size, demo.origin + demo.id if size == 2 else demo.id.partition("_")[0]


def _editreward(
    judged: Sequence[Judged], ties: str = "a tie is right only where people tied"
) -> dict[str, Figure]:
    groups = [[judged[index] for index in members] for members in _grouped((j.demo for j in judged), _group)]
    figures = {}
    for size in _SIZES.values():
        mine = [group for group in groups if _size(group[0].demo) == size]
        right = [all(tally(each.demo, each.judgement).all_right for each in group) for group in mine]
        rule = f"groups with every pair right; {ties}"
        if odd := sum(len(group) != math.comb(size, 2) for group in mine):
            rule += f"; {odd} do not have {math.comb(size, 2)} pairs"
        figures[f"K={size}"] = Figure(
            estimate=share(right, [group[0].source for group in mine]),
            rule=rule,
            unscored=sum(any(is_unscored(each.judgement) for each in group) for group in mine),
        )
    return figures


def _vote(judgement: Judgement) -> Vote | None:
    if is_unscored(judgement):
        return None
    if isinstance(judgement, Prediction) and judgement.vote:
        return judgement.vote
    if len(judgement.ranking) > 1:
        return "left" if judgement.ranking[0] == [0] else "right"
    return "both bad" if max(score or 0 for score in judgement.scores) < _TYPICAL_SCORE else "tie"


def _genai(judged: Sequence[Judged]) -> dict[str, Figure]:
    demos, judgements, sources = zip(*judged, strict=True)
    people = [vote_of(demo.columns["vote_type"]) for demo in demos]
    estimates = vote_accuracy(people, list(map(_vote, judgements)), sources)
    rules = {
        "three-way": "votes; both kinds of tie are merged",
        "decided": "votes that are not ties; a predicted tie is wrong",
    }
    scored = [judgement for judgement in judgements if not is_unscored(judgement)]
    if all(isinstance(judgement, Prediction) and judgement.vote for judgement in scored):
        rules["four-way"] = "votes; 'tie' and 'both bad' differ"
    elif all(judgement.library for judgement in scored):
        # Only our own scale says what a bad score is.
        rules["four-way"] = f"votes; a tie with both scores below {_TYPICAL_SCORE} is read as 'both bad'"
    failed = [vote for vote, judgement in zip(people, judgements, strict=True) if is_unscored(judgement)]
    unscored = {"decided": failed.count("left") + failed.count("right")}
    return {
        name: Figure(estimate=estimates[name], rule=rule, unscored=unscored.get(name, len(failed)))
        for name, rule in rules.items()
    }


def _editscore(judged: Sequence[Judged]) -> dict[str, Figure]:
    figures = {}
    for members in _grouped((j.demo for j in judged), lambda demo: str(demo.columns["dimension"])):
        demos, judgements, sources = zip(*(judged[index] for index in members), strict=True)
        right = [not is_unscored(j) and j.scores[0] > max(j.scores[1:], default=math.inf) for j in judgements]
        types = _grouped(demos, lambda demo: str(demo.columns["task_type"]))
        mean = bootstrap(_mean_of_means(np.array(right, float), types), sources, len(demos), "share")
        figures[str(demos[0].columns["dimension"])] = Figure(
            estimate=mean and at_least_binomial(mean, len(demos)),
            rule=f"pairs, as the mean of {len(types)} task types; only a strictly higher score counts",
            unscored=sum(map(is_unscored, judgements)),
        )
    return figures


def _mean_of_means(right: Floats, types: Sequence[list[int]]) -> Callable[[Floats], Floats]:
    def statistic(weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            means = [weights[:, rows] @ right[rows] / weights[:, rows].sum(1) for rows in types]
        return np.asarray(np.nanmean(means, axis=0))

    return statistic


_RULES: dict[str, Callable[[Sequence[Judged]], dict[str, Figure]]] = {
    "editreward-bench": _editreward,
    "genai-bench": _genai,
    "editscore-bench": _editscore,
}
