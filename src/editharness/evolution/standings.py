"""The libraries of a run as one round changes them, with the record of each decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from editharness.events import Listener, Note
from editharness.evolution.gate import Gate, Verdict
from editharness.evolution.proposals import Bundle, Proposal, apply, shortenings
from editharness.evolution.records import Trial
from editharness.evolution.splits import Split
from editharness.library import Library

# An average of questions generalises better than the best of them, so a trifling gain keeps them all.
_LEAST_FOR_A_CUT = 0.005


class Standings:
    def __init__(
        self, gate: Gate, split: Split, incumbent: Library, best: Library, listener: Listener
    ) -> None:
        self._gate = gate
        self._split = split
        self._listener = listener
        self.incumbent = incumbent
        self.best = best
        self.trials: list[Trial] = []
        self.versions = [incumbent, best]

    def gate(self, bundles: Sequence[Bundle], earlier: Sequence[Trial]) -> None:
        """Accept the best bundle that passes. The others may still add to it, so they are gated again."""
        waiting = list(bundles)
        while waiting:
            # Rivals are tested at once, so each is allowed for as if it came in the middle of them.
            tried = (
                sum(trial.judged and trial.by == "orchestrator" for trial in [*earlier, *self.trials])
                + len(waiting) // 2
            )
            verdicts = [
                self._gate.decide(self.best, apply(b, self.incumbent), self._split, tried) for b in waiting
            ]
            winner = max(
                range(len(waiting)), key=lambda i: (verdicts[i].accepted, verdicts[i].merit, verdicts[i].gain)
            )
            if not verdicts[winner].accepted:
                for bundle, verdict in zip(waiting, verdicts, strict=True):
                    self.record(bundle, verdict)
                return
            self.record(waiting.pop(winner), verdicts[winner])

    def prune(self) -> None:
        """Remove, one at a time, each entry that the library does as well without."""
        for entry in self.incumbent.entries:
            verdict = self._gate.dispense(self.incumbent, self.incumbent.without(entry.name), self._split)
            if verdict.accepted:
                self.record((Proposal("delete", entry),), verdict, by="pruner")

    def shorten(self) -> None:
        """Take from each entry its worst question, if the library is better without it."""
        for entry in self.incumbent.entries:
            verdicts = [
                (shorter, self._gate.dispense(self.incumbent, apply((shorter,), self.incumbent), self._split))
                for shorter in shortenings(entry)
            ]
            if better := [pair for pair in verdicts if pair[1].accepted and pair[1].gain > _LEAST_FOR_A_CUT]:
                shorter, verdict = max(better, key=lambda pair: pair[1].gain)
                reason = f"without one of its questions, the loss falls by {verdict.gain:.1%}"
                self.record((shorter,), replace(verdict, reason=reason), by="pruner")

    def record(
        self, bundle: Bundle, verdict: Verdict, by: Literal["orchestrator", "pruner"] = "orchestrator"
    ) -> None:
        parent = self.incumbent
        if verdict.accepted:
            self.incumbent = self._gate.prepare(apply(bundle, parent))
            self.versions.append(self.incumbent)
            if parent == self.best if by == "pruner" else verdict.gain > 0:
                self.best = self.incumbent
        trial = Trial(
            by=by,
            changes=[proposal.record for proposal in bundle],
            accepted=verdict.accepted,
            judged=verdict.judged,
            reason=verdict.reason,
            accuracy=verdict.accuracy,
            parent=parent.hash,
            version=self.incumbent.hash if verdict.accepted else None,
        )
        self.trials.append(trial)
        self._listener(
            Note(f"  {trial.outcome:<9}{', '.join(map(str, trial.changes)) or 'a draft'}: {trial.reason}")
        )
