"""How well a harness agrees with people: metrics, benchmarks and the audit."""

from editharness.evaluation.intervals import Estimate
from editharness.evaluation.metrics import Comparison, Evaluation, compare, evaluate

__all__ = ["Comparison", "Estimate", "Evaluation", "compare", "evaluate"]
