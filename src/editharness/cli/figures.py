"""Evaluations and comparisons, as every command prints them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from editharness.cli.console import out, plain, print_table, say, table

if TYPE_CHECKING:
    from editharness.evaluation import Comparison, Evaluation
    from editharness.evaluation.benchmarks import Figure
    from editharness.evaluation.findings import FindingWorth
    from editharness.evaluation.results import FullEvaluation
    from editharness.evaluation.thresholds import Thresholds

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


def print_results(results: "FullEvaluation", first: str, second: str) -> None:
    """All that `eval` found. `first` and `second` name the sides of a comparison."""
    if results.benchmark:
        _print_benchmark(results.benchmark)
        say()
    if results.published_protocol:
        say("By EditReward's protocol, to set beside its published figures:")
        _print_benchmark(results.published_protocol)
        say()
    if results.comparison:
        print_comparison(results.comparison, first, second)
    elif results.sources:
        print_evaluation(results)
    else:
        say(f"Tasks: {results.tasks:,}, without people's labels. Unscored: {results.unscored:,}.")
    if results.per_editor_correlation:
        say(f"{'Per-editor correlation':<24}{results.per_editor_correlation}", style="bold")
        say("  tanh of the mean of each editor's Spearman, over scored candidates, as in ImagenHub", "dim")
    if results.raters:
        say(str(results.raters))
    if results.aspects:
        _print_breakdown("Aspect", results.aspects)
    for column, parts in results.by.items():
        _print_breakdown(column, parts)
    if results.editors:
        _print_editors(results)
    if results.thresholds:
        _print_thresholds(results.thresholds)
    if results.findings:
        print_findings(results.findings)


def print_findings(findings: Sequence["FindingWorth"]) -> None:
    grid = table("Finding", "Agreement", "Edits", "Points")
    for each in findings:
        agreement = "none" if each.agreement is None else f"{each.agreement:+.2f}"
        grid.add_row(plain(f"{each.entry}: {each.name}"), agreement, f"{each.edits:,}", f"{each.points:.2f}")
    print_table(grid)
    say(
        "Agreement is +1 when a higher value always goes with the edit that people prefer, and 0 for chance. "
        "A fault should be below 0. Points are how far it moves those edits' scores, on average.",
        style="dim",
    )


def print_paper(own: Mapping[str, "Figure"], by_protocol: Mapping[str, "Figure"]) -> None:
    from editharness.evaluation import paper

    grid = table("Accuracy, %", *paper.COLUMNS)
    for judge, figures in paper.PUBLISHED_ROWS.items():
        grid.add_row(judge, *map(str, figures))
    rows = {"This run, EditReward's protocol": by_protocol, "This run, its own ties": own}
    for name, row in rows.items():
        estimates = [row[column].estimate for column in paper.COLUMNS]
        grid.add_row(name, *(f"{100 * e.value:.1f}" if e else "none" for e in estimates), style="bold")
    out.print(grid)
    say("The other rows are as published.")
    for name, row in rows.items():
        say(f"\n{name}:")
        _print_benchmark(row)
    say(f"Intervals are 95%, by source. {paper.ASSUMPTION}")


def _print_benchmark(figures: Mapping[str, "Figure"]) -> None:
    for name, figure in figures.items():
        say(f"{name:<24}{figure.estimate or 'none in this data'}", style="bold")
        if figure.estimate:
            say(
                f"  {figure.estimate.n:,} {figure.rule}; {figure.unscored:,} unscored, counted as wrong",
                "dim",
            )


def _print_breakdown(column: str, parts: Mapping[str, "Evaluation"]) -> None:
    figures = list(_figures(*parts.values()))[:2]
    grid = table(plain(column), "Tasks", "Unscored", *(name for _, name, _ in figures))
    for value, part in parts.items():
        estimates = (str(getattr(part, field) or "") for field, _, _ in figures)
        grid.add_row(plain(value), f"{part.tasks:,}", f"{part.unscored:,}", *estimates)
    print_table(grid)


def _print_editors(results: "FullEvaluation") -> None:
    from editharness.evaluation.editors import WIN_RULE

    labelled = any(editor.people_win_rate for editor in results.editors)
    grid = table("Editor", "Win rate", *["By people"] * labelled, "Pairs", "Unscored")
    for editor in results.editors:
        rates = [str(rate or "") for rate in (editor.win_rate, editor.people_win_rate)][: 1 + labelled]
        pairs = editor.win_rate.n if editor.win_rate else 0
        grid.add_row(plain(editor.name), *rates, f"{pairs:,}", f"{editor.unscored:,}")
    print_table(grid)
    say(f"Wins are {WIN_RULE}.", style="dim")


def _print_thresholds(thresholds: "Thresholds") -> None:
    is_rated = thresholds.good is not None
    grid = table("Min score", "Kept", "Precision", "Recall", *["Mean rating"] * is_rated)
    for row in thresholds.rows:
        kept = f"{row.kept:,} ({row.kept / thresholds.edits:.0%})"
        rating = [f"{row.mean_rating:.2f}"] if is_rated else []
        grid.add_row(f"{row.min_score:g}", kept, str(row.precision), f"{row.recall:.0%}", *rating)
    print_table(grid)
    good = f"rated it {thresholds.good:g} or more" if is_rated else "put no other edit of its task above it"
    say(
        f"An edit is good when people {good}. Precision is the share of kept edits that are good, and "
        "recall the share of good edits that are kept.",
        style="dim",
    )
    if thresholds.advice:
        say(thresholds.advice, "bold")
    else:
        say("Add --precision 90% for a recommendation.", "dim")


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
