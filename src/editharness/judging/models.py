"""What findings are gathered with, and what comes of it for one candidate."""

from dataclasses import dataclass, field

from editharness.instruments import Instruments
from editharness.judging.intent import Intent
from editharness.judging.judgement import Finding, Step
from editharness.models import Client

REPLY_TOKENS = 4096


@dataclass(frozen=True)
class Models:
    """The models and instruments of a harness."""

    judge: Client
    orchestrator: Client
    instruments: Instruments
    reply_tokens: int = REPLY_TOKENS
    """The most that one reply of the judge may take."""


@dataclass(frozen=True)
class Observed:
    """One candidate's findings, not yet weighed."""

    findings: list[Finding]
    steps: list[Step] = field(default_factory=list)
    order_disagreement: float | None = None
    intent: Intent | None = None
