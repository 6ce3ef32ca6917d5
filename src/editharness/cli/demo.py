"""`editharness demo`."""

from pathlib import Path
from typing import Annotated

import typer

from editharness.cli.console import say
from editharness.cli.evolve import run_and_print
from editharness.cli.options import ModelOptions, with_models


@with_models
def command(
    models: ModelOptions,
    out: Annotated[Path, typer.Option(help="The run folder.", metavar="RUN")] = Path("runs/demo"),
    rounds: Annotated[int, typer.Option(min=0, max=10_000)] = 2,
) -> None:
    """Evolve a judge from built-in examples, on embedded models."""
    from editharness.cli.score import print_judgement
    from editharness.demo.samples import demo_tasks
    from editharness.evolution import Settings

    demos, test = demo_tasks()
    say(
        f"{len(demos)} demos and {len(test)} test tasks, drawn by code on scikit-image's photographs. "
        "No person labelled them."
    )
    settings = Settings(rounds=rounds, mode=models.mode, reply_tokens=models.reply_tokens, audited_tasks=10)
    run = run_and_print(demos, test, out, settings, models)
    cup = test[0]
    say(f'\nOne test task: "{cup.instruction}"')
    [judgement] = models.harness(run.folder / "library").score_batch([cup])
    print_judgement(judgement, [candidate.name for candidate in cup.candidates], most=5)
