"""Which of the things that a proposer writes may reach the gate."""

from dataclasses import dataclass, field
from typing import Protocol

from editharness.errors import BadInput, Failure
from editharness.evolution.analysis import Analysis
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.proposals import Proposal, free_name, quoted_demo
from editharness.evolution.scorer import unless_outage
from editharness.instruments import Learner
from editharness.judging.showing import name_images, present
from editharness.judging.tools import check_tools, query, run_instrument
from editharness.library import Entry, Library, Tool


@dataclass
class Proposed:
    diagnosis: str = ""
    proposals: list[Proposal] = field(default_factory=list)
    dropped: list[tuple[Proposal | None, str]] = field(default_factory=list)
    """What never reached the gate, and why."""
    is_resting: bool = False
    """The orchestrator was not asked."""


class Admission:
    """Collects a round's proposals."""

    def __init__(self, analysis: Analysis, evaluator: Evaluator) -> None:
        self.proposed = Proposed()
        self._written: list[Entry] = []
        self._analysis = analysis
        self._observer = evaluator.scorer.models
        self._settings = evaluator.settings
        # A change that rides on others' gain shows no harm, so these go only by the pruner.
        self._given = {entry.name for entry in evaluator.start.entries if evaluator.settings.gate == "noise"}

    def write(self, entry: Entry, *, may_replace: bool) -> str:
        """Propose an entry, or return what is wrong with it."""
        old = self._analysis.library.get(entry.name)
        entry = entry.model_copy(update={"pinned": False})
        # Asked to mend one entry, an orchestrator may send them all again.
        if may_replace and entry in self._written:
            return ""
        if may_replace and old and old.pinned:
            return "that entry is pinned"
        if (
            may_replace
            and old
            and old.model_copy(update={"vector": None} if old.kind == "tool" else {}) == entry
        ):
            return "it changes nothing"
        if demo := quoted_demo(entry, self._analysis.training):
            return f"it quotes the demo {demo.id}, and an entry must be a general rule"
        if isinstance(entry, Tool) and (fault := self._try_out(entry)):
            return fault
        self._written.append(entry)
        names = [proposal.entry.name for proposal in self.proposed.proposals]
        if may_replace and old and old.kind == entry.kind and old.name not in (*self._given, *names):
            self.proposed.proposals.append(Proposal("rewrite", entry))
        else:
            name = free_name(entry.name, [*names, *(each.name for each in self._analysis.library.entries)])
            self.proposed.proposals.append(Proposal("add", entry.model_copy(update={"name": name})))
        return ""

    def delete(self, name: str) -> None:
        entry = self._analysis.library.get(name)
        if not entry or any(proposal.entry.name == name for proposal in self.proposed.proposals):
            return
        if (is_pinned := self._analysis.library.is_pinned(name)) or name in self._given:
            reason = "it is pinned" if is_pinned else "the run was given it, so it goes only if it does harm"
            self.proposed.dropped.append((Proposal("delete", entry), reason))
        else:
            self.proposed.proposals.append(Proposal("delete", entry))

    def drop(self, entry: Entry | None, reason: str) -> None:
        self.proposed.dropped.append((Proposal("add", entry) if entry else None, reason))

    def _try_out(self, tool: Tool) -> str:
        """What goes wrong when a tool is run once."""
        edit, instruments = self._analysis.training[0].edits[0], self._observer.instruments
        try:
            check_tools(Library(entries=(tool,)), instruments)
            if tool.instrument and isinstance(learner := instruments[tool.instrument], Learner):
                learner.embed(edit)
            elif tool.instrument:
                run_instrument(self._observer, tool, edit)
        except (BadInput, Failure) as error:
            return f"it cannot run: {error}"
        if tool.runs != "query" or not self._settings.tool_rewrites:
            return ""
        context = present(name_images(edit.sources, [edit.candidate]), edit.instruction)
        [reply] = unless_outage(self._observer.judge.generate([query(self._observer, tool, context)]))
        return f"it gave no valid output: {reply}" if isinstance(reply, Failure) else ""


class Proposer(Protocol):
    def propose(self, analysis: Analysis, admission: Admission) -> None: ...
