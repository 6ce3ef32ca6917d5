"""`editharness train`."""

from pathlib import Path
from typing import Annotated

import typer

from editharness.cli.console import progress, say


def command(
    config: Annotated[Path, typer.Argument(help="The run's settings.", metavar="CONFIG.toml")],
) -> None:
    """Train an editor's LoRA adapter by Flow-GRPO, with a harness as the reward. Run it again to resume."""
    from editharness.training.config import read_config

    settings = read_config(config)

    from editharness.training.trainer import train

    with progress() as listener:
        adapter = train(settings, listener=listener)

    from accelerate import PartialState

    if PartialState().is_main_process:
        say(str(adapter))
    PartialState().destroy_process_group()
