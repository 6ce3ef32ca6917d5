"""`editharness library`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import fail, progress, say
from editharness.cli.data_options import ColumnOption, DataArgument, open_data
from editharness.cli.estimate import announce_scoring
from editharness.cli.figures import print_comparison, print_findings
from editharness.cli.options import JsonOption, LibraryOption, ModelOptions, with_models
from editharness.errors import BadInput

if TYPE_CHECKING:
    from editharness.evolution.trying import EntryReport
    from editharness.library import Entry, Library

app = typer.Typer(help="Read, check, compare and import libraries, and try an entry.", no_args_is_help=True)
_Folder = Annotated[Path, typer.Argument(show_default=False)]


@app.command()
def show(library: _Folder) -> None:
    """Print each entry with its weights."""
    from editharness.library import read_library

    print_library(read_library(library))


@app.command()
def validate(library: _Folder) -> None:
    """Check every file, and that every tool can run."""
    from editharness.instruments import Instruments
    from editharness.judging.terms import default_terms
    from editharness.judging.tools import check_tools
    from editharness.library import read_library
    from editharness.models import Cache

    if not library.exists():
        raise BadInput(f"{library} does not exist")
    try:
        found, instruments = read_library(library, strict=True), Instruments(Cache())
        check_tools(found, instruments)
    except BadInput as error:
        fail(str(error))
    terms = default_terms(found, instruments)
    for entry, weights in found.weighing.weights.items():
        for name in weights:
            if (entry, name) not in terms:
                say(f"The weight of {entry}: {name!r} is unused, since nothing gives that finding.")
    say(f"Library {found.hash} is valid: {_size(found)}.")


@app.command()
def diff(old: _Folder, new: _Folder) -> None:
    """Show what changed between two libraries."""
    from editharness.library import read_library
    from editharness.library.difference import difference

    lines = difference(read_library(old), read_library(new))
    for line in lines or ["The libraries are the same."]:
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


@app.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="A folder with a registry.json.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A new folder.", metavar="LIBRARY")],
) -> None:
    """Convert a RewardHarness library."""
    from editharness.library import write_library
    from editharness.library.importing import import_library

    library = import_library(source)
    write_library(library, out)
    say(f"Wrote library {library.hash} to {out}: {_size(library)}.")


@app.command("try")
@with_models
def try_(
    entry: Annotated[Path, typer.Argument(help="A SKILL.md, or its folder.", show_default=False)],
    demos: DataArgument,
    column: ColumnOption = None,
    as_json: JsonOption = False,
    library: LibraryOption = None,
    *,
    models: ModelOptions,
) -> None:
    """Say whether a skill or tool helps a library on some demos. No file is changed."""
    from editharness.data import read_demos
    from editharness.evolution import Settings
    from editharness.evolution.trying import try_entry, with_entry_file

    whole, _ = with_entry_file(library, entry)
    shown = read_demos(open_data(demos, column))
    announce_scoring(models, whole, shown)
    with progress() as listener:
        report = try_entry(
            entry,
            shown,
            library,
            settings=Settings(mode=models.mode, reply_tokens=models.reply_tokens),
            judge=models.judge_model,
            orchestrator=models.orchestrator_model,
            cache=models.store,
            listener=listener,
        )
    if as_json:
        print(report.model_dump_json())
    else:
        _print_report(report)
    if report.errors:
        fail(f"{len(report.errors):,} unscored. The first: {report.errors[0]}")


def _print_report(report: "EntryReport") -> None:
    say(f"{report.entry}: {report.verdict}. {report.reason}\n", "bold")
    print_comparison(report.comparison, "without", "with")
    say("Each source is scored with weights that were fitted on the others.", "dim")
    if report.findings:
        print_findings(report.findings)
    for end, examples in (("highest", report.highest), ("lowest", report.lowest)):
        if examples:
            say(f"\nIt scores {end}:", "bold")
        for example in examples:
            say(f"  {example.candidate} ({example.people}): {example.instruction}")
            for name, value in example.findings.items():
                say(f"    {value:.2f}  {name}", "dim")


def print_library(library: "Library", *, brief: bool = False) -> None:
    """`brief` leaves out the base, and whatever has no weight."""
    weights = library.weighing.weights
    say(f"Library {library.hash}: {_size(library)}, {library.mode} mode", "bold")
    if library.weighing.fitted_with and not brief:
        say(f"Fitted with {library.weighing.fitted_with}", "dim")
    for rule, is_on in library.weighing.rules.items():
        say(f"The base's rule {rule!r} is switched {'on' if is_on else 'off'}.")
    for name in ("base", "verdict"):
        if name in weights and not brief:
            say(f"\n{name}", "bold")
            _print_weights(library, name, [])
    for entry in library.entries:
        _print_entry(library, entry, brief)


def _print_entry(library: "Library", entry: "Entry", brief: bool) -> None:
    if entry.kind == "skill":
        kind, findings = "skill", list(entry.criteria)
    else:
        kind, findings = f"{entry.instrument or entry.runs} tool", [output.name for output in entry.outputs]
    heading = f"{entry.name} ({'pinned ' * entry.pinned}{kind})"
    if brief:
        weights = library.weighing.weights.get(entry.name, {})
        say(heading, "bold")
        _print_weights(library, entry.name, [name for name in weights if weights[name].weight] or findings)
        return
    say(f"\n{heading}: {entry.description}", "bold")
    _print_weights(library, entry.name, findings)
    if entry.kind == "tool":
        for name, value in entry.parameters.items():
            say(f"  {name}: {'; '.join(map(str, value)) if isinstance(value, list) else value}", "dim")


def _print_weights(library: "Library", entry: str, findings: list[str]) -> None:
    stated = library.weighing.weights.get(entry, {})
    tool = library.get(entry)
    meanings = {o.name: f": {o.description}" for o in tool.outputs} if tool and tool.kind == "tool" else {}
    unstated = "default" if library.mode == "direct" else "-"
    for name in findings or stated:
        weight = f"{stated[name].weight:+.2f}" if name in stated else unstated
        say(f"  {weight:>7}  {name}{meanings.get(name, '')}")


def _size(library: "Library") -> str:
    counts = {"skill": len(library.skills), "tool": len(library.tools)}
    return " and ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
