"""What a finished run may claim, in plain sentences. Only test demos can show a gain."""

from editharness.evaluation import Comparison, Estimate
from editharness.evolution.run import Run

# Below these, a judge orders edits too poorly to be relied on.
_POOR = {"share": 0.7, "correlation": 0.5}
_ENOUGH_SOURCES = 20


def verdict(run: Run) -> list[str]:
    """The first sentence starts with `Better`, `Worse` or `Not shown`."""
    result = run.result
    assert result
    if result.test and result.against_empty:
        lines = [_claim(result.against_empty, "empty"), _claim(result.test, "starting")]
    elif result.test:
        lines = [_claim(result.test, "starting" if run.version(run.setup.start).entries else "empty")]
    else:
        lines = ["Not shown: the run had no test demos, and only they can show a gain. Pass --test."]
    measured = result.test.second if result.test else result.selection
    if (figure := measured.headline) and figure.value < _POOR[figure.scale]:
        lines.append(f"Agreement with people is poor: {_unit(figure)} is {figure}. {_next_judge(run)}")
        if run.setup.source_count < _ENOUGH_SOURCES:
            lines.append(f"Add demos of more sources: {_ENOUGH_SOURCES} or more teach best.")
    return lines


def _next_judge(run: Run) -> str:
    if not run.setup.judge.startswith("local:"):
        return "Try a larger judge."
    from editharness.models.local.hardware import advice_on_judges  # It imports torch.

    return f"Try a larger judge, or a hosted one. {advice_on_judges()}"


def _claim(comparison: Comparison, other: str) -> str:
    before, after, change = comparison.first.headline, comparison.second.headline, comparison.difference
    if not (before and after and change):
        return f"Not shown: the test demos give no figure to compare with the {other} library's."
    figures = f"{_unit(after)} on the test went from {before.brief} to {after.brief}"
    if change.low > 0 or change.high < 0:
        word = "Better" if change.value > 0 else "Worse"
        return f"{word} than the {other} library: {figures}, a change of {change}."
    sources = comparison.second.sources
    more = (
        f" With {sources} test sources, only a very large change can be shown."
        if sources < _ENOUGH_SOURCES
        else ""
    )
    return f"Not shown to differ from the {other} library: {figures}, a change of {change}.{more}"


def _unit(figure: Estimate) -> str:
    return "pair accuracy" if figure.scale == "share" else "rank correlation"
