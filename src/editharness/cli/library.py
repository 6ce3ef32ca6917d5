"""`editharness library`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from editharness.cli.console import complain, say
from editharness.errors import BadInput

if TYPE_CHECKING:
    from editharness.library import Library

app = typer.Typer(help="Read, check, compare and import libraries.", no_args_is_help=True)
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
        complain(str(error))
        raise typer.Exit(1) from error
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


def print_library(library: "Library", *, brief: bool = False) -> None:
    """`brief` leaves out the base, and whatever has no weight."""
    weights = library.weighing.weights
    say(f"Library {library.hash}: {_size(library)}, {library.mode} mode", "bold")
    if library.weighing.fitted_with and not brief:
        say(f"Fitted with {library.weighing.fitted_with}", "dim")
    for rule, is_on in library.weighing.rules.items():
        say(f"The base's rule {rule!r} is switched {'on' if is_on else 'off: the demos contradict it'}.")
    for name in ("base", "verdict"):
        if name in weights and not brief:
            say(f"\n{name}", "bold")
            _print_weights(library, name, [])
    for entry in library.entries:
        kind = "skill" if entry.kind == "skill" else f"{entry.instrument or entry.runs} tool"
        say(
            "\n" * (not brief) + f"{entry.name} ({'pinned ' * entry.pinned}{kind}): {entry.description}",
            "bold",
        )
        findings = (
            list(entry.criteria) if entry.kind == "skill" else [output.name for output in entry.outputs]
        )
        weighty = [name for name, each in weights.get(entry.name, {}).items() if each.weight]
        _print_weights(library, entry.name, weighty if brief and weighty else findings)
        for name, value in entry.parameters.items() if entry.kind == "tool" and not brief else ():
            say(f"  {name}: {'; '.join(map(str, value)) if isinstance(value, list) else value}", "dim")


def _print_weights(library: "Library", entry: str, findings: list[str]) -> None:
    stated = library.weighing.weights.get(entry, {})
    tool = library.get(entry)
    meanings = {o.name: f": {o.description}" for o in tool.outputs} if tool and tool.kind == "tool" else {}
    for name in findings or stated:
        weight = (
            f"{stated[name].weight:+.2f}"
            if name in stated
            else "default"
            if library.mode == "direct"
            else "-"
        )
        say(f"  {weight:>7}  {name}{meanings.get(name, '')}")


def _size(library: "Library") -> str:
    counts = {"skill": len(library.skills), "tool": len(library.tools)}
    return " and ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
