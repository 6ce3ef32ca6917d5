"""`editharness evolve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from editharness.cli.console import complain, err, progress, say
from editharness.cli.data_options import DATA_HELP, ColumnOption, open_data
from editharness.cli.estimate import announce_evolution
from editharness.cli.figures import print_evaluation
from editharness.cli.library import print_library
from editharness.cli.options import ModelOptions, with_models

if TYPE_CHECKING:
    from collections.abc import Sequence

    from editharness.data import Demo
    from editharness.evaluation.audit import Check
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
    shown, held_out = (
        read_demos(open_data(each, column)) if each is not None else [] for each in (demos, test)
    )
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
        err.print("Stopped. Run the same command again to resume.")
        raise
    _print_result(run)
    say(f"The report is {write_run_report(run)}")
    if causes := _failures(run):
        complain("\n".join(causes))
        raise typer.Exit(1)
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
    if result.audit:
        failed = ", ".join(_tally(check) for check in result.audit.checks if check.passed is False)
        outcome = f"failed {failed}" if failed else "passed" if result.audit.passed else "decided nothing"
        say(
            " ".join([f"\nAudit on {result.audit.tasks} of the tasks: it {outcome}.", *result.audit.cautions])
        )
    usage = run.usage.values()
    dollars = sum(each.dollars for each in usage)
    say(
        f"\n{run.seconds / 60:.1f} minutes, "
        f"{sum(each.input_tokens + each.output_tokens for each in usage):,} tokens"
        + (f", ${dollars:.2f}" if dollars else "")
        + f". The library is in {run.folder / 'library'}"
    )


def _tally(check: "Check") -> str:
    unscored = f", unscored {check.unscored}," if check.unscored else ""
    return f"{check.name} (fooled {check.fooled}{unscored} of {check.trials})"
