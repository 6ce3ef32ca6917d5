"""Whether one hand-written entry helps, measured as evolution measures its own proposals."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import BaseModel

from editharness.data import Demo
from editharness.evaluation import Comparison, compare
from editharness.evaluation.findings import FindingWorth, finding_worths
from editharness.events import Listener, ignore
from editharness.evolution.acceptance import Decision, acceptance_for
from editharness.evolution.checks import check_scored, usable_demos
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.scorer import DemoScorer
from editharness.evolution.settings import Settings
from editharness.evolution.splits import Split
from editharness.evolution.starting import starting_library
from editharness.judging import Judgement
from editharness.judging.harness import open_models
from editharness.judging.score_model import ScoreModel
from editharness.library import Library, Weighing, read_library
from editharness.library.entry_file import parse_entry, split_front_matter
from editharness.library.folder import read_text
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, CacheLike, Model
from editharness.support.files import reading

LibraryLike: TypeAlias = Library | str | os.PathLike[str] | None
Verdict: TypeAlias = Literal["helps", "may help", "no gain shown", "hurts", "never applied", "not judged"]

_EXAMPLES = 3


class TriedDemo(BaseModel):
    id: str
    instruction: str
    candidate: str
    people: str
    """Their rating, or the place that they gave it in its task."""
    findings: dict[str, float]
    """The values of the entry's own findings."""


class EntryReport(BaseModel):
    entry: str
    verdict: Verdict
    reason: str
    comparison: Comparison
    """Without the entry, then with it. Each source is scored by weights that never saw it."""
    findings: list[FindingWorth]
    highest: list[TriedDemo]
    lowest: list[TriedDemo]
    errors: list[str]
    """Of the demos that were not wholly scored."""


def try_entry(
    entry: str | os.PathLike[str],
    demos: Sequence[Demo],
    library: LibraryLike = None,
    *,
    settings: Settings | None = None,
    judge: Model | str = EMBEDDED_JUDGE,
    orchestrator: Model | str = EMBEDDED_ORCHESTRATOR,
    cache: CacheLike = True,
    listener: Listener = ignore,
) -> EntryReport:
    """Fit `library` without and with `entry`, which is a SKILL.md or its folder, and compare the two."""
    whole, name = with_entry_file(library, Path(entry))
    settings = settings or Settings()
    demos = usable_demos(demos, settings, listener)
    scorer = DemoScorer(demos, open_models(judge, orchestrator, cache, settings.reply_tokens), listener)
    whole = starting_library(whole, settings, scorer)
    evaluator, everything = Evaluator(scorer, settings, whole), list(range(len(demos)))

    after = evaluator.assess(whole)
    check_scored(judged := evaluator.judgements(after, everything))
    # One pass serves both sides, unless it had failures, which the entry may have caused.
    has_failures = any(judgement.error for judgement in judged)
    before = evaluator.assess(whole.without(name), asked=None if has_failures else whole)
    judged_before = evaluator.judgements(before, everything)
    comparison = compare(demos, judged_before, judged)
    # No orchestrator has seen any of the demos.
    decision = acceptance_for(settings).decide(before, after, Split([], everything))

    findings = [worth for worth in finding_worths(demos, judged) if worth.entry == name]
    if whole.mode == "direct" and not findings:
        verdict: Verdict = "never applied"
        reason = "It gave no finding on any demo. Set `applies: always`, and check its `kinds`."
    else:
        verdict, reason = _verdict(decision, comparison)
    unfitted = ScoreModel.of(whole.replace(weighing=Weighing()), scorer.models.instruments)
    examples = _best_first(name, demos, judged, unfitted)
    count = min(_EXAMPLES, len(examples) // 2)
    return EntryReport(
        entry=name,
        verdict=verdict,
        reason=reason,
        comparison=comparison,
        findings=findings,
        highest=examples[:count],
        lowest=examples[::-1][:count],
        errors=[cause for a, b in zip(judged, judged_before, strict=True) if (cause := a.error or b.error)],
    )


def with_entry_file(library: LibraryLike, path: Path) -> tuple[Library, str]:
    """The library with the entry in place of any of its name, and that name. A slip in it is refused."""
    if not isinstance(library, Library):
        library = Library() if library is None else read_library(library)
    path = path / "SKILL.md" if path.is_dir() else path
    with reading(path):
        text = read_text(path)
        entry, slips = parse_entry(text, _kind(path, text))
        if slips:
            raise ValueError("; ".join(slips))
        return library.with_entry(entry), entry.name


def _kind(path: Path, text: str) -> str:
    """Outside a library's `tools` folder, only its metadata can say that it is a tool."""
    header, _ = split_front_matter(text)
    metadata = header.get("metadata") if isinstance(header, dict) else None
    says_tool = isinstance(metadata, dict) and (
        metadata.get("kind") == "tool" or "runs" in metadata or "instrument" in metadata
    )
    return "tool" if says_tool or path.absolute().parent.parent.name == "tools" else "skill"


def _verdict(decision: Decision, comparison: Comparison) -> tuple[Verdict, str]:
    """The gate is lenient, so `helps` also takes a gain that chance cannot explain."""
    change = comparison.difference
    if not decision.judged:
        return "not judged", "Too many demos were left unscored with it."
    if decision.accepted and change and change.low > 0:
        return "helps", "It raises agreement with people by more than chance would."
    if decision.accepted:
        return "may help", "Evolution would keep it, but on these demos the gain could be chance."
    if change and change.high < 0:
        return "hurts", "It lowers agreement with people by more than chance would."
    return "no gain shown", f"Evolution would not keep it: {decision.reason}."


def _best_first(
    entry: str, demos: Sequence[Demo], judgements: Sequence[Judgement], unfitted: ScoreModel
) -> list[TriedDemo]:
    """The edits that the entry applied to, by its findings alone and as it was written."""
    ranked = []
    for demo, judgement in zip(demos, judgements, strict=True):
        for place, findings in enumerate(judgement.findings):
            if own := [finding for finding in findings if finding.entry == entry]:
                example = TriedDemo(
                    id=demo.id,
                    instruction=demo.instruction,
                    candidate=demo.candidates[place].name,
                    people=_people(demo.scores, place),
                    findings={finding.name: finding.value for finding in own},
                )
                # A tool whose outputs have no better side is ordered by their values.
                merit = unfitted.shares(unfitted.values([own])).sum(), sum(example.findings.values())
                ranked.append((merit, example))
    return [example for _, example in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _people(scores: Sequence[float], place: int) -> str:
    if len(scores) == 1:
        return f"rated {scores[0]:g}"
    return f"ranked {1 + sum(score > scores[place] for score in scores)} of {len(scores)}"
