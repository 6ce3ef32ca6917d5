"""The end of a run: the test, the audit, and what is still judged wrongly."""

from collections.abc import Sequence
from statistics import median

from editharness.data import Demo, Picture
from editharness.data.encoding import encode, shrunk
from editharness.evaluation import compare, evaluate
from editharness.evaluation.audit import audit
from editharness.evolution.analysis import Case, worst_cases
from editharness.evolution.ledger import Ledger
from editharness.evolution.records import Disagreement, Result
from editharness.evolution.run import Run
from editharness.evolution.stopwatch import Stopwatch
from editharness.judging import Judgement
from editharness.library import Weighing
from editharness.support.files import write_folder

_DISAGREEMENTS = 8
_THUMBNAIL = 512


def final_result(run: Run, ledger: Ledger, test: Sequence[Demo]) -> Result:
    scorer, start = ledger.evaluator.scorer, ledger.evaluator.start
    stopwatch, settings, library = Stopwatch(scorer.models), run.setup.settings, run.library
    places = ledger.acceptance.selection(ledger.split)
    demos, judgements = (
        [scorer.demos[index] for index in places],
        ledger.evaluator.judgements(ledger.best, places),
    )
    selection = evaluate(demos, judgements)
    chance = 0.5 if selection.pair_accuracy else 0.0
    accepted = any(trial.accepted and trial.by == "orchestrator" for r in run.rounds for trial in r.trials)
    fitted = bool(library.weighing.weights and selection.headline and selection.headline.low > chance)

    comparison = against_empty = test_error = audited = None
    if test:
        before = scorer.judge(start, test, "Testing the starting library")
        after = scorer.judge(library, test, "Testing the evolved library")
        comparison = compare(test, before, after)
        if (
            empty := start.replace(entries=(), weighing=Weighing(), base=start.base or start.mode == "direct")
        ) != start:
            against_empty = compare(test, scorer.judge(empty, test, "Testing the empty library"), after)
        test_error = _first_error(after + before)
    if settings.audited_tasks:
        # The audit tries to beat good edits, so among ratings it takes the higher ones.
        tasks = test or demos
        ratings = [task.scores[0] for task in tasks if len(task.scores) == 1]
        good = [task for task in tasks if task.scores[1:] or task.scores[0] >= median(ratings)]
        audited = audit(
            scorer.harness(library),
            good,
            limit=settings.audited_tasks,
            seed=settings.seed + 1,
            listener=scorer.listener,
        )
    wrong = [case for case in worst_cases(demos, judgements) if case.error >= 0]
    return Result(
        library=run.rounds[-1].best,
        learned=(accepted and run.rounds[-1].best != run.rounds[0].best) or fitted,
        selection=selection,
        selection_error=_first_error(judgements),
        test=comparison,
        against_empty=against_empty,
        test_error=test_error,
        audit=audited,
        disagreements=_disagreements(run, wrong[:_DISAGREEMENTS]),
        disagreement_count=len(wrong),
        **stopwatch.read(),
    )


def small_copy(picture: Picture) -> tuple[str, bytes]:
    """The name and content of an image as a run keeps it."""
    image = picture.pixels()
    return f"{picture.digest[:16]}.jpg", encode(
        image.resize(shrunk(image.size, _THUMBNAIL)), "JPEG", quality=88
    )


def _first_error(judgements: Sequence[Judgement]) -> str | None:
    return next((judgement.error for judgement in judgements if judgement.error), None)


def _disagreements(run: Run, cases: Sequence[Case]) -> list[Disagreement]:
    files: dict[str, bytes] = {}

    def keep(picture: Picture) -> str:
        name, files[name] = small_copy(picture)
        return f"images/{name}"

    found = [
        Disagreement(
            id=case.demo.id,
            instruction=case.demo.instruction,
            sources=list(map(keep, case.demo.sources)),
            candidates=[keep(side.edit.candidate) for side in case.sides.values()],
            wanted=[side.label for side in case.sides.values()],
            scores=[side.score for side in case.sides.values()],
            findings=[side.findings for side in case.sides.values()],
        )
        for case in cases
    ]
    write_folder(run.folder / "images", files)
    return found
