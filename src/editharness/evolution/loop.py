"""The evolution loop."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from editharness.data import Demo
from editharness.events import Listener, Note, Progress, ignore
from editharness.evolution.analysis import analyse
from editharness.evolution.bench import Bench
from editharness.evolution.checks import check_unseen, fingerprint, usable_demos
from editharness.evolution.conclusion import conclude
from editharness.evolution.gate import AccuracyGate, Gate, Verdict, check_scored
from editharness.evolution.meter import Meter
from editharness.evolution.noise_gate import NoiseGate
from editharness.evolution.orchestrator import Orchestrator, Proposed
from editharness.evolution.proposals import stages
from editharness.evolution.records import Round, Setup
from editharness.evolution.run import Run
from editharness.evolution.settings import Settings, preset
from editharness.evolution.splits import Split, split_demos
from editharness.evolution.standings import Standings
from editharness.evolution.survey import survey
from editharness.judging.harness import fitted_with, observe_with
from editharness.library import Library, Weighing, read_library
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, Cache, CacheLike, Model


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
    bench = Bench(demos, observe_with(judge, orchestrator, cache, settings.reply_tokens), listener)
    first = _starting_library(start, settings, bench)
    gate = NoiseGate(bench, settings) if settings.gate == "noise" else AccuracyGate(bench, settings.tolerance)

    with Run.claim(Path(out), _setup(bench, settings, first)) as run:
        for number in range(len(run.rounds), settings.rounds + 1):
            listener(Progress("Rounds", number, settings.rounds + 1))
            _play_round(run, number, bench, gate, first)
        listener(Progress("Rounds", settings.rounds + 1, settings.rounds + 1))
        if test or not run.result:
            run.finish(conclude(run, bench, gate, first, test))
    return run


def _play_round(run: Run, number: int, bench: Bench, gate: Gate, first: Library) -> None:
    meter, settings = Meter(bench.observer), run.setup.settings
    split = split_demos(bench.sources, settings, number)
    bench.listener(Note(f"Round {number} of {settings.rounds}" if number else "Scoring the starting library"))
    if number:
        standings = Standings(gate, split, run.version(run.rounds[-1].incumbent), run.library, bench.listener)
        diagnosis = _improve(standings, run, bench, gate, split)
    else:
        check_scored(gate.judgements(first, gate.selection(split)))
        prepared = gate.prepare(first)
        standings, diagnosis = Standings(gate, split, prepared, prepared, bench.listener), ""
    accuracy = gate.accuracy(standings.best, split)
    record = Round(
        number=number,
        diagnosis=diagnosis,
        trials=standings.trials,
        incumbent=standings.incumbent.hash,
        best=standings.best.hash,
        accuracy=accuracy,
        skills=len(standings.incumbent.skills),
        tools=len(standings.incumbent.tools),
        **meter.read(),
    )
    run.commit(record, [first, *standings.versions])
    if accuracy is not None:
        bench.listener(Note(f"  selection score {accuracy:.1%}"))


def _improve(standings: Standings, run: Run, bench: Bench, gate: Gate, split: Split) -> str:
    """Score, analyse, propose, gate, prune. Returns the orchestrator's diagnosis."""
    settings, number, library = run.setup.settings, len(run.rounds), standings.incumbent
    history = [trial for round in run.rounds for trial in round.trials]
    rng = np.random.default_rng([settings.seed, number])

    judgements = gate.judgements(library, split.training)
    leads = []
    if settings.instruments and isinstance(gate, NoiseGate):
        leads = survey(bench, gate.assessor, library, split)
    analysis = analyse(library, [bench.demos[i] for i in split.training], judgements, leads, history, rng)

    bench.listener(Progress("Proposing", 0, None))
    idle = settings.gate == "noise" and not analysis.wrong
    proposed = Proposed() if idle else Orchestrator(bench.observer, settings, analysis, rng).propose()
    bench.listener(Progress("Proposing", 1, 1))
    for proposal, reason in proposed.dropped:
        standings.record((proposal,) if proposal else (), Verdict(False, reason, judged=False))

    for stage in stages(proposed.proposals, settings.apply):
        standings.gate(stage, history)

    if settings.prune_every and number % settings.prune_every == 0:
        standings.prune()
        # Only questions that are asked one by one can be left out without asking the others again.
        if library.mode == "direct" and bench.observer.judge.model.profile.reading == "probabilities":
            standings.shorten()
    return proposed.diagnosis


def _starting_library(
    start: Library | str | os.PathLike[str] | None, settings: Settings, bench: Bench
) -> Library:
    """As the settings shape it, without weights that belong to another judge or mode."""
    given = start if isinstance(start, Library) else Library() if start is None else read_library(start)
    # An imported library has no base, and without one nothing would hold a pruned library's scores up.
    shape = {"base": given.base or not given.weighing.fitted_with}
    shaped = given.replace(
        **shape | settings.model_dump(include={"mode", "base", "router"}, exclude_none=True)
    )
    if shaped != given or given.weighing.fitted_with not in (None, fitted_with(bench.observer.judge.model)):
        shaped = shaped.replace(weighing=Weighing())
    bench.harness(shaped).check()
    return shaped


def _setup(bench: Bench, settings: Settings, first: Library) -> Setup:
    idle = not settings.rounds and first.router == "judge"
    return Setup(
        settings=settings,
        demos=Cache.key([fingerprint(demo).hex() for demo in bench.demos]).hex()[:12],
        demo_count=len(bench.demos),
        source_count=len(set(bench.sources)),
        judge=str(fitted_with(bench.observer.judge.model)),
        orchestrator="" if idle else bench.observer.orchestrator.model.profile.name,
        start=first.hash,
    )
