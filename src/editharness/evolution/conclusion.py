"""The end of a run: the test, the audit, and what is still judged wrongly."""

from collections.abc import Sequence

from editharness.data import Demo, Picture
from editharness.data.encoding import encode, shrunk
from editharness.evaluation import compare, evaluate
from editharness.evaluation.audit import audit
from editharness.evolution.analysis import worst_cases
from editharness.evolution.bench import Bench
from editharness.evolution.gate import Gate
from editharness.evolution.meter import Meter
from editharness.evolution.records import Disagreement, Result
from editharness.evolution.run import Run
from editharness.evolution.splits import split_demos
from editharness.files import write_folder
from editharness.judging import Judgement
from editharness.library import Library

_DISAGREEMENTS = 8
_THUMBNAIL = 384


def conclude(run: Run, bench: Bench, gate: Gate, start: Library, test: Sequence[Demo]) -> Result:
    meter, settings, library = Meter(bench.observer), run.setup.settings, run.library
    places = gate.selection(split_demos(bench.sources, settings, 0))
    demos, judgements = [bench.demos[index] for index in places], gate.judgements(library, places)
    selection = evaluate(demos, judgements)
    chance = 0.5 if selection.pair_accuracy else 0.0
    accepted = any(trial.accepted and trial.by == "orchestrator" for r in run.rounds for trial in r.trials)
    fitted = bool(library.weighing.weights and selection.headline and selection.headline.low > chance)

    comparison = test_error = audited = None
    if test:
        before = bench.judge(start, test, "Testing the starting library")
        after = bench.judge(library, test, "Testing the evolved library")
        comparison = compare(test, before, after)
        test_error = next((judgement.error for judgement in after + before if judgement.error), None)
    if settings.audited_tasks:
        audited = audit(
            bench.harness(library),
            test or demos,
            limit=settings.audited_tasks,
            seed=settings.seed + 1,
            listener=bench.listener,
        )
    return Result(
        library=library.hash,
        learned=(accepted and library.hash != run.rounds[0].best) or fitted,
        selection=selection,
        test=comparison,
        test_error=test_error,
        audit=audited,
        disagreements=_disagreements(run, demos, judgements),
        **meter.read(),
    )


def _disagreements(run: Run, demos: Sequence[Demo], judgements: Sequence[Judgement]) -> list[Disagreement]:
    files: dict[str, bytes] = {}

    def keep(picture: Picture) -> str:
        image = picture.pixels()
        small = image.resize(shrunk(image.size, _THUMBNAIL))
        files[name := f"{picture.digest[:16]}.jpg"] = encode(small, "JPEG", quality=88)
        return f"images/{name}"

    found = [
        Disagreement(
            id=case.demo.id,
            instruction=case.demo.instruction,
            sources=list(map(keep, case.demo.sources)),
            candidates=[keep(side.edit.candidate) for side in case.sides.values()],
            wanted=[
                case.demo.scores[case.demo.candidates.index(s.edit.candidate)] for s in case.sides.values()
            ],
            scores=[side.score for side in case.sides.values()],
        )
        for case in worst_cases(demos, judgements)[:_DISAGREEMENTS]
        if case.error >= 0
    ]
    write_folder(run.folder / "images", files)
    return found
