"""`editharness doctor`."""

import json
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING

import typer

from editharness.cli.console import say
from editharness.cli.options import JsonOption, Models, with_models

if TYPE_CHECKING:
    from editharness.models.checkup import Checkup

_STYLES = {"ok": "green", "missing": "yellow", "failed": "red"}


@with_models
def command(models: Models, as_json: JsonOption = False) -> None:
    """Check with real requests that the models you name work, or the embedded ones if you name none."""
    from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR
    from editharness.models.checkup import examine

    judge = models.judge or models.judge_url
    orchestrator = models.orchestrator or models.orchestrator_url
    pending = []
    if judge or not orchestrator:
        pending.append(examine(models.judge_model, models.judge or EMBEDDED_JUDGE, "judge"))
    if orchestrator or not judge:
        name = models.orchestrator or EMBEDDED_ORCHESTRATOR
        pending.append(examine(models.orchestrator_model, name, "orchestrator"))
    checkups = []
    for checkup in chain(*pending):
        checkups.append(checkup)
        if not as_json:
            _show(checkup)
    if as_json:
        print(json.dumps([asdict(checkup) for checkup in checkups]))
    if not all(checkup.passed for checkup in checkups):
        raise typer.Exit(1)


def _show(checkup: "Checkup") -> None:
    say(f"{checkup.role} {checkup.model}" + (f" at {checkup.url}" if checkup.url else ""), "bold")
    for check in checkup.checks:
        say(f"  {check.status:8} {check.name}", _STYLES[check.status])
        if check.advice:
            say(f"  {'':8} {check.advice}")
