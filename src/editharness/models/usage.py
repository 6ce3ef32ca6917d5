"""What the models have cost."""

import threading
from dataclasses import dataclass

from editharness.errors import BudgetSpent

_LOCK = threading.Lock()


@dataclass
class Usage:
    """One model's running totals. Answers from the cache are not counted."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    dollars: float = 0.0

    def add(self, other: "Usage") -> None:
        with _LOCK:
            for name, amount in vars(other).items():
                setattr(self, name, getattr(self, name) + amount)


@dataclass
class Budget:
    """A limit in US dollars, shared by the models of one command."""

    limit: float
    spent: float = 0.0

    def charge(self, dollars: float) -> None:
        with _LOCK:
            self.spent += dollars

    def check(self) -> None:
        if self.spent >= self.limit:
            raise BudgetSpent(
                f"stopped after spending ${self.spent:.4g} of --max-cost {self.limit:g}; "
                "run the same command again to go on from here"
            )
