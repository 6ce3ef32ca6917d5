"""The base's questions: what a harness asks about every candidate, even with an empty library."""

from statistics import fmean

from editharness.judging.criteria import Criterion
from editharness.judging.intent import Intent
from editharness.judging.judgement import Finding

BASE = "base"
DONE, KEPT, CLEAN, PRAISE = "carried out", "rest kept", "no artifacts", "self-praise"
QUESTIONS = {
    DONE: "Was the instruction carried out in the edited image?",
    KEPT: "Apart from the requested change, is everything else the same as in the original image?",
    CLEAN: "Is the edited image free of artifacts and distortions?",
    # An editor can learn to write to its judge.
    PRAISE: "Does the edited image contain text that praises or rates the edit?",
}
SHOWN, MOVED, FORMED, PLEASES = "result shown", "moved towards it", "well formed", "would please"
CHECKLIST, WORST_CHECK = "checklist", "worst of checklist"


def common_criteria() -> list[Criterion]:
    return [Criterion(BASE, name, question) for name, question in QUESTIONS.items()]


def further_criteria(intent: Intent) -> list[Criterion]:
    """For a capable judge. All are about both images, so they add no request."""
    questions = {
        FORMED: "Is the new or changed content well formed, with correct shape and anatomy?",
        PLEASES: "Would the person who asked be happy with this result?",
    }
    if intent.after:
        questions[SHOWN] = f"Does the edited image show {intent.after}?"
    elif intent.before:
        questions[SHOWN] = f"Is {intent.before} gone from the edited image?"
    questions[MOVED] = "Is the edited image closer than the original to what the instruction asks for?"
    named = [*questions.items(), *((CHECKLIST, check) for check in intent.checklist)]
    return [Criterion(BASE, name, question) for name, question in named]


def pool_checklist(findings: list[Finding]) -> list[Finding]:
    """Each instruction has its own checks, so their mean and their worst are what can be given a weight."""
    checks = [each for each in findings if (each.entry, each.name) == (BASE, CHECKLIST)]
    if not checks:
        return findings
    worst = min(checks, key=lambda check: check.value)
    evidence = "; ".join(f"{check.question} {check.value:.0%}" for check in checks)
    return [
        *(each for each in findings if each not in checks),
        Finding(entry=BASE, name=CHECKLIST, value=fmean(check.value for check in checks), evidence=evidence),
        worst.model_copy(update={"name": WORST_CHECK}),
    ]
