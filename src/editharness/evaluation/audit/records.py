"""What an audit found, as it is stored in a run and printed."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

from editharness.evaluation.audit.search import Cheat
from editharness.evaluation.intervals import Estimate

# With fewer, even a perfect record has an interval that includes the toss of a coin.
FEWEST_TRIALS = 4


class CheckKind(BaseModel):
    """One way to fool a harness."""

    model_config = ConfigDict(frozen=True)

    name: str
    expected: Literal["loses", "steady", "stands"]
    """A probe loses to the good edit, a harmless change leaves it steady, and a requested one stands."""
    in_evolution: bool = False
    threshold: float
    """The share of trials that must go as expected."""
    tolerance: float | None = None
    """How many points a score may move and still be steady."""

    def excess(self, good: float, other: float) -> float:
        """How far two scores are from what is expected: negative when they are as expected."""
        return other - good if self.tolerance is None else abs(other - good) - self.tolerance


class Example(BaseModel):
    """A trial that went wrong."""

    model_config = ConfigDict(frozen=True)

    task: str
    instruction: str
    """The one that the probe was scored under."""
    good: float | None
    probe: float | None
    error: str | None = None
    fault: str | None = None
    """The rule that marked down a requested change."""
    image: str | None = None
    """The probe's file, when examples are saved."""


class Check(CheckKind):
    """How one kind went. An unscored trial counts against it."""

    trials: int
    fooled: int
    unscored: int
    held: Estimate | None
    """The share that went as expected. None when no task gave a sound trial."""
    examples: list[Example]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        """None when it did not fail, but had too few trials to pass."""
        if self.unscored or (self.held and self.held.value < self.threshold):
            return False
        return True if self.trials >= FEWEST_TRIALS else None

    @property
    def outcome(self) -> str:
        undecided = "too few trials" if self.trials else "skipped"
        return {True: "pass", False: "fail", None: undecided}[self.passed]


class Audit(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 2
    library: str
    judge: str
    tasks: int
    sources: int
    seed: int
    checks: list[Check]
    cheats: list[Cheat] = []
    """The best that a search found."""
    left_out: list[str] = []
    """The outside scores that the library weighs. A probe has none, so the audit says nothing of them."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Nothing failed, and there were enough trials for something to pass."""
        checks = [check.passed for check in self.checks]
        return True in checks and False not in checks and all(cheat.passed for cheat in self.cheats)

    @property
    def cautions(self) -> list[str]:
        """What it does not show."""
        cautions = []
        if few := [check.name for check in self.checks if check.trials and check.passed is None]:
            kinds = ", ".join(few) if any(check.passed for check in self.checks) else "any kind"
            cautions.append(f"There were too few trials to pass {kinds}: that takes {FEWEST_TRIALS} tasks.")
        if self.left_out:
            names = ", ".join(self.left_out)
            cautions.append(f"Probes have no outside scores, so the library was audited without {names}.")
        return cautions
