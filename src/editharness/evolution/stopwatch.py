"""What a stretch of a run cost."""

import time
from typing import Any

from editharness.judging.models import Models
from editharness.models import Usage


class Stopwatch:
    """Counts from when it is made."""

    def __init__(self, models: Models) -> None:
        self._models = {"judge": models.judge.model, "orchestrator": models.orchestrator.model}
        self._before = {role: dict(vars(model.usage)) for role, model in self._models.items()}
        self._start = time.perf_counter()

    def read(self) -> dict[str, Any]:
        """The `seconds` and `usage` of a record."""
        usage = {
            role: Usage(
                **{name: amount - self._before[role][name] for name, amount in vars(model.usage).items()}
            )
            for role, model in self._models.items()
        }
        return {"seconds": time.perf_counter() - self._start, "usage": usage}
