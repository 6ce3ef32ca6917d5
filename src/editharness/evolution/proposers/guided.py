"""Short prompts under tight schemas, for an orchestrator too small to reflect: a plan, then each entry."""

from dataclasses import dataclass

from editharness.errors import Failure
from editharness.evolution.analysis import Analysis
from editharness.evolution.proposers import drafts
from editharness.evolution.proposers.admission import Admission
from editharness.evolution.proposers.instruments import instrument_tool
from editharness.evolution.proposers.transcript import Transcript
from editharness.evolution.proposers.turns import orchestrators_turn
from editharness.evolution.settings import Settings
from editharness.instruments import instrument_names
from editharness.judging.models import Models
from editharness.library import Entry, Skill
from editharness.models import Reply, Request
from editharness.support.templates import render

_CASES_SHOWN = 4
_SKILLS_A_ROUND = 2
_REPLY_TOKENS = 1024


@dataclass(frozen=True)
class Guided:
    models: Models
    settings: Settings
    transcript: Transcript

    def propose(self, analysis: Analysis, admission: Admission) -> None:
        if self._rests(analysis):
            admission.proposed.is_resting = True
            return
        with orchestrators_turn(self.models):
            written = self._write(analysis, admission)
        for draft in written:
            if isinstance(draft, Failure):
                admission.drop(None, f"the orchestrator's draft failed: {draft}")
                continue
            if isinstance(draft, drafts.Draft):
                entry = draft.entry()
            else:
                entry = instrument_tool(self.models.instruments, "phrases", draft.model_dump())
            if fault := admission.write(entry, may_replace=False):
                admission.drop(entry, fault)

    def _rests(self, analysis: Analysis) -> bool:
        """It is shown no feedback, so after a fruitless round it would only write more of the same."""
        last = next((each for each in reversed(analysis.history) if each.diagnosis), None)
        if not last or len(analysis.history) - last.number > self.settings.resting_rounds:
            return False
        accepted = [trial for trial in last.trials if trial.accepted and trial.by == "orchestrator"]
        kept = [analysis.library.get(change.name) for trial in accepted for change in trial.changes]
        return not any(map(_is_written, filter(None, kept)))

    def _write(self, analysis: Analysis, admission: Admission) -> list[Reply | Failure]:
        def request(template: str, schema: type[Reply], **values: object) -> Request[Reply]:
            text = render(__package__, template, cases=analysis.wrong[:_CASES_SHOWN], **values)
            return Request((text,), schema, _REPLY_TOKENS, int(analysis.rng.integers(2**31)))

        requests = []
        if self.settings.judge_entries:
            [plan] = self.transcript.generate([request("plan", drafts.Aims)])
            if isinstance(plan, drafts.Aims):
                admission.proposed.diagnosis = plan.diagnosis
                aims = {"diagnosis": plan.diagnosis, "aim": plan.new_skill}
                requests += [
                    request("write_skill", drafts.SkillDraft, **aims) for _ in range(_SKILLS_A_ROUND)
                ]
                requests.append(request("write_close_look", drafts.CloseLookDraft, aim=plan.new_tool))
            else:
                admission.drop(None, f"the orchestrator's plan failed: {plan}")
        if self.settings.instruments and "phrases" in instrument_names():
            requests.append(request("write_phrases", drafts.PhrasesDraft))
        return self.transcript.generate(requests)


def _is_written(entry: Entry) -> bool:
    """By the orchestrator, unlike the tools that are proposed for unused instruments."""
    return isinstance(entry, Skill) or entry.instrument in (None, "phrases")
