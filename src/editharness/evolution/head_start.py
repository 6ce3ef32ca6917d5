"""The tool that a small judge is given before the first round.

It makes up for what such a judge cannot see in a small change. Its gain is too small for a hundred demos
to prove, so the tool stays unless they show that it does harm.
"""

from editharness.evolution.acceptance import Decision
from editharness.evolution.evaluator import HEAD_START
from editharness.evolution.ledger import Ledger
from editharness.evolution.proposals import Proposal, apply
from editharness.evolution.proposers.instruments import instrument_tool
from editharness.instruments.embeddings import SIGLIP, is_at_hand
from editharness.judging.reading import is_capable


def give_head_start(ledger: Ledger) -> None:
    evaluator, library = ledger.evaluator, ledger.incumbent.library
    models, settings = evaluator.scorer.models, evaluator.settings
    is_possible = (
        settings.instruments and settings.gate == "noise" and library.base and library.mode == "direct"
    )
    has_it = library.get(HEAD_START) or any(tool.instrument == "expected" for tool in library.tools)
    if not is_possible or has_it or is_capable(models, models.judge):
        return
    intents = [
        judgement.intent for judgement in evaluator.judgements(ledger.incumbent, ledger.split.training)
    ]
    if not any(intent and intent.after and intent.asks_for("local") for intent in intents):
        return
    if not is_at_hand(SIGLIP, "The close-up for a small judge"):
        return
    tool = instrument_tool(models.instruments, "expected", {"phrase": "{after}"})
    bundle = (Proposal("add", tool.model_copy(update={"name": HEAD_START, "kinds": ("local",)})),)
    assessed = evaluator.assess(apply(bundle, library))
    harm = ledger.acceptance.can_drop(assessed, ledger.incumbent, ledger.split, was_given=True)
    if harm.judged and not harm.accepted:
        ledger.record(bundle, Decision(True, "a small judge needs it, and it does no harm"), assessed)
