"""`editharness score`: one task on the screen, or a data set into a file."""

import dataclasses
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from editharness.cli.console import err, fail, progress, say
from editharness.cli.data_options import DATA_HELP, ColumnOption, open_data
from editharness.cli.estimate import announce_scoring
from editharness.cli.options import JsonOption, LibraryOption, ModelOptions, with_models
from editharness.errors import BadInput

if TYPE_CHECKING:
    from editharness.judging import Finding, Harness, Judgement
    from editharness.serving.data_job import ScoreMany, Summary

_FINDINGS_SHOWN = 8


def _of_data(help: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel="A data set", **settings)


@with_models
def command(
    candidates: Annotated[list[Path] | None, typer.Argument(help="The edited images.")] = None,
    source: Annotated[
        list[Path] | None, typer.Option(help="The image before the edit. Repeatable.", metavar="IMAGE")
    ] = None,
    instruction: Annotated[str | None, typer.Option(help="What the editor was asked to do.")] = None,
    as_json: JsonOption = False,
    data: Annotated[str | None, _of_data(DATA_HELP, "--data", metavar="DATA")] = None,
    out: Annotated[Path | None, _of_data("A .jsonl, .csv or .parquet file. Run again to resume.")] = None,
    column: ColumnOption = None,
    best: Annotated[bool, _of_data("Keep only each task's best candidate.", "--best")] = False,
    min_score: Annotated[
        float | None, _of_data("Keep only candidates with at least this score.", min=1, max=5)
    ] = None,
    top: Annotated[
        str | None, _of_data("Keep only the highest scores of all: 50%, or a count.", metavar="AMOUNT")
    ] = None,
    pairs: Annotated[bool, _of_data("Write chosen and rejected pairs.", "--pairs")] = False,
    overwrite: Annotated[bool, _of_data("Replace --out, and do not resume.", "--overwrite")] = False,
    ray: Annotated[bool, _of_data("Score on a Ray cluster.", "--ray")] = False,
    workers: Annotated[int | None, _of_data("How many Ray workers.", min=1)] = None,
    library: LibraryOption = None,
    *,
    models: ModelOptions,
) -> None:
    """Score the candidates of one task and say why, or score a whole data set."""
    if data is None:
        if any((out, column, best, min_score, top, pairs, overwrite, ray, workers)):
            raise BadInput("--out, --column, the filters and --ray go with --data")
        if not (candidates and source) or instruction is None:
            raise BadInput("give --source IMAGE --instruction TEXT CANDIDATE..., or --data DATA --out FILE")
        return _score_one(instruction, source, candidates, models, library, as_json)
    if candidates or source or instruction:
        raise BadInput("--data takes its sources, instructions and candidates from the data")
    if out is None:
        raise BadInput("--data needs --out, such as --out scores.jsonl")
    if workers and not ray:
        raise BadInput("--workers goes with --ray")

    from editharness.data import stream_tasks
    from editharness.serving.data_job import Keep, Top, check_output, score_data

    keep = Keep(best, min_score, pairs, None if top is None else Top(top))
    found = open_data(data, column, labels=False)
    check_output(found, out)
    harness = models.harness(library)
    harness.check()
    announce_scoring(models, harness.library, stream_tasks(found, labels=False))
    scorer = _on_ray(models, library, workers) if ray else harness.score_many
    with progress() as listener:
        job = _job(harness, models)
        summary = score_data(found, out, scorer, job, keep=keep, overwrite=overwrite, listener=listener)
    return _print_summary(summary, out, as_json)


def _score_one(
    instruction: str,
    sources: list[Path],
    candidates: list[Path],
    models: ModelOptions,
    library: Path | None,
    as_json: bool,
) -> None:
    from editharness.data import Task

    task = Task.of(instruction, sources, candidates)
    for picture in task.sources + task.candidates:
        picture.pixels()
    harness = models.harness(library)
    with err.status("Scoring"):
        (judgement,) = harness.score_batch([task])
    if as_json:
        print(judgement.model_dump_json())
    else:
        print_judgement(judgement, [picture.name for picture in task.candidates])
    if judgement.error is not None:
        fail(judgement.error)


def print_judgement(judgement: "Judgement", names: Sequence[str], most: int = _FINDINGS_SHOWN) -> None:
    if judgement.intent:
        say(f"Read as: {judgement.intent}", "dim")
    for place, tier in enumerate(judgement.ranking, 1):
        for index in tier:
            say(f"{place}{'=' if tier[1:] else '.'} {judgement.scores[index]:.2f}  {names[index]}", "bold")
            if aspects := judgement.aspects and judgement.aspects[index]:
                say("  " + ", ".join(f"{name} {value:.1f}" for name, value in aspects if value is not None))
            _print_findings(judgement.findings[index] if judgement.findings else [], most)
    for name, score in zip(names, judgement.scores, strict=True):
        if score is None:
            say(f"unscored  {name}", "bold")


def _print_findings(findings: Sequence["Finding"], most: int) -> None:
    strongest = sorted(findings, key=lambda finding: -abs(finding.effect))
    shown = [finding for finding in strongest[:most] if abs(finding.effect) >= 0.005]
    for finding in sorted(shown or strongest[:most], key=lambda finding: -finding.effect):
        evidence = " ".join(finding.evidence.split()) or f"{finding.value:.2f}"
        colour = "green" if finding.effect > 0 else "red" if finding.effect < 0 else None
        say(f"  {finding.effect:+.2f}  {finding.entry}: {finding.name} ({evidence})", colour)
    if shown and (rest := strongest[len(shown) :]):
        say(f"  {sum(finding.effect for finding in rest):+.2f}  {len(rest)} more, listed by --json", "dim")


def _job(harness: "Harness", models: ModelOptions) -> dict[str, str]:
    """What the scores depend on. The number type is left out, so that a job can move between machines."""
    judge = harness.judge.profile
    details = (judge.name, judge.revision, judge.reading, judge.resolution)
    return {
        "library": harness.library.hash,
        "judge": " ".join(str(detail) for detail in details if detail),
        "orchestrator": models.orchestrator or "default",
        "reply limit": str(models.reply_tokens),
    }


def _on_ray(models: ModelOptions, library: Path | None, workers: int | None) -> "ScoreMany":
    from editharness.serving.ray_data import score_on_ray

    if models.max_cost is not None:
        raise BadInput("--max-cost cannot be held across Ray workers; leave out one of the two")
    # A copy holds no open cache or model, and a worker has its own working folder.
    fresh = dataclasses.replace(models, cache=models.cache and models.cache.absolute())
    return partial(score_on_ray, partial(fresh.harness, library and library.absolute()), workers=workers)


def _print_summary(summary: "Summary", out: Path, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"out": str(out), **dataclasses.asdict(summary)}))
    else:
        resumed = f" ({summary.resumed:,} in an earlier run)" if summary.resumed else ""
        scored = f"Scored {summary.tasks - summary.unscored:,} of {summary.tasks:,} tasks{resumed}."
        say(f"{scored} Rows written to {out}: {summary.written:,}.")
        if (cut := summary.top) and cut.kept:
            say(f"Kept the top {cut.kept:,} of {cut.among:,} edits, scoring {cut.lowest_score:.2f} and up.")
            if cut.ties_left_out:
                say(f"Left out with that same score, as they come later in the data: {cut.ties_left_out:,}.")
    if summary.unscored:
        heading = f"{summary.unscored:,} unscored, which the same command will try again:"
        fail("\n".join([heading, *summary.causes]))
