"""The report of a run."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from editharness.data import Picture
from editharness.errors import BadImage
from editharness.evaluation import Estimate
from editharness.evaluation.scored import full_name
from editharness.evolution import Result, Run, Trial
from editharness.evolution.verdict import verdict
from editharness.support.files import write_file
from editharness.web.charts import Axis, staircase
from editharness.web.entries import histories
from editharness.web.pages import render_page
from editharness.web.thumbnails import thumbnail

_MEANINGS = {
    "pair_accuracy": "How often the library prefers the same of two edits as people did. Chance is 50%.",
    "three_way_accuracy": "How often it says what people said of two edits: the first, the second, or a tie.",
    "ranking_accuracy": "How often it puts all of a task's edits in people's order.",
}
_CORRELATION = "How closely its order of the edits follows people's: 1 is the same order, and 0 is chance."


@dataclass(frozen=True)
class _Figure:
    """One measure of agreement with people, for the starting library and the evolved one."""

    field: str
    rule: str
    before: Estimate | None
    after: Estimate | None

    @property
    def name(self) -> str:
        return self.field.replace("three_way", "three-way").replace("_", " ").capitalize()

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self.field, _CORRELATION)

    @property
    def axis(self) -> Axis:
        return Axis(-1 if self.field.endswith("correlation") else 0, 1, ())


def write_run_report(run: Run, out: Path | None = None) -> Path:
    """Write one self-contained page, by default `RUN/report.html`. The run need not be finished."""
    out = out or run.folder / "report.html"
    write_file(out, _page(run, out))
    return out


def _page(run: Run, out: Path) -> str:
    library = run.library if run.rounds else None
    entries = histories(run) if library else []
    weights = [abs(weight or 0) for entry in entries for weight in entry.weights.values()]
    return render_page(
        "report",
        run=run,
        name=run.folder.resolve().name,
        library=library,
        start="Starting library" if library and run.version(run.setup.start).entries else "Empty library",
        figures=_figures(run.result) if run.result else [],
        verdict=verdict(run) if run.result else [],
        transcripts={
            round.number: quote(Path(os.path.relpath(run.transcript(round.number), out.parent)).as_posix())
            for round in run.rounds
            if run.transcript(round.number).exists()
        },
        charts=_charts(run),
        histories=entries,
        heaviest=max(weights, default=0),
        full_name=full_name,
        strongest=lambda findings: sorted(findings, key=lambda finding: -abs(finding.effect)),
        image=lambda name: _image(run, name),
    )


def _figures(result: Result) -> list[_Figure]:
    """The headline first."""
    before, after = (result.test.first, result.test.second) if result.test else (None, result.selection)
    figures = [
        _Figure(field, rule, getattr(before, field, None), getattr(after, field, None))
        for field, rule in after.tie_rules.items()
    ]
    if test := result.test:
        figures.sort(key=lambda figure: figure.field != test.metric)
    else:
        figures.sort(key=lambda figure: figure.after != after.headline)
    return [figure for figure in figures if figure.before or figure.after]


def _charts(run: Run) -> dict[str, object]:
    best = [None if round.accuracy is None else 100 * round.accuracy for round in run.rounds]
    skills, tools = [round.skills for round in run.rounds], [round.tools for round in run.rounds]
    dots = list(_dots(run))
    return {
        "rounds": Axis.of_rounds(max(0, len(run.rounds) - 1)),
        "scores": Axis.around([score for score in best if score is not None] + [dot[1] for dot in dots]),
        "counts": Axis.around([0, max([0, *skills, *tools]) + 1]),
        "dots": dots,
        "best": list(staircase(best)),
        "skills": list(staircase(skills)),
        "tools": list(staircase(tools)),
    }


def _dots(run: Run) -> Iterator[tuple[float, float, Trial, str]]:
    """The place and anchor of each trial that reached the gate. A round's trials share its band."""
    for round in run.rounds:
        for place, trial in enumerate(round.trials, 1):
            if trial.accuracy is not None:
                across = round.number - 0.5 + place / (len(round.trials) + 1)
                yield across, 100 * trial.accuracy, trial, f"trial-{round.number}-{place}"


def _image(run: Run, name: str) -> str:
    """Only the last part of the name is used, so that a run's files can name no image outside it."""
    try:
        return thumbnail(Picture(run.folder / "images" / Path(name).name).pixels())
    except BadImage:
        return ""
