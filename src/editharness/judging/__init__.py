"""The one scoring path: route, gather findings, weigh."""

from editharness.judging.judgement import Finding, Judgement, Step, rank

__all__ = ["Finding", "Judgement", "Step", "rank"]
