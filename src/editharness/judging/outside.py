"""A task's outside scores as findings."""

from collections.abc import Iterable

from editharness.data import Task, cells
from editharness.data.outside import PREFIX, outside_scores
from editharness.errors import Failure
from editharness.instruments.outside import OUTSIDE, SCORE
from editharness.judging.judgement import Finding
from editharness.library import Entry, Tool, Weighing


def outside_names(entries: Iterable[Entry]) -> dict[str, str]:
    """By tool, the outside score that it reads."""
    return {e.name: e.parameters["name"] for e in entries if isinstance(e, Tool) and e.instrument == OUTSIDE}


def outside_findings(task: Task, tools: Iterable[Tool], weighing: Weighing) -> list[list[Finding] | Failure]:
    """For each candidate. One that lacks a score with a weight fails, unless its task is made up."""
    names = {} if task.made_up else outside_names(tools)
    given = outside_scores(task) if names else {}

    def findings(candidate: int) -> list[Finding] | Failure:
        found = []
        for tool, name in names.items():
            stated = weighing.weights.get(tool, {}).get(SCORE)
            if name in given and (value := given[name][candidate]) is not None:
                found.append(Finding(entry=tool, name=SCORE, value=value, evidence=f"{name} gave {value:g}"))
            elif not stated or stated.weight:
                return Failure(_lacking(task, name))
        return found

    return list(map(findings, range(len(task.candidates))))


def _lacking(task: Task, name: str) -> str:
    column = PREFIX + name
    holds = f"holds {cells.shown(task.columns[column])}" if column in task.columns else "is missing"
    return f"the library needs the outside score {name} of each candidate, and the column {column} {holds}"
