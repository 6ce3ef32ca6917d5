import json
import re
from dataclasses import replace

import numpy as np
import pytest
from skills_ref import validate

from editharness import BadInput, Demo, Harness, Library, Run, read_library
from editharness.data import Picture
from editharness.data.encoding import encode
from editharness.errors import Failure, Outage
from editharness.events import Note
from editharness.evolution.analysis import worst_cases
from editharness.evolution.proposals import quoted_demo
from editharness.evolution.splits import split_demos
from editharness.evolution.verdict import verdict
from editharness.instruments import Reading
from editharness.judging import Judgement
from editharness.library import FittedWith, Skill, Weighing
from tests.evolution.scripted import QUICK, TELLING, answer, quick_run, scripted, taste_demos
from tests.fakes import KEPT, PRAISE, FakeModel, intent_reply, marked, photo, quality_of


def orchestrator(**script):
    return FakeModel(reply=scripted(**script), name="fake:orchestrator", sees=False)


def names(library):
    return [entry.name for entry in library.entries]


def test_it_learns_the_taste_and_shows_it_on_unseen_sources(tmp_path):
    run = quick_run(tmp_path / "run", test=taste_demos(range(20, 30)))

    assert names(run.library) == ["warm-corner"]
    assert run.result.learned
    assert run.result.test.first.pair_accuracy.value < 0.7
    assert run.result.test.second.pair_accuracy.value == 1
    assert read_library(tmp_path / "run/library") == run.library
    assert validate(tmp_path / "run/library/skills/warm-corner") == []
    accepted = [trial for round in run.rounds for trial in round.trials if trial.accepted]
    assert (accepted[0].parent, accepted[-1].version) == (run.rounds[0].best, run.library.hash)


