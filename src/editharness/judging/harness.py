"""A library together with its models."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from statistics import fmean

from editharness.data import ImageLike, Task
from editharness.data.outside import OutsideLike, outside_columns
from editharness.errors import BadInput, Failure, Outage
from editharness.instruments import Instruments
from editharness.judging.aspects import aspects_of
from editharness.judging.batching import in_batches
from editharness.judging.gathering import Gathered, check_judge_sees, gather, needs_judge
from editharness.judging.judgement import Judgement, rank
from editharness.judging.models import REPLY_TOKENS, Models, Observed
from editharness.judging.score_model import ScoreModel
from editharness.judging.tools import check_tools
from editharness.library import FittedWith, Library, Mode, read_library
from editharness.models import (
    EMBEDDED_JUDGE,
    EMBEDDED_ORCHESTRATOR,
    Cache,
    CacheLike,
    Client,
    Model,
    open_model,
)


class Harness:
    """Scores tasks. Threads may share it, and it loads a model only when the cache falls short."""

    def __init__(
        self,
        library: Library | str | os.PathLike[str] | None = None,
        *,
        judge: Model | str = EMBEDDED_JUDGE,
        orchestrator: Model | str = EMBEDDED_ORCHESTRATOR,
        mode: Mode | None = None,
        cache: CacheLike = True,
        reply_tokens: int = REPLY_TOKENS,
    ) -> None:
        """`orchestrator` is used only by a library that it routes. `mode` defaults to the library's."""
        self._folder = "LIBRARY" if library is None or isinstance(library, Library) else os.fspath(library)
        if not isinstance(library, Library):
            library = Library() if library is None else read_library(library)
        if mode and mode != library.mode:
            if library.weighing.fitted_with:
                raise self._misfit(
                    f"in {library.mode} mode, not {mode}", f"--mode {library.mode}", f"--mode {mode}"
                )
            library = library.replace(mode=mode)
        self.library = library
        self.models = open_models(judge, orchestrator, cache, reply_tokens)
        self.judge = self.models.judge.model
        check_tools(library, self.models.instruments)
        self._model = ScoreModel.of(library, self.models.instruments)

    def check(self) -> None:
        """Raise `BadInput` unless the judge can see and is the one that the weights were fitted with."""
        if not needs_judge(self.library):
            return
        check_judge_sees(self.models)
        fitted, actual = self.library.weighing.fitted_with, fitted_with(self.judge)
        if fitted and fitted != actual:
            raise self._misfit(
                f"with {fitted}, not {actual}", f"--judge {fitted.judge}", f"--judge {actual.judge}"
            )

    def score(
        self,
        instruction: str,
        source: "ImageLike | Sequence[ImageLike]",
        candidates: Iterable[ImageLike],
        outside: OutsideLike = None,
    ) -> Judgement:
        """Judge one task. A candidate that cannot be judged has the score None, and its cause in `error`."""
        return self.score_batch([Task.of(instruction, source, candidates, columns=outside_columns(outside))])[
            0
        ]

    def score_batch(self, tasks: Sequence[Task]) -> list[Judgement]:
        """Judge some tasks in one go, sharing the work that they have in common."""
        tasks = [task.current() for task in tasks]
        try:
            self.check()
            gathered = gather(self.models, self.library, tasks)
        except Failure as failure:
            gathered = [[failure] * len(task.candidates) for task in tasks]
        return [self.conclude(task, found) for task, found in zip(tasks, gathered, strict=True)]

    def score_many(self, tasks: Iterable[Task]) -> Iterator[Judgement]:
        """Judge any number of tasks, in order, holding only a few at a time."""
        return in_batches(self.score_batch, tasks, self.judge)

    async def ascore(
        self,
        instruction: str,
        source: "ImageLike | Sequence[ImageLike]",
        candidates: Iterable[ImageLike],
        outside: OutsideLike = None,
    ) -> Judgement:
        return await asyncio.to_thread(self.score, instruction, source, candidates, outside)

    async def ascore_many(self, tasks: Iterable[Task]) -> AsyncIterator[Judgement]:
        judgements = self.score_many(tasks)
        while judgement := await asyncio.to_thread(next, judgements, None):
            yield judgement

    def conclude(self, task: Task, gathered: Gathered) -> Judgement:
        """Weigh and rank findings that are already gathered."""
        weighed = [
            self._model.explain(each.findings) if isinstance(each, Observed) else (None, [])
            for each in gathered
        ]
        scores = [score for score, _ in weighed]
        observed = [each if isinstance(each, Observed) else Observed([]) for each in gathered]
        flipped = [each.order_disagreement for each in observed if each.order_disagreement is not None]
        aspects = [None if s is None else aspects_of(found, self.library.weighing) for s, found in weighed]
        return Judgement(
            id=task.id,
            scores=scores,
            ranking=rank(scores, self.library.weighing.margin),
            aspects=aspects if self.library.base else [],
            intent=next((each.intent for each in observed if each.intent), None),
            findings=[findings for _, findings in weighed],
            reasoning=[each.steps for each in observed] if self.library.mode != "direct" else [],
            order_disagreement=fmean(flipped) if flipped else None,
            error=_causes(task, gathered),
            outage=any(isinstance(each, Outage) for each in gathered),
            library=self.library.hash,
        )

    def _misfit(self, difference: str, right_options: str, new_options: str) -> BadInput:
        return BadInput(
            f"this library's weights were fitted {difference}. Either pass {right_options}, or refit them: "
            f"editharness evolve DEMOS --from {self._folder} --rounds 0 --out RUN {new_options}"
        )


def open_models(judge: Model | str, orchestrator: Model | str, cache: CacheLike, reply_tokens: int) -> Models:
    store = Cache.of(cache)
    first, second = (open_model(m, cache=store) if isinstance(m, str) else m for m in (judge, orchestrator))
    return Models(Client(first, store), Client(second, store), Instruments(store), reply_tokens)


def fitted_with(judge: Model) -> FittedWith:
    profile = judge.profile
    return FittedWith(judge=profile.name, resolution=profile.resolution, reading=profile.reading)


def _causes(task: Task, gathered: Gathered) -> str | None:
    places: dict[str, list[str]] = {}
    for index, outcome in enumerate(gathered):
        if isinstance(outcome, Failure):
            places.setdefault(str(outcome), []).append(str(index))
    causes = "; ".join(f"candidate {', '.join(indexes)}: {cause}" for cause, indexes in places.items())
    return (f"{task.origin}: {causes}" if task.origin else causes) if causes else None
