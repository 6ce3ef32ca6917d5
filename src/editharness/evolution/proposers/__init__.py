"""From an analysis to proposals: by the orchestrator, reflective or guided, and by the instruments."""

from pathlib import Path

from editharness.events import Progress
from editharness.evolution.analysis import Analysis
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.proposers.admission import Admission, Proposed, Proposer
from editharness.evolution.proposers.guided import Guided
from editharness.evolution.proposers.instruments import UnusedInstruments
from editharness.evolution.proposers.outside import UnusedOutsideScores
from editharness.evolution.proposers.reflective import Reflective
from editharness.evolution.proposers.transcript import Transcript
from editharness.evolution.proposers.turns import orchestrators_turn
from editharness.judging.reading import is_capable


def propose(analysis: Analysis, evaluator: Evaluator, transcript: Path) -> Proposed:
    settings, models = evaluator.settings, evaluator.scorer.models
    admission = Admission(analysis, evaluator)
    if settings.gate == "noise" and not analysis.wrong:
        return admission.proposed
    is_direct = analysis.library.mode == "direct"
    is_guided = settings.proposer == "guided"
    if settings.proposer is None and is_direct:
        with orchestrators_turn(models):
            is_guided = not is_capable(models, models.orchestrator)
    writer = Guided if is_guided else Reflective
    proposers: list[Proposer] = [writer(models, settings, Transcript(models.orchestrator, transcript))]
    if settings.instruments and is_direct:
        proposers.append(UnusedInstruments(models.instruments))
    if settings.gate == "noise" and is_direct:
        proposers.append(UnusedOutsideScores(evaluator.scorer.demos))
    evaluator.scorer.listener(Progress("Proposing", 0, None))
    for proposer in proposers:
        proposer.propose(analysis, admission)
    evaluator.scorer.listener(Progress("Proposing", 1, 1))
    return admission.proposed
