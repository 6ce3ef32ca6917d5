"""What the server reports to Prometheus."""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from editharness.judging import Harness, Judgement


class Metrics:
    def __init__(self, harness: Harness) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("editharness", "What is served.", registry=registry).info(
            {"library": harness.library.hash, "judge": harness.judge.profile.name}
        )
        self.requests = Counter(
            "editharness_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "editharness_request_seconds",
            "From a request's first byte to its answer.",
            ["path"],
            buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 60, 120, 300),
            registry=registry,
        )
        self.queued = Gauge(
            "editharness_queued_candidates", "Candidates waiting or being scored.", registry=registry
        )
        self.pixels = Gauge("editharness_pixels", "Pixels of the tasks being scored.", registry=registry)
        self._candidates = Counter(
            "editharness_candidates", "Candidates judged.", ["outcome"], registry=registry
        )
        self._batches = Histogram(
            "editharness_batch_candidates",
            "Candidates scored in one go.",
            buckets=(1, 2, 4, 8, 16, 32, 64),
            registry=registry,
        )
        # The trainers' protocols carry only the number, so a collapsing reward shows here first.
        self._scores = Histogram(
            "editharness_score", "Scores given.", buckets=(1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5), registry=registry
        )

    def record(self, batch: Sequence[Judgement]) -> None:
        scores = [score for judgement in batch for score in judgement.scores]
        given = [score for score in scores if score is not None]
        self._batches.observe(len(scores))
        self._candidates.labels("scored").inc(len(given))
        self._candidates.labels("unscored").inc(len(scores) - len(given))
        for score in given:
            self._scores.observe(score)
