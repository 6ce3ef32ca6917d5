"""What a run writes down. The progress display, the log and the report all read these."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from editharness.evaluation import Comparison, Evaluation
from editharness.evaluation.audit import Audit
from editharness.evolution.settings import Settings
from editharness.judging import Finding
from editharness.models import Usage


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Setup(_Record):
    """What a run was started with. It resumes only with the same, except for more rounds."""

    format: Literal[2] = 2
    settings: Settings
    demos: str
    """A hash of their content."""
    demo_count: int
    source_count: int
    judge: str
    orchestrator: str
    start: str
    """The hash of the library that it started from."""


class EntryChange(_Record):
    action: Literal["add", "rewrite", "delete"]
    kind: Literal["skill", "tool"]
    name: str
    description: str = ""
    text: str = ""
    """The new `SKILL.md`."""

    def __str__(self) -> str:
        return f"{self.action} {self.kind} {self.name}"


class Worth(_Record):
    """What one finding was worth when it was tried."""

    entry: str
    name: str
    weight: float
    agreement: float | None
    """With people, by itself, on the training demos: from -1 to 1. None when it never varied."""


class Asked(_Record):
    """Where a library's findings came from: one pass that asked for those of a larger library."""

    library: str
    """The larger library's hash. It is kept under `versions/`."""
    aliases: dict[str, str] = {}
    """The entries that had another name in it, since a rewrite of them had theirs."""


class Trial(_Record):
    """Proposals that were gated as one, or a removal by the pruner, and how they fared."""

    by: Literal["orchestrator", "pruner"] = "orchestrator"
    changes: list[EntryChange]
    accepted: bool = False
    judged: bool = True
    """False when it failed or was dropped before any demo could speak for or against it."""
    reason: str
    accuracy: float | None = None
    """The selection score of the library with these changes. None when it never reached the gate."""
    findings: list[Worth] = []
    """Those of the entries that it added or rewrote."""
    parent: str
    version: str | None = None
    """When accepted, the hash of the library that it made, which is kept under `versions/`."""

    @property
    def outcome(self) -> str:
        return "pruned" if self.by == "pruner" else "accepted" if self.accepted else "rejected"

    def __str__(self) -> str:
        many = len(self.changes) > 3
        changes = f"{len(self.changes)} changes" if many else ", ".join(map(str, self.changes)) or "a draft"
        return f"{self.outcome:<9}{changes}: {self.reason}"


class Round(_Record):
    """Round 0 only scores, and fits the weights of, the library that the run starts from."""

    number: int
    diagnosis: str = ""
    trials: list[Trial] = []
    incumbent: str
    best: str
    """The incumbent, unless the gate tolerates a fall."""
    asked: Asked | None = None
    """For the incumbent, so that no later round, and no resumed run, pays for its findings again."""
    accuracy: float | None
    """The selection score of the best library."""
    skills: int
    tools: int
    seconds: float
    usage: dict[str, Usage]
    """What this round cost, for `judge` and `orchestrator`."""


class Disagreement(_Record):
    """A demo that the final library gets most wrong. Its images are small copies inside the run folder."""

    id: str
    instruction: str
    sources: list[str]
    candidates: list[str]
    wanted: list[float]
    scores: list[float | None]
    findings: list[list[Finding]] = []


class Result(_Record):
    library: str
    learned: bool
    """False when nothing was accepted and the fitted weights do no better than chance."""
    selection: Evaluation
    """On demos that the gate saw, so it is no evidence of a gain."""
    test: Comparison | None = None
    """The starting library against the final one, on demos that nothing in the run saw."""
    against_empty: Comparison | None = None
    """The same for the empty library, when the run did not start from it."""
    test_error: str | None = None
    """The first cause, when a test task was left unscored."""
    audit: Audit | None = None
    disagreements: list[Disagreement] = []
    disagreement_count: int | None = None
    """Of how many those are the worst."""
    selection_error: str | None = None
    """The first cause, when a demo was left unscored."""
    seconds: float
    usage: dict[str, Usage]
    """What the test and the audit cost."""