def test_a_typical_demo_scores_three(tmp_path):
    harness = Harness(quick_run(tmp_path / "run").library, judge=FakeModel(answer))
    scores = sorted(score for judgement in harness.score_many(taste_demos()) for score in judgement.scores)
    assert scores[len(scores) // 2 - 1] - 0.1 < 3 < scores[len(scores) // 2] + 0.1
    assert scores[0] < 2 < 4 < scores[-1]


def test_no_gain_is_claimed_from_shuffled_labels(tmp_path):
    test = taste_demos(range(20, 32), shuffled=True)
    run = quick_run(tmp_path / "run", taste_demos(shuffled=True), test=test)
    assert names(run.library) == []
    assert verdict(run)[0].startswith("Not shown")


def test_ratings_on_any_scale_anchor_the_scores(tmp_path):
    def rated(number, quality):
        return Demo.of(
            "Mark it.", photo(number, 48), [marked(photo(number, 48), quality)], scores=[100 * quality]
        )

    demos = [rated(number, number % 5 / 5) for number in range(30)]
    run = quick_run(tmp_path / "run", demos)

    assert names(run.library) == ["warm-corner"]
    [low], [high] = (
        Harness(run.library, judge=FakeModel(answer)).score_batch([rated(40, q)])[0].scores for q in (0, 0.8)
    )
    assert low < 2 and high > 4


def test_ties_fit_a_margin(tmp_path):
    ties = [
        Demo.of("Mark it.", photo(n, 48), [marked(photo(n, 48), q) for q in (0.5, 0.52)], scores=[1, 1])
        for n in range(12)
    ]
    run = quick_run(tmp_path / "run", taste_demos() + ties)
    harness = Harness(run.library, judge=FakeModel(answer))
    assert sum(judgement.ranking == [[0, 1]] for judgement in harness.score_many(ties)) >= 9
    assert sum(len(judgement.ranking) == 2 for judgement in harness.score_many(taste_demos())) >= 33


def test_the_orchestrator_sees_only_the_training_part(tmp_path):
    demos = [replace(demo, reason=f"reason-{demo.id.split('-')[0]}.") for demo in taste_demos()]
    model = orchestrator()
    quick_run(tmp_path / "run", demos, orchestrator=model, settings=QUICK.model_copy(update={"rounds": 1}))

    split = split_demos([index // 3 for index in range(36)], QUICK, 1)
    shown = " ".join(part for request in model.requests for part in request.parts)
    assert any(demos[index].reason in shown for index in split.training)
    assert not any(demos[index].reason in shown for index in split.validation)


def test_a_proposal_pays_only_for_its_own_questions(tmp_path):
    judge = FakeModel(answer)
    quick_run(tmp_path / "run", judge=judge)
    asked = [(q.text, *(getattr(part, "digest", part) for part in q.context)) for q in judge.questions]
    assert len(asked) == len(set(asked))

    again = FakeModel(answer)
    refit = QUICK.model_copy(update={"rounds": 0})
    run = quick_run(tmp_path / "refit", judge=again, start=tmp_path / "run/library", settings=refit)
    assert again.questions == []
    assert run.library.entries == Run(tmp_path / "run").library.entries


def test_refitting_moves_a_library_to_another_judge(tmp_path):
    library = quick_run(tmp_path / "run").library
    other = FakeModel(answer, name="fake:other")
    with pytest.raises(BadInput, match=r"--judge fake:judge.*--rounds 0"):
        Harness(library, judge=other).check()
    run = quick_run(
        tmp_path / "refit", judge=other, start=library, settings=QUICK.model_copy(update={"rounds": 0})
    )
    Harness(run.library, judge=other).check()
    assert names(run.library) == ["warm-corner"]


def test_what_is_useless_rides_in_with_a_gain_and_is_pruned(tmp_path):
    trials = quick_run(tmp_path / "run").rounds[1].trials
    assert [change.name for change in trials[0].changes] == ["warm-corner", "spare", "close-look"]
    assert {change.name for trial in trials[1:] for change in trial.changes} == {"spare", "close-look"}
    assert {trial.outcome for trial in trials[1:]} == {"pruned"}


@pytest.mark.parametrize(("criterion", "asked"), [("Is it a holiday?", [1, 4]), (TELLING, [1, 2])])
def test_a_small_orchestrator_rests_after_a_round_in_which_nothing_of_its_was_kept(
    tmp_path, criterion, asked
):
    def plain(question):
        """A new question tells nothing unless it is the telling one."""
        return answer(question) if TELLING in question.text or PRAISE in question.text else 0.6

    settings = QUICK.model_copy(update={"rounds": 4, "resting_rounds": 2})
    demos = taste_demos()
    # One contradiction, so that there is always a mistake to study.
    demos.append(replace(demos[0], instruction="Mark it.", scores=demos[0].scores[::-1], id="odd"))
    demos.append(replace(demos[-4], instruction="Mark it.", scores=demos[-4].scores[::-1], id="odder"))
    writer = orchestrator(criterion=criterion)
    run = quick_run(tmp_path / "run", demos, judge=FakeModel(plain), orchestrator=writer, settings=settings)
    assert [each.number for each in run.rounds if each.diagnosis] == asked


def test_a_question_with_no_weight_is_cut_and_asked_no_more(tmp_path):
    def contrary(question):
        return 0.9 - 0.8 * quality_of(question.context) if "cold" in question.text else answer(question)

    written = orchestrator(criteria=["Is it cold?", TELLING])
    run = quick_run(tmp_path / "run", judge=FakeModel(contrary), orchestrator=written)
    assert {criterion for skill in run.library.skills for criterion in skill.criteria} == {TELLING}


WATERMARK = Skill.compose(
    name="no-watermark", description="No marks.", criteria=["Is it unmarked?"], always=True
)


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_given_rule_that_no_demo_exercises_stays_and_still_acts(tmp_path, noise):
    def judge(unmarked):
        return FakeModel(lambda q: unmarked - noise * answer(q) / 4 if "unmarked" in q.text else answer(q))

    run = quick_run(tmp_path / "run", start=Library(entries=[WATERMARK]), judge=judge(0.99))
    assert names(run.library) == ["no-watermark", "warm-corner"]
    clean, marked = (
        Harness(run.library, judge=judge(chance), cache=False).score_batch(taste_demos([40], 1))[0].scores
        for chance in (0.99, 0.05)
    )
    assert max(clean) > max(marked) + 0.1


@pytest.mark.parametrize(("pinned", "kept"), [(False, []), (True, ["no-watermark"])])
def test_a_given_rule_that_does_harm_goes_unless_it_is_pinned(tmp_path, pinned, kept):
    def judge(question):
        quality = quality_of(question.context)
        return 0.9 - 0.899 * quality**0.2 if "unmarked" in question.text else 0.6 + 0.05 * quality

    start = Library(entries=[WATERMARK.model_copy(update={"pinned": pinned})])
    settings = QUICK.model_copy(update={"rounds": 1, "judge_entries": False})
    assert (
        names(quick_run(tmp_path / "run", start=start, judge=FakeModel(judge), settings=settings).library)
        == kept
    )


def test_only_a_long_quote_of_a_demo_is_dropped():
    texts = [
        "Remove the background",
        "Put a red hat on the small dog by the door",
        "把桌子上的杯子变成红色",
        "a",
        "b",
    ]
    demos = [replace(demo, instruction=text) for demo, text in zip(taste_demos([0], 5), texts, strict=True)]
    quoted = [
        quoted_demo(Skill(name="a", description=f"When asked to: {text}."), demos) for text in texts[:3]
    ]
    assert quoted == [None, demos[1], demos[2]]


def test_a_rated_edit_is_called_good_or_bad_by_its_rating():
    demos = [
        Demo.of("Mark it.", photo(n, 48), [photo(9, 48)], scores=[r]) for n, r in enumerate([4.4, 7, 8, 10])
    ]
    # The judge has the worst edit too low, which once made it a good one.
    judged = [Judgement(id="", scores=[score], ranking=[[0]], findings=[[]]) for score in (1, 5, 4, 2)]
    called = {case.demo.scores[0]: next(iter(case.sides)) for case in worst_cases(demos, judged)}
    assert called[4.4].startswith("Low-rated (4.4") and called[10].startswith("High-rated (10")


def test_failures_never_move_the_gate(tmp_path):
    def flaky(question):
        # It fails on the new question wherever the answer is low, which a fit on what is left would love.
        value = answer(question)
        return Failure("refused") if TELLING in question.text and value < 0.2 else value

    run = quick_run(tmp_path / "run", judge=FakeModel(flaky))
    assert names(run.library) == []
    assert any("could not be judged" in trial.reason for trial in run.rounds[1].trials)


def test_a_proposal_that_the_judge_fails_on_does_not_sink_the_others(tmp_path):
    judge = FakeModel(lambda question: Failure("refused") if "weekday" in question.text else answer(question))
    run = quick_run(tmp_path / "run", judge=judge)
    assert "warm-corner" in names(run.version(run.rounds[1].best))
    [failed] = [trial for trial in run.rounds[1].trials if not trial.judged]
    assert ([change.name for change in failed.changes], failed.reason) == (
        ["spare"],
        "it could not be judged: refused",
    )


def test_a_judge_that_fails_on_most_demos_stops_the_run(tmp_path):
    with pytest.raises(Failure, match=r"36 of 36 demos could not be scored.*refused"):
        quick_run(tmp_path / "run", judge=FakeModel(lambda question: Failure("refused")))


def test_an_outage_stops_the_run_and_nothing_is_paid_twice(tmp_path):
    paid = []

    def failing(question):
        if len(paid) >= 300:
            return Outage("down")
        paid.append(question)
        return answer(question)

    with pytest.raises(Outage):
        quick_run(tmp_path / "run", judge=FakeModel(failing))
    assert len(Run(tmp_path / "run").rounds) == 1

    resumed, whole = FakeModel(answer), FakeModel(answer)
    run = quick_run(tmp_path / "run", judge=resumed)
    assert run.library == quick_run(tmp_path / "whole", judge=whole, cache=False).library
    later, in_all = ([q for q in judge.questions if PRAISE not in q.text] for judge in (resumed, whole))
    assert len(paid) + len(later) == len(in_all)


def test_unreadable_proposals_leave_the_library_alone(tmp_path):
    run = quick_run(
        tmp_path / "run", orchestrator=FakeModel(reply=lambda request: "I cannot say.", sees=False)
    )
    assert names(run.library) == []
    assert "unreadable reply" in run.rounds[1].trials[0].reason


@pytest.fixture
def measuring(monkeypatch):
    """Settings under which only these instruments are proposed."""

    def settings(*names):
        for module in ("instruments", "guided"):
            monkeypatch.setattr(f"editharness.evolution.proposers.{module}.instrument_names", lambda: names)
        return QUICK.model_copy(update={"instruments": True, "judge_entries": False, "rounds": 1})

    return settings


def test_the_fit_finds_the_instrument_that_explains_the_labels(tmp_path, measuring):
    settings = measuring("colour", "sharpness").model_copy(update={"probed_sources": 3})
    run = quick_run(tmp_path / "run", settings=settings, test=taste_demos(range(20, 26)))
    assert [tool.instrument for tool in run.library.tools] == ["colour"]
    assert run.result.test.second.pair_accuracy.value >= 0.9


def test_a_proposal_that_the_probes_fool_does_not_sink_the_others(tmp_path, monkeypatch):
    def fooled(assessed, labels):
        return float(bool(assessed.library.get("close-look")))

    monkeypatch.setattr("editharness.evolution.acceptance._fooled", fooled)
    assert names(quick_run(tmp_path / "run").library) == ["warm-corner"]


def test_resemblance_is_fitted_like_any_finding(tmp_path, monkeypatch, measuring):
    monkeypatch.setattr(
        "editharness.instruments.resemblance.embed_change",
        lambda edit, store: np.array([quality_of([edit.candidate]), 1.0]),
    )
    run = quick_run(tmp_path / "run", settings=measuring("resemblance"), test=taste_demos(range(20, 26)))
    assert run.library.get("resemblance").vector == (1, 0)
    assert run.result.test.second.pair_accuracy.value == 1


@pytest.mark.parametrize(("lean", "kept"), [(1, ["close-up-likeness"]), (-1, [])])
def test_a_small_judge_is_given_a_close_up_unless_the_demos_are_against_it(
    tmp_path, monkeypatch, measuring, lean, kept
):
    def measure(instrument, edit, parameters):
        lead = lean * quality_of([edit.candidate])
        return {name: Reading(each.centre + each.spread * lead) for name, each in instrument.measures.items()}

    monkeypatch.setattr("editharness.instruments.expected.Expected.measure", measure)
    monkeypatch.setattr("editharness.evolution.head_start.is_at_hand", lambda *_: True)
    demos = [replace(demo, instruction="Add a mark.") for demo in taste_demos()]
    assert names(quick_run(tmp_path / "run", demos, judge=FakeModel(), settings=measuring()).library) == kept


def test_an_instrument_whose_model_is_missing_is_left_out_and_named(tmp_path, monkeypatch, measuring):
    def offline(name):
        raise BadInput(f"unknown model {name!r}")

    monkeypatch.setattr("editharness.instruments.embeddings.revision", offline)
    run = quick_run(tmp_path / "run", settings=measuring("colour", "resemblance"))
    assert names(run.library) == ["colour"]
    assert re.search("add tool resemblance: it cannot run.*siglip", str(run.rounds[1].trials[0]))


@pytest.mark.parametrize(
    ("demos", "message"),
    [
        (lambda: taste_demos(range(4), each=1), "add at least 2 more"),
        (lambda: taste_demos(range(1), each=9), "come from 1 source image"),
        (lambda: [replace(demo, scores=[1, 1]) for demo in taste_demos()], "every demo is a tie"),
        (lambda: taste_demos(range(3), each=1) * 5, "only 3 demos"),
        (
            lambda: [*taste_demos(), Demo.of("x", "gone.png", [b"no"], scores=[1], origin="d.jsonl, row 9")],
            "row 9.*gone.png",
        ),
    ],
)
def test_demos_that_cannot_teach_are_refused_before_any_model_call(tmp_path, demos, message):
    judge = FakeModel(answer)
    with pytest.raises(BadInput, match=message):
        quick_run(tmp_path / "run", demos(), judge=judge)
    assert judge.questions == []
    assert not (tmp_path / "run").exists()


def test_repeats_count_once_and_contradictions_are_named(tmp_path):
    demos, events = taste_demos(), []
    mirrored = [replace(demo, candidates=demo.candidates[::-1], scores=demo.scores[::-1]) for demo in demos]
    assert quick_run(tmp_path / "a", demos + mirrored).library == quick_run(tmp_path / "b", demos).library

    quick_run(
        tmp_path / "c", [*demos, replace(demos[0], scores=demos[0].scores[::-1])], listener=events.append
    )
    assert any("1 pairs are labelled both ways" in event.text for event in events if isinstance(event, Note))


@pytest.mark.parametrize("format", [None, "JPEG"])
def test_a_test_set_that_shares_a_source_is_refused(tmp_path, format):
    [leak] = taste_demos([5], each=1)
    if format:
        leak = replace(leak, sources=(Picture(encode(leak.sources[0].pixels(), format, quality=90)),))
    with pytest.raises(BadInput, match="shares a source"):
        quick_run(tmp_path / "run", test=[*taste_demos([20]), leak])


def test_the_log_is_plain_json(tmp_path):
    quick_run(tmp_path / "run")
    rounds = [json.loads(line) for line in (tmp_path / "run/rounds.jsonl").read_text().splitlines()]
    assert [(r["number"], r["skills"]) for r in rounds] == [(0, 0), (1, 1), (2, 1)]


def test_a_few_ratings_among_rankings_do_no_harm(tmp_path):
    rated = [Demo.of("Mark it.", photo(n, 48), [marked(photo(n, 48), 0.9)], scores=[n]) for n in (4, 5)]
    assert quick_run(tmp_path / "a", taste_demos() + rated).library == quick_run(tmp_path / "b").library


def test_copies_of_one_source_are_one_source(tmp_path):
    copies = [Picture(encode(photo(0, 48), "JPEG", quality=90 + n)) for n in range(9)]
    demos = [replace(demo, sources=(copy,)) for demo, copy in zip(taste_demos([0], 9), copies, strict=True)]
    with pytest.raises(BadInput, match="come from 1 source"):
        quick_run(tmp_path / "run", demos)


def test_an_outage_in_the_audit_stops_the_run(tmp_path, monkeypatch):
    with pytest.raises(Outage):
        settings = QUICK.model_copy(update={"audited_tasks": 1, "rounds": 0})
        single = [replace(demo, group="one") for demo in taste_demos([30])]
        known = {p.digest for demo in taste_demos() + single for p in demo.candidates}
        judge = FakeModel(
            lambda q: (
                answer(q) if any(getattr(p, "digest", 0) in known for p in q.context) else Outage("down")
            )
        )
        quick_run(tmp_path / "run", judge=judge, settings=settings, test=single)
    assert (len(Run(tmp_path / "run").rounds), Run(tmp_path / "run").result) == (1, None)


def test_a_library_without_a_base_gains_one(tmp_path):
    assert quick_run(tmp_path / "run", start=Library(base=False)).library.base


def test_a_finished_run_keeps_its_test(tmp_path):
    first = quick_run(tmp_path / "run", test=taste_demos(range(20, 23)))
    assert quick_run(tmp_path / "run").result.test == first.result.test is not None


def test_what_is_gated_is_what_ships_when_people_prefer_what_a_requirement_fails(tmp_path):
    def confident(question):
        return 0.001 if KEPT in question.text and quality_of(question.context) > 0.5 else answer(question)

    judge = FakeModel(confident, lambda request: intent_reply(), capable=True)
    run = quick_run(tmp_path / "run", judge=judge, test=taste_demos(range(20, 26)))
    assert run.library.weighing.rules == {"rest changed": False}
    assert run.result.test.first.pair_accuracy.value == 0
    assert run.rounds[-1].accuracy == run.result.test.second.pair_accuracy.value == 1


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({"test": taste_demos(range(20, 32))}, ["Better than the empty library: pair accuracy"]),
        ({"test": taste_demos(range(20, 23))}, ["Not shown to differ from the empty library"]),
        ({}, ["Not shown: the run had no test demos"]),
        (
            {"test": taste_demos(range(20, 32)), "start": Library(entries=[WATERMARK])},
            ["Better than the empty library", "Better than the starting library"],
        ),
        (
            {"test": [replace(d, scores=d.scores[::-1]) for d in taste_demos(range(20, 32))]},
            ["Worse than the empty library", "Agreement with people is poor", "Add demos of more sources"],
        ),
    ],
)
def test_the_verdict(tmp_path, options, opening):
    lines = verdict(quick_run(tmp_path / "run", **options))
    assert [line[: len(start)] for line, start in zip(lines, opening, strict=True)] == opening


def test_a_draft_with_a_blank_description_is_dropped(tmp_path):
    model = FakeModel(reply=scripted(description=" "), name="fake:orchestrator", sees=False)
    run = quick_run(tmp_path / "run", orchestrator=model, settings=QUICK.model_copy(update={"rounds": 1}))
    assert all("it is blank" in trial.reason for trial in run.rounds[1].trials) and run.rounds[1].trials


def test_a_library_with_no_base_grows_from_nothing_and_is_pruned(tmp_path):
    run = quick_run(tmp_path / "run", settings=QUICK.model_copy(update={"rounds": 1, "base": False}))
    assert names(run.library) == ["warm-corner"]


def test_a_rule_stays_as_it_was_switched_through_a_refit_for_another_judge(tmp_path):
    other = FittedWith(judge="other", resolution=None, reading="stated")
    start = Library(weighing=Weighing(fitted_with=other, rules={"cast": False, "rest changed": True}))
    run = quick_run(tmp_path / "run", start=start, settings=QUICK.model_copy(update={"rounds": 0}))
    assert run.library.weighing.rules == {"cast": False, "rest changed": True}
