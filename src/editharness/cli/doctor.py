"""`editharness doctor`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import say
from editharness.cli.estimate import PLAN_IMAGES
from editharness.cli.options import JsonOption, LibraryOption, ModelOptions, with_models
from editharness.errors import BadInput

if TYPE_CHECKING:
    from editharness.models.checkup import Checkup

_STYLES = {"ok": "green", "missing": "yellow", "failed": "red"}


@with_models
def command(
    models: ModelOptions,
    download: Annotated[
        bool, typer.Option("--download", help="First fetch every model that a run may need.")
    ] = False,
    as_json: JsonOption = False,
    library: LibraryOption = None,
) -> None:
    """Check with real requests that the models you name work, or the embedded ones if you name none."""
    checkups = []
    for checkup in _checkups(models, library, download):
        checkups.append(checkup)
        if not as_json:
            _show(checkup)
    if as_json:
        print(json.dumps([asdict(checkup) for checkup in checkups]))
    else:
        from editharness.models.local.hardware import advice_on_judges

        say(advice_on_judges())
    if not all(checkup.passed for checkup in checkups):
        raise typer.Exit(1)


def _checkups(models: ModelOptions, library: Path | None, download: bool) -> Iterator["Checkup"]:
    from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR
    from editharness.models.checkup import examine

    if download:
        yield _download(models)
    names_judge = models.judge or models.judge_url
    names_orchestrator = models.orchestrator or models.orchestrator_url
    if names_judge or not names_orchestrator:
        name = models.judge or EMBEDDED_JUDGE
        yield from examine(models.judge_model, name, "judge", _images_shown(models, library))
    if names_orchestrator or not names_judge:
        name = models.orchestrator or EMBEDDED_ORCHESTRATOR
        yield from examine(models.orchestrator_model, name, "orchestrator", PLAN_IMAGES)


def _images_shown(models: ModelOptions, library: Path | None) -> int:
    """The most that the judge sees at once, for a task with one source."""
    from editharness.judging.verdicts import MAX_COMPARED
    from editharness.library import read_library

    mode = models.mode or (read_library(library).mode if library else "direct")
    return 1 + {"joint": MAX_COMPARED, "pairwise": 2}.get(mode, 1)


def _download(models: ModelOptions) -> "Checkup":
    from editharness.instruments.downloads import hub_models
    from editharness.models.checkup import Checkup, ModelCheck
    from editharness.models.local import LocalModel
    from editharness.models.local.hub import folder_of

    chosen = (models.judge_model, models.orchestrator_model)
    checks = []
    for name in [*(model.origin for model in chosen if isinstance(model, LocalModel)), *hub_models()]:
        try:
            folder_of(name, weights=True)
            checks.append(ModelCheck(name, "ok"))
        except BadInput as error:
            checks.append(ModelCheck(name, "failed", str(error)))
    return Checkup("downloads", "from the Hugging Face hub", None, checks)


def _show(checkup: "Checkup") -> None:
    say(f"{checkup.role} {checkup.model}" + (f" at {checkup.url}" if checkup.url else ""), "bold")
    for check in checkup.checks:
        say(f"  {check.status:8} {check.name}", _STYLES[check.status])
        if check.advice:
            say(f"  {'':8} {check.advice}")
