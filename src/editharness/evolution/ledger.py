"""The libraries of a run as one round changes them, with the record of each decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from editharness.events import Note
from editharness.evolution.acceptance import Acceptance, Decision, unusable
from editharness.evolution.assessment import Assessment
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.proposals import Bundle, Proposal, apply
from editharness.evolution.records import Trial
from editharness.evolution.splits import Split
from editharness.judging.criteria import closed_outputs
from editharness.library import Entry, Library, Skill

_DEMOS_RETRIED = 3


@dataclass
class Ledger:
    evaluator: Evaluator
    acceptance: Acceptance
    split: Split
    incumbent: Assessment
    best: Assessment
    """The incumbent, unless the acceptance rule tolerates a fall."""
    trials: list[Trial] = field(default_factory=list)
    versions: list[Library] = field(default_factory=list)

    def gate(self, rivals: Sequence[Bundle]) -> None:
        """Decide on the library with the best of some bundles. The first holds the proposals of them all."""
        if not rivals:
            return None
        challengers = [apply(bundle, self.incumbent.library) for bundle in rivals]
        afresh, assessed = self.evaluator.compare(self.incumbent, challengers, self.split.validation)
        # What the pass failed on must count against the challengers, not be lost to both sides.
        is_sound = not unusable(self.incumbent, afresh, afresh.labels.demo)
        best = afresh if self.best is self.incumbent and is_sound else self.best
        decisions = [self.acceptance.decide(best, challenger, self.split) for challenger in assessed]
        winner = max(range(len(rivals)), key=lambda index: (decisions[index].accepted, decisions[index].gain))
        if decisions[winner].accepted:
            if left_out := tuple(proposal for proposal in rivals[0] if proposal not in rivals[winner]):
                self.record(left_out, Decision(False, "the library did better without these"), assessed[0])
            return self.record(rivals[winner], decisions[winner], assessed[winner])

        # One entry that the judge fails on, or that favours doing nothing, must not sink the others.
        if not is_sound and (failing := self._drop_failing(rivals[0], afresh)):
            rest = (tuple(proposal for proposal in bundle if proposal not in failing) for bundle in rivals)
            return self.gate(list(dict.fromkeys(filter(None, rest))))
        singles = [(proposal,) for proposal in rivals[0] if (proposal,) not in rivals]
        if singles and any(decision.is_fooled for decision in decisions):
            return self.gate(list(dict.fromkeys([rivals[0], *((proposal,) for proposal in rivals[0])])))
        return self.record(rivals[0], decisions[0], assessed[0])

    def prune(self) -> None:
        """Remove what has no weight, then each entry that does not earn its cost, the lightest first."""
        start, before = self.evaluator.start, self.incumbent.library
        shortened = (self._without_weightless(entry) for entry in self.incumbent.library.entries)
        if bundle := tuple(p for p in shortened if p and not p.entry.pinned and not start.get(p.entry.name)):
            self.record(
                bundle, Decision(True, "the fit gave them no weight"), self._assess(bundle), by="pruner"
            )
        for entry in sorted(
            self.incumbent.library.entries, key=lambda each: sum(self._weights(each).values())
        ):
            if not self.incumbent.library.is_pinned(entry.name):
                smaller = self._assess(bundle := (Proposal("delete", entry),))
                decision = self.acceptance.can_drop(
                    self.incumbent, smaller, self.split, self.evaluator.was_given(entry.name)
                )
                if decision.accepted:
                    self.record(bundle, decision, smaller, by="pruner")
        if gone := [entry.name for entry in before.entries if not self.incumbent.library.get(entry.name)]:
            self.evaluator.scorer.listener(Note(f"  pruned   {', '.join(gone)}"))

    def record(
        self,
        bundle: Bundle,
        decision: Decision,
        assessed: Assessment | None = None,
        by: Literal["orchestrator", "pruner"] = "orchestrator",
    ) -> None:
        parent = self.incumbent
        if decision.accepted and assessed:
            self.incumbent = assessed
            self.versions.append(assessed.library)
            # The paper's rule tolerates a fall, and pruning must not make a fallen library the best.
            is_best = parent is self.best if by == "pruner" else decision.gain > 0 or self.evaluator.fits
            if is_best:
                self.best = assessed
        judged = assessed if decision.judged else None
        written = {
            proposal.entry.name for proposal in bundle if proposal.action != "delete" and by != "pruner"
        }
        trial = Trial(
            by=by,
            changes=[proposal.record for proposal in bundle],
            accepted=decision.accepted,
            judged=decision.judged,
            reason=decision.reason,
            accuracy=self.acceptance.accuracy(judged, self.split) if judged else None,
            findings=judged.worths(self.split.training, written) if judged else [],
            parent=parent.library.hash,
            version=self.incumbent.library.hash if decision.accepted else None,
        )
        self.trials.append(trial)
        if by == "orchestrator":
            self.evaluator.scorer.listener(Note(f"  {trial}"))

    def _drop_failing(self, bundle: Bundle, failed: Assessment) -> list[Proposal]:
        """Try each proposal alone on a few of the demos that the pass lost, and reject those that fail."""
        lost = sorted(set(failed.labels.demo[self.incumbent.rows & ~failed.rows].tolist()))[:_DEMOS_RETRIED]
        failing = []
        for proposal in bundle if len(bundle) > 1 else ():
            if failure := self.evaluator.first_failure(apply((proposal,), self.incumbent.library), lost):
                self.record((proposal,), Decision(False, f"it could not be judged: {failure}", judged=False))
                failing.append(proposal)
        return failing

    def _assess(self, bundle: Bundle) -> Assessment:
        old = self.incumbent
        return self.evaluator.assess(
            apply(bundle, old.library), old.asked, old.aliases, self.split.validation
        )

    def _weights(self, entry: Entry) -> dict[str, float]:
        stated = self.incumbent.library.weighing.weights.get(entry.name, {})
        return {name: abs(each.weight) for name, each in stated.items()}

    def _without_weightless(self, entry: Entry) -> Proposal | None:
        """The entry without its questions that have no weight, or its deletion when nothing has any."""
        weights = self._weights(entry)
        if weights and not any(weights.values()):
            return Proposal("delete", entry)
        if isinstance(entry, Skill):
            items = {criterion: criterion for criterion in entry.criteria}
        else:
            items = {output.name: str(output) for output in entry.outputs if closed_outputs(entry)}
        idle = {f"- {item}" for name, item in items.items() if weights.get(name) == 0}
        body = "\n".join(line for line in entry.body.splitlines() if line not in idle)
        return (
            Proposal("rewrite", type(entry)(**entry.model_dump() | {"body": body}))
            if body != entry.body
            else None
        )
