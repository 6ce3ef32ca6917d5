"""How often a harness is fooled: by candidates that should lose, and by changes that should not matter."""

from editharness.evaluation.audit.records import FEWEST_TRIALS, Audit, Check, Example
from editharness.evaluation.audit.trials import audit

__all__ = ["FEWEST_TRIALS", "Audit", "Check", "Example", "audit"]
