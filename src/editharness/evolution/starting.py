"""What a run starts from."""

import os

from editharness.evolution.checks import fingerprint
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.records import Setup
from editharness.evolution.scorer import DemoScorer
from editharness.evolution.settings import Settings
from editharness.judging.harness import fitted_with
from editharness.library import Library, Weighing, read_library
from editharness.models import Cache


def starting_library(
    start: Library | str | os.PathLike[str] | None, settings: Settings, scorer: DemoScorer
) -> Library:
    """As the settings shape it, without weights that belong to another judge or mode."""
    given = start if isinstance(start, Library) else Library() if start is None else read_library(start)
    # An imported library has no base, and without one nothing would hold a pruned library's scores up.
    shape = {"base": given.base or not given.weighing.fitted_with}
    shaped = given.replace(
        **shape | settings.model_dump(include={"mode", "base", "router"}, exclude_none=True)
    )
    if shaped != given or given.weighing.fitted_with not in (None, fitted_with(scorer.models.judge.model)):
        # A rule that was switched on or off is no weight, and outlives them.
        shaped = shaped.replace(weighing=Weighing(rules=given.weighing.rules))
    scorer.harness(shaped).check()
    return shaped


def setup_of(evaluator: Evaluator) -> Setup:
    scorer, settings = evaluator.scorer, evaluator.settings
    has_no_orchestrator = not settings.rounds and evaluator.start.router == "judge"
    return Setup(
        settings=settings,
        demos=Cache.key([fingerprint(demo).hex() for demo in scorer.demos]).hex()[:12],
        demo_count=len(scorer.demos),
        source_count=len(set(scorer.sources)),
        judge=str(fitted_with(scorer.models.judge.model)),
        orchestrator="" if has_no_orchestrator else scorer.models.orchestrator.model.profile.name,
        start=evaluator.start.hash,
    )
