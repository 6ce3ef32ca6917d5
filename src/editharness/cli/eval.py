"""`editharness eval`: how well a judge agrees with people, on your data or on a benchmark."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from editharness.cli.console import fail, progress
from editharness.cli.data_options import DATA_HELP, ColumnOption, open_data
from editharness.cli.estimate import announce_scoring
from editharness.cli.figures import print_paper, print_results
from editharness.cli.options import JsonOption, LibraryOption, ModelOptions, with_models
from editharness.errors import BadInput
from editharness.events import track

if TYPE_CHECKING:
    from editharness.data import Data, Task
    from editharness.judging import Judgement

# Judgements of some tasks, which may be those of a named benchmark.
JudgeTasks: TypeAlias = Callable[[Sequence["Task"], str | None], list["Judgement"]]

_CAUSES_SHOWN = 5
_NEED_LABELS = "--precision, --good, --findings, --against and --by"


@with_models
def command(
    data: Annotated[
        str,
        typer.Argument(
            help=f"{DATA_HELP} The benchmarks are editreward-bench, genai-bench, editscore-bench, and paper "
            "for the paper's table. NAME:FOLDER reads a downloaded copy.",
            metavar="DATA",
        ),
    ],
    predictions: Annotated[
        Path | None, typer.Option(help="Judgements made earlier: no model runs.", metavar="FILE")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(help="Compare with a library, 'empty', or a file of predictions.", metavar="LIBRARY"),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(help="Break the results down by a column. Repeatable.", metavar="NAME")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(help="Recommend a threshold that keeps edits this often good: 90%.", metavar="SHARE"),
    ] = None,
    good: Annotated[
        float | None,
        typer.Option(help="The lowest rating of a good edit. The median by default.", metavar="RATING"),
    ] = None,
    findings: Annotated[
        bool, typer.Option("--findings", help="Show each finding's own agreement with people.")
    ] = False,
    column: ColumnOption = None,
    as_json: JsonOption = False,
    library: LibraryOption = None,
    *,
    models: ModelOptions,
) -> None:
    """Measure agreement with people's labels, show what each threshold keeps, and rank the editors."""
    from editharness.data import Demo
    from editharness.evaluation import compare
    from editharness.evaluation.findings import finding_worths
    from editharness.evaluation.results import gather_results, members_by
    from editharness.evaluation.thresholds import good_edits, thresholds

    wanted = None if precision is None else _share(precision)
    asks_thresholds = precision is not None or good is not None
    needs_labels = against or by or findings or asks_thresholds
    if findings and predictions:
        raise BadInput("--findings needs the judge's own answers: give --library in place of --predictions")
    kind, _, copies = data.partition(":")
    if kind == "paper":
        if needs_labels or column:
            raise BadInput(f"--column, {_NEED_LABELS} go with one benchmark, not with the paper's table")
        return _paper(copies, _judge(models, library, predictions), as_json)
    found = open_data(data, column)
    tasks = _tasks(found)
    demos = [task for task in tasks if isinstance(task, Demo)]
    if needs_labels and not demos:
        raise BadInput(f"{_NEED_LABELS} need people's labels, and {found.table.name} has none")
    if asks_thresholds and not good_edits(demos, good):
        raise BadInput(f"the labels of {found.table.name} do not tell good edits from others; check --good")
    for name in by or ():
        members_by(demos, name)
    judge = _judge(models, library, predictions)
    rival = _rival(models, against) if against else None
    theirs = rival(tasks, found.benchmark) if rival else []
    ours = judge(tasks, found.benchmark)
    results = gather_results(tasks, ours, found.benchmark, by or ())
    if rival:
        results = results.model_copy(update={"comparison": compare(demos, theirs, ours)})
    if asks_thresholds or (demos and not found.benchmark):
        results = results.model_copy(update={"thresholds": thresholds(demos, ours, wanted, good)})
    if findings:
        results = results.model_copy(update={"findings": finding_worths(demos, ours)})
    if as_json:
        print(results.model_dump_json())
    else:
        print_results(results, against or "", str(predictions or library or "empty"))
    return _fail_if_unscored(ours + theirs)


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < share < 1:
            return share
    raise BadInput(f"--precision takes a share below 100%, such as 90% or 0.9, not {text!r}")


def _paper(copies: str, judge: JudgeTasks, as_json: bool) -> None:
    from editharness.evaluation import paper
    from editharness.evaluation.results import gather_results

    found = (_tasks(open_data(name, None)) for name in paper.paper_data(copies))
    sets = dict(zip(paper.BENCHMARKS, found, strict=True))
    judged = {name: judge(tasks, name) for name, tasks in sets.items()}
    results = [gather_results(sets[name], judged[name], name) for name in sets]
    rows = {
        "ours": paper.paper_row(*(each.benchmark for each in results)),
        "published_protocol": paper.paper_row(*(each.published_protocol for each in results)),
    }
    if as_json:
        published = {k: dict(zip(paper.COLUMNS, v, strict=True)) for k, v in paper.PUBLISHED_ROWS.items()}
        ours = {key: {name: figure.model_dump() for name, figure in row.items()} for key, row in rows.items()}
        print(json.dumps({**ours, "published_percent": published, "assumption": paper.ASSUMPTION}))
    else:
        print_paper(rows["ours"], rows["published_protocol"])
    _fail_if_unscored(judgement for name in sets for judgement in judged[name])


def _tasks(data: "Data") -> Sequence["Task"]:
    """Demos; or tasks without labels, if they have editors to rank."""
    from editharness.data import Demo, read_tasks
    from editharness.data.readers import as_demos
    from editharness.evaluation.benchmarks import check_benchmark

    tasks = read_tasks(data)
    editors = {name for task in tasks for name in task.editors}
    is_labelled = data.benchmark or any(isinstance(task, Demo) for task in tasks)
    if len(editors) > 1 and not is_labelled:
        return tasks
    demos = as_demos(tasks)
    check_benchmark(data.benchmark or "", demos)
    return demos


def _rival(models: ModelOptions, against: str) -> JudgeTasks:
    path = Path(against)
    if path.is_file():
        return _judge(models, None, path)
    return _judge(models, None if against == "empty" else path, None)


def _judge(models: ModelOptions, library: Path | None, predictions: Path | None) -> JudgeTasks:
    from editharness.evaluation.benchmarks import score_groups
    from editharness.evaluation.predictions import read_predictions

    if predictions:
        return lambda tasks, benchmark: read_predictions(predictions, tasks, benchmark)
    harness = models.harness(library)
    harness.check()

    def score(tasks: Sequence["Task"]) -> list["Judgement"]:
        announce_scoring(models, harness.library, tasks)
        with progress() as listener:
            return list(track(harness.score_many(tasks), "Scoring", len(tasks), listener))

    return lambda tasks, name: score_groups(tasks, score) if name == "editreward-bench" else score(tasks)


def _fail_if_unscored(judgements: Iterable["Judgement"]) -> None:
    if causes := [j.error for j in judgements if j.error is not None]:
        fail(f"{len(causes):,} unscored:\n{BadInput.listing(causes, _CAUSES_SHOWN)}")
