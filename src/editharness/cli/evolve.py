"""`editharness evolve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from editharness.cli.console import fail, note, progress, say
from editharness.cli.data_options import DATA_HELP, ColumnOption, open_data
from editharness.cli.estimate import announce_evolution
from editharness.cli.figures import print_evaluation
from editharness.cli.library import print_library
from editharness.cli.options import ModelOptions, with_models

if TYPE_CHECKING:
    from collections.abc import Sequence

    from editharness.data import Demo
    from editharness.evaluation.audit import Audit, Check
    from editharness.evolution import Run, Settings


@with_models
def command(
    demos: Annotated[str, typer.Argument(help=DATA_HELP, show_default=False)],
    out: Annotated[
        Path, typer.Option(help="The run folder. An unfinished run there resumes.", metavar="RUN")
    ],
    models: ModelOptions,
    test: Annotated[
        str | None, typer.Option(help="Demos of other sources, to measure the gain.", metavar="DATA")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(help="4 by default. 0 only fits the weights.", min=0, max=10_000)
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", help="Start from this library.", metavar="LIBRARY")
    ] = None,
    preset: Annotated[
        Literal["paper", "arxiv", "released"] | None, typer.Option(help="Run the published method.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    column: ColumnOption = None,
) -> None:
    """Evolve a library from demos."""
    from editharness.data import read_demos
    from editharness.evolution import settings

    given: dict[str, Any] = {
        "rounds": rounds,
        "seed": seed,
        "mode": models.mode,
        "reply_tokens": models.reply_tokens,
    }
    chosen = settings.preset(preset).model_copy(update={k: v for k, v in given.items() if v is not None})
    shown = read_demos(open_data(demos, column))
    held_out = [] if test is None else read_demos(open_data(test, column))
    run_and_print(shown, held_out, out, chosen, models, start)


def run_and_print(
    demos: "Sequence[Demo]",
    test: "Sequence[Demo]",
    out: Path,
    settings: "Settings",
    models: ModelOptions,
    start: Path | None = None,
) -> "Run":
    from editharness.data import agreement
    from editharness.errors import Outage
    from editharness.evolution import evolve
    from editharness.web.report import write_run_report

    if raters := agreement(demos):
        say(str(raters))
    announce_evolution(models, [*demos, *test], settings.mode, settings.rounds)
    try:
        with progress() as listener:
            run = evolve(
                demos,
                out,
                test=test,
                start=start,
                settings=settings,
                judge=models.judge_model,
                orchestrator=models.orchestrator_model,
                cache=models.store,
                listener=listener,
            )
    except (KeyboardInterrupt, Outage):
        note("Stopped. Run the same command again to resume.")
        raise
    _print_result(run)
    say(f"The report is {write_run_report(run)}")
    if causes := _failures(run):
        fail("\n".join(causes))
    return run


def _failures(run: "Run") -> list[str]:
    trials = [trial for round in run.rounds for trial in round.trials if trial.by == "orchestrator"]
    causes = []
    if trials and not any(trial.judged for trial in trials):
        causes.append(f"no proposal could be judged. The first: {trials[0].reason}")
    if run.result and run.result.test_error:
        causes.append(f"some test tasks are unscored, and count as wrong. The first: {run.result.test_error}")
    return causes


def _print_result(run: "Run") -> None:
    from editharness.evolution.verdict import verdict

    result = run.result
    assert result
    say()
    for line in verdict(run):
        say(line, "bold")
    if not result.learned:
        say("This run learned nothing: no proposal passed the gate, and no fitted weights beat chance.")
    given = run.version(run.setup.start).weighing.rules
    for rule in run.library.weighing.rules.keys() - given.keys():
        say(f"The demos contradict the base's rule {rule!r}.")
    if not result.test:
        say("\nSelection score: the run chose by these demos.")
        print_evaluation(result.selection)
    say()
    print_library(run.library, brief=True)
    if audit := result.audit:
        say(" ".join([f"\nAudit on {audit.tasks} of the tasks: it {_outcome(audit)}.", *audit.cautions]))
    tokens = sum(usage.input_tokens + usage.output_tokens for usage in run.usage.values())
    dollars = sum(usage.dollars for usage in run.usage.values())
    spent = f"{run.seconds / 60:.1f} minutes, {tokens:,} tokens" + (f", ${dollars:.2f}" if dollars else "")
    say(f"\n{spent}. The library is in {run.folder / 'library'}")


def _outcome(audit: "Audit") -> str:
    if failed := [_tally(check) for check in audit.checks if check.passed is False]:
        return f"failed {', '.join(failed)}"
    return "passed" if audit.passed else "decided nothing"


def _tally(check: "Check") -> str:
    unscored = f", unscored {check.unscored}," if check.unscored else ""
    return f"{check.name} (fooled {check.fooled}{unscored} of {check.trials})"
