"""The evolution loop."""

import os
from collections.abc import Sequence
from pathlib import Path

from editharness.data import Demo
from editharness.events import Listener, Note, Progress, ignore
from editharness.evolution.acceptance import Decision, acceptance_for
from editharness.evolution.analysis import analyse
from editharness.evolution.checks import check_scored, check_unseen, usable_demos
from editharness.evolution.conclusion import final_result
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.head_start import give_head_start
from editharness.evolution.ledger import Ledger
from editharness.evolution.proposals import stages
from editharness.evolution.proposers import propose
from editharness.evolution.records import Asked, Round
from editharness.evolution.run import Run
from editharness.evolution.scorer import DemoScorer
from editharness.evolution.settings import Settings, preset
from editharness.evolution.splits import split_demos
from editharness.evolution.starting import setup_of, starting_library
from editharness.evolution.stopwatch import Stopwatch
from editharness.judging.harness import open_models
from editharness.library import Library
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, CacheLike, Model


def evolve(
    demos: Sequence[Demo],
    out: str | os.PathLike[str],
    *,
    test: Sequence[Demo] = (),
    start: Library | str | os.PathLike[str] | None = None,
    settings: Settings | str | None = None,
    judge: Model | str = EMBEDDED_JUDGE,
    orchestrator: Model | str = EMBEDDED_ORCHESTRATOR,
    cache: CacheLike = True,
    listener: Listener = ignore,
) -> Run:
    """Evolve a library in the folder `out`, or resume the run that is there. `settings` may name a preset."""
    settings = settings if isinstance(settings, Settings) else preset(settings)
    demos = usable_demos(demos, settings, listener)
    if test:
        check_unseen(test, demos)
    scorer = DemoScorer(demos, open_models(judge, orchestrator, cache, settings.reply_tokens), listener)
    evaluator = Evaluator(scorer, settings, starting_library(start, settings, scorer))

    with Run.claim(Path(out), setup_of(evaluator)) as run:
        for number in range(len(run.rounds), settings.rounds + 1):
            listener(Progress("Rounds", number, settings.rounds + 1))
            listener(
                Note(f"Round {number} of {settings.rounds}" if number else "Scoring the starting library")
            )
            stopwatch, ledger = Stopwatch(scorer.models), _open_round(run, evaluator, number)
            diagnosis = _improve(run, ledger, number) if number else ""
            _close_round(run, ledger, diagnosis, stopwatch)
        listener(Progress("Rounds", settings.rounds + 1, settings.rounds + 1))
        if test or not run.result:
            run.finish(final_result(run, _open_round(run, evaluator, settings.rounds), test))
    return run


def _improve(run: Run, ledger: Ledger, number: int) -> str:
    """Analyse, propose widely, fit and gate together, prune. Returns the orchestrator's diagnosis."""
    settings = run.setup.settings
    if number == 1:
        give_head_start(ledger)
    analysis = analyse(ledger, run.rounds)
    proposed = propose(analysis, ledger.evaluator, run.transcript(number))
    if proposed.is_resting:
        ledger.evaluator.scorer.listener(
            Note("  the orchestrator rests, since nothing that it last wrote was kept")
        )
    for proposal, reason in proposed.dropped:
        ledger.record((proposal,) if proposal else (), Decision(False, reason, judged=False))
    for rivals in stages(proposed.proposals, settings):
        ledger.gate(rivals)
    if settings.prune_every and number % settings.prune_every == 0:
        ledger.prune()
    return proposed.diagnosis


def _open_round(run: Run, evaluator: Evaluator, number: int) -> Ledger:
    """Always from the run's folder, so that a resumed run goes on exactly as an unbroken one."""
    acceptance = acceptance_for(evaluator.settings)
    split = split_demos(evaluator.scorer.sources, evaluator.settings, number)
    if not run.rounds:
        best = incumbent = evaluator.assess(evaluator.start, demos=split.validation)
        check_scored(evaluator.judgements(incumbent, acceptance.selection(split)))
    else:
        last = run.rounds[-1]
        asked = last.asked or Asked(library=last.incumbent)
        library, larger = run.version(last.incumbent), run.version(asked.library)
        incumbent = evaluator.assess(library, larger, asked.aliases, split.validation)
        best = (
            incumbent
            if last.best == last.incumbent
            else evaluator.assess(run.library, demos=split.validation)
        )
    return Ledger(evaluator, acceptance, split, incumbent, best, versions=[incumbent.library, best.library])


def _close_round(run: Run, ledger: Ledger, diagnosis: str, stopwatch: Stopwatch) -> None:
    incumbent = ledger.incumbent
    record = Round(
        number=len(run.rounds),
        diagnosis=diagnosis,
        trials=ledger.trials,
        incumbent=incumbent.library.hash,
        best=ledger.best.library.hash,
        asked=Asked(library=incumbent.asked.hash, aliases=incumbent.aliases),
        accuracy=ledger.acceptance.accuracy(ledger.best, ledger.split),
        skills=len(incumbent.library.skills),
        tools=len(incumbent.library.tools),
        **stopwatch.read(),
    )
    run.commit(record, [ledger.evaluator.start, incumbent.asked, *ledger.versions])
