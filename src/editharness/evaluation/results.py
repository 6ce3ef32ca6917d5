"""Everything that `eval` says about one set of judgements."""

from collections import defaultdict
from collections.abc import Sequence

from editharness.data import Agreement, Demo, Task, agreement, cells
from editharness.data.columns import listed
from editharness.errors import BadInput
from editharness.evaluation.aspects import evaluate_aspects
from editharness.evaluation.benchmarks import Figure, benchmark_figures, protocol_figures
from editharness.evaluation.editors import EditorStanding, per_editor_correlation, rank_editors
from editharness.evaluation.findings import FindingWorth
from editharness.evaluation.intervals import Estimate
from editharness.evaluation.metrics import Comparison, Evaluation, evaluate, is_unscored
from editharness.evaluation.thresholds import Thresholds
from editharness.judging.judgement import Judgement


class FullEvaluation(Evaluation):
    """An evaluation, with whatever else the data allows."""

    benchmark: dict[str, Figure]
    published_protocol: dict[str, Figure]
    """The same figures as EditReward's code measures them, to set beside published ones."""
    by: dict[str, dict[str, Evaluation]]
    """For each column asked for, the evaluation of each of its values."""
    aspects: dict[str, Evaluation]
    """For each aspect that people rated."""
    editors: list[EditorStanding]
    per_editor_correlation: Estimate | None
    raters: Agreement | None
    comparison: Comparison | None = None
    thresholds: Thresholds | None = None
    findings: list[FindingWorth] | None = None


def gather_results(
    tasks: Sequence[Task],
    judgements: Sequence[Judgement],
    benchmark: str | None = None,
    by: Sequence[str] = (),
) -> FullEvaluation:
    """`tasks` are all demos, or else none is and only their editors are ranked."""
    demos = [task for task in tasks if isinstance(task, Demo)]
    judged = judgements if demos else []
    counts = {"tasks": len(tasks), "unscored": sum(map(is_unscored, judgements))}
    return FullEvaluation(
        **vars(evaluate(demos, judged)) | counts,
        benchmark=benchmark_figures(benchmark or "", demos, judged),
        published_protocol=protocol_figures(benchmark or "", demos, judged),
        by={column: break_down(demos, judged, column) for column in by},
        aspects=evaluate_aspects(demos, judged),
        editors=rank_editors(tasks, judgements),
        per_editor_correlation=per_editor_correlation(demos, judged),
        raters=agreement(demos),
    )


def break_down(demos: Sequence[Demo], judgements: Sequence[Judgement], column: str) -> dict[str, Evaluation]:
    return {
        value: evaluate([demos[i] for i in members], [judgements[i] for i in members])
        for value, members in members_by(demos, column).items()
    }


def members_by(tasks: Sequence[Task], column: str) -> dict[str, list[int]]:
    """The tasks that have each value of a column. `candidates` is their number."""
    members = defaultdict(list)
    known: dict[str, object] = {}
    for index, task in enumerate(tasks):
        values = _own_columns(task) | dict(task.columns)
        known |= values
        value = values.get(column)
        members["(none)" if cells.is_blank(value) else str(value)].append(index)
    if column not in known:
        raise BadInput(
            f"--by: there is no column {column!r} to break the demos down by. There are: {listed(known)}"
        )
    return dict(sorted(members.items()))


def _own_columns(task: Task) -> dict[str, object]:
    columns: dict[str, object] = {
        "id": task.id,
        "instruction": task.instruction,
        "candidates": len(task.candidates),
    }
    if task.sources[0].path:
        columns["source"] = task.sources[0].name
    if task.group:
        columns["group"] = task.group
    if task.editors:
        columns["editors"] = " v ".join(sorted(task.editors))
    return columns
