"""Evaluations and comparisons, as every command prints them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from editharness.cli.console import say

if TYPE_CHECKING:
    from editharness.evaluation import Comparison, Evaluation

_FIGURES = {
    "pair_accuracy": ("Pair accuracy", "pairs"),
    "three_way_accuracy": ("Three-way accuracy", "pairs"),
    "ranking_accuracy": ("Whole-ranking accuracy", "tasks"),
    "rank_correlation": ("Rank correlation", "tasks"),
    "rating_correlation": ("Rating correlation", "tasks"),
}


def print_evaluation(evaluation: "Evaluation") -> None:
    _print_size(evaluation, str(evaluation.unscored))
    for field, name, rule in _figures(evaluation):
        say(f"{name:<24}{getattr(evaluation, field)}", style="bold")
        say(f"  {rule}", style="dim")
    if evaluation.headline is None:
        say("No figure applies: that takes a ranked pair, or three scored ratings that differ.")


def print_comparison(comparison: "Comparison", first: str = "before", second: str = "after") -> None:
    """Print both sides under the names `first` and `second`, then the paired test."""
    before, after = comparison.first, comparison.second
    _print_size(after, f"{before.unscored} ({first}) and {after.unscored} ({second})")
    width = max(len(first), len(second)) + 2
    for field, name, rule in _figures(after, before):
        say(f"{name}: {rule}")
        for side, evaluation in ((first, before), (second, after)):
            say(f"  {side:<{width}}{getattr(evaluation, field) or 'undefined'}", style="bold")
    if comparison.difference is None:
        say("There is too little to test the difference on.")
        return
    name = _FIGURES[comparison.metric][0].lower()
    say(f"Change in {name}: {comparison.difference}, p = {comparison.p_value:.2g}, paired by source", "bold")
    if (least := 2 * 0.5**after.sources) > 0.05:
        say(f"  With so few sources, no difference can give a p-value below {least:.2g}.", style="dim")


def _print_size(evaluation: "Evaluation", unscored: str) -> None:
    say(
        f"Tasks: {evaluation.tasks:,}. Sources: {evaluation.sources:,}. Unscored, counted as wrong: "
        f"{unscored}. Intervals are 95%, by source."
    )


def _figures(*evaluations: "Evaluation") -> Iterator[tuple[str, str, str]]:
    """The field, name and tie rule of each figure that applies."""
    for field, (name, unit) in _FIGURES.items():
        if estimate := next(filter(None, (getattr(each, field) for each in evaluations)), None):
            yield field, name, f"{estimate.n:,} {unit} ({evaluations[0].tie_rules[field]})"
