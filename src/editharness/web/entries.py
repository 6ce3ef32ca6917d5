"""Each entry that a run has held: its weights, and the history of its text."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from editharness.evolution import Run
from editharness.judging.base import BASE
from editharness.judging.terms import BASE_TERMS
from editharness.library import Entry, Library, Output, markdown
from editharness.library.entry_file import entry_text

_EVENTS = {"add": "added", "rewrite": "rewritten", "delete": "deleted"}


@dataclass(frozen=True)
class Revision:
    round: int
    event: str
    reason: str
    before: str
    after: str

    @property
    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line with its fate: `kept`, `removed` or `added`."""
        old, new = self.before.splitlines(), self.after.splitlines()
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield from (("removed", line) for line in old[old_start:old_end])
            yield from (("kept" if tag == "equal" else "added", line) for line in new[new_start:new_end])


@dataclass(frozen=True)
class EntryHistory:
    name: str
    entry: Entry | None = None
    """As it is in the best library. None for one that is gone, and for what is built in."""
    weights: dict[str, float | None] = field(default_factory=dict)
    """By what each finding means. None where no weight was fitted."""
    faults: dict[str, float] = field(default_factory=dict)
    """The base's penalties, which are not on the scale of the other weights."""
    revisions: list[Revision] = field(default_factory=list)


def histories(run: Run) -> list[EntryHistory]:
    """The best library's entries, then what is built in, then the entries that are gone."""
    library = run.library
    names = [entry.name for entry in library.entries] + list(library.weighing.weights)
    found = {name: _history(library, name) for name in names}

    def add(name: str, round: int, event: str, reason: str, text: str) -> None:
        revisions = found.setdefault(name, EntryHistory(name)).revisions
        revisions.append(Revision(round, event, reason, revisions[-1].after if revisions else "", text))

    for entry in run.version(run.setup.start).entries:
        add(entry.name, 0, "in the starting library", "", entry_text(entry))
    for round in run.rounds:
        for trial in round.trials:
            for change in trial.changes if trial.accepted else ():
                event = "pruned" if trial.by == "pruner" else _EVENTS[change.action]
                add(change.name, round.number, event, trial.reason, change.text)
    return list(found.values())


def _history(library: Library, name: str) -> EntryHistory:
    fitted = {finding: each.weight for finding, each in library.weighing.weights.get(name, {}).items()}
    rules = [each for each in fitted if name == BASE and _is_rule(each)]
    penalties = {rule: fitted.pop(rule) for rule in rules}
    faults = {rule: weight for rule, weight in penalties.items() if weight < 0}
    entry = library.get(name)
    meanings = _meanings(entry) if entry else {}
    weights = {meanings.get(finding, finding): fitted.get(finding) for finding in fitted or meanings}
    return EntryHistory(name, entry, weights, faults)


def _is_rule(finding: str) -> bool:
    return finding in BASE_TERMS and BASE_TERMS[finding].form == "severity"


def _meanings(entry: Entry) -> dict[str, str]:
    """By each finding's name. Only a query must list its outputs; an instrument's may be prose."""
    if entry.kind == "skill":
        return {criterion: criterion for criterion in entry.criteria}
    meanings = {}
    for item in markdown.list_items(markdown.split_section(entry.body, "Outputs")[0]):
        with suppress(ValueError):
            output = Output.parse(item)
            meanings[output.name] = f"{output.name}: {output.description}"
    return meanings
