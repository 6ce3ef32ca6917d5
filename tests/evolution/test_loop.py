import json
from dataclasses import replace

import numpy as np
import pytest
from skills_ref import validate

from editharness import BadInput, Demo, Harness, Library, Run, read_library
from editharness.data import Picture
from editharness.data.encoding import encode
from editharness.errors import Failure, Outage
from editharness.events import Note
from editharness.evolution.proposals import quoted_demo
from editharness.evolution.significance import weigh_evidence
from editharness.evolution.splits import split_demos
from editharness.judging.base import PRAISE
from editharness.library import Skill
from tests.evolution.scripted import QUICK, TELLING, answer, quick_run, scripted, taste_demos
from tests.fakes import FakeModel, marked, photo, quality_of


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
    [accepted] = [trial for round in run.rounds for trial in round.trials if trial.accepted]
    assert (accepted.parent, accepted.version) == (run.rounds[0].best, run.library.hash)


def test_a_typical_demo_scores_three(tmp_path):
    harness = Harness(quick_run(tmp_path / "run").library, judge=FakeModel(answer))
    scores = sorted(score for judgement in harness.score_many(taste_demos()) for score in judgement.scores)
    assert scores[len(scores) // 2 - 1] - 0.1 < 3 < scores[len(scores) // 2] + 0.1
    assert scores[0] < 2 < 4 < scores[-1]


def test_shuffled_labels_teach_nothing(tmp_path):
    run = quick_run(tmp_path / "run", taste_demos(shuffled=True))
    assert names(run.library) == []
    assert not run.result.learned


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


def test_an_orchestrator_that_sees_gets_the_images(tmp_path):
    model = FakeModel(reply=scripted(), name="fake:orchestrator", sees=True)
    quick_run(tmp_path / "run", orchestrator=model)
    assert sum(isinstance(part, Picture) for part in model.requests[0].parts) >= 3


def test_a_proposal_pays_only_for_its_own_questions(tmp_path):
    judge = FakeModel(answer)
    quick_run(tmp_path / "run", judge=judge)
    asked = [(q.text, *(getattr(part, "digest", part) for part in q.context)) for q in judge.questions]
    assert len(asked) == len(set(asked))

    again = FakeModel(answer)
    refit = QUICK.model_copy(update={"rounds": 0})
    run = quick_run(tmp_path / "refit", judge=again, start=tmp_path / "run/library", settings=refit)
    assert again.questions == []
    assert run.library == Run(tmp_path / "run").library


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


def test_an_idle_entry_is_pruned(tmp_path):
    idle = Skill.compose(name="idle", description="Nothing.", criteria=["Is it a Tuesday?"])
    run = quick_run(tmp_path / "run", start=Library(entries=[idle]))
    assert names(run.library) == ["warm-corner"]
    assert [str(t.changes[0]) for r in run.rounds for t in r.trials if t.by == "pruner"] == [
        "delete skill idle"
    ]


@pytest.mark.parametrize(("least", "kept"), [(0, 1), (0.005, 2)])
def test_a_noisy_question_is_cut_at_no_cost_unless_the_gain_is_trifling(tmp_path, monkeypatch, least, kept):
    monkeypatch.setattr("editharness.evolution.standings._LEAST_FOR_A_CUT", least)

    def doubtful(question):
        return 0.5 + (answer(question) - 0.5) / 8 if TELLING in question.text else answer(question)

    skill = Skill.compose(
        name="corner", description="Corner.", criteria=["Is it tidy?", TELLING], always=True
    )
    judge = FakeModel(doubtful)
    run = quick_run(
        tmp_path / "run",
        start=Library(entries=[skill]),
        judge=judge,
        settings=QUICK.model_copy(update={"rounds": 1, "judge_entries": False}),
    )
    assert run.library.get("corner").criteria == ("Is it tidy?", TELLING)[-kept:]
    assert sum("tidy" in question.text for question in judge.questions) == 72
    assert sum(TELLING in question.text for question in judge.questions) == 72


def test_a_rewrite_that_changes_nothing_never_reaches_the_gate(tmp_path):
    written = quick_run(tmp_path / "first").library
    again = {"start": written, "orchestrator": orchestrator(rewrite="warm-corner")}
    run = quick_run(tmp_path / "second", taste_demos(shuffled=True), **again)
    [rewrite] = [t for t in run.rounds[1].trials if t.changes[0].action == "rewrite"]
    assert (rewrite.judged, rewrite.reason) == (False, "it changes nothing")


def test_an_entry_that_quotes_a_demo_is_dropped(tmp_path):
    demos = [
        replace(demo, instruction=f"Mark the corner of picture {demo.id[0]}")
        for demo in taste_demos(range(10))
    ]
    quoting = " ".join(f"Mark the corner of picture {n}." for n in range(10))
    run = quick_run(tmp_path / "run", demos, orchestrator=orchestrator(rubric=quoting))
    assert names(run.library) == []
    assert "quotes the demo" in run.rounds[1].trials[0].reason


def test_failures_never_move_the_gate(tmp_path):
    def flaky(question):
        # It fails on the new question wherever the answer is low, which a fit on what is left would love.
        value = answer(question)
        return Failure("refused") if TELLING in question.text and value < 0.2 else value

    run = quick_run(tmp_path / "run", judge=FakeModel(flaky))
    assert names(run.library) == []
    assert any("could not be judged" in trial.reason for trial in run.rounds[1].trials)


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


def test_the_survey_finds_the_instrument_that_explains_the_labels(tmp_path, monkeypatch):
    monkeypatch.setattr("editharness.evolution.survey.instrument_names", lambda: ["colour", "sharpness"])
    settings = QUICK.model_copy(
        update={"instruments": True, "judge_entries": False, "probed_sources": 3, "rounds": 1}
    )
    run = quick_run(tmp_path / "run", settings=settings, test=taste_demos(range(20, 26)))
    assert [tool.instrument for tool in run.library.tools] == ["colour"]
    assert run.result.test.second.pair_accuracy.value >= 0.9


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


def test_failed_proposals_do_not_raise_the_bar(tmp_path, monkeypatch):
    tried, replies = [], iter(["no"] * 3)
    monkeypatch.setattr("editharness.evolution.noise_gate.level_for", lambda n: tried.append(n) or 0.01)
    stumbling = FakeModel(reply=lambda request: next(replies, None) or scripted()(request), sees=False)
    quick_run(tmp_path / "run", orchestrator=stumbling, settings=QUICK.model_copy(update={"rounds": 4}))
    assert tried[0] == 1


def test_an_outage_in_the_audit_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("editharness.instruments.integrity.Integrity._likeness", lambda *_: 0.0)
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


def test_a_quote_is_found_in_a_script_without_spaces():
    demos = [
        replace(demo, instruction=text)
        for demo, text in zip(taste_demos([0]), ["把杯子变成红色", "a", "b"], strict=True)
    ]
    assert quoted_demo(Skill(name="a", description="检查是否把杯子变成红色了"), demos) == demos[0]


def test_a_plain_measurement_goes_before_a_learned_one_that_is_no_more_accurate(tmp_path, monkeypatch):
    monkeypatch.setattr("editharness.evolution.survey.instrument_names", lambda: ["colour", "resemblance"])
    monkeypatch.setattr(
        "editharness.instruments.resemblance.embed_change",
        lambda edit, store: np.array([quality_of([edit.candidate]) > 0.5, 1.0]),
    )
    settings = QUICK.model_copy(update={"instruments": True, "judge_entries": False, "rounds": 1})
    run = quick_run(tmp_path / "run", settings=settings)
    assert len(run.rounds[1].trials) == 2
    assert [tool.instrument for tool in run.library.tools] == ["colour"]


def test_a_resemblance_that_lost_on_one_rounds_unseen_sources_gets_another_round(tmp_path, monkeypatch):
    monkeypatch.setattr("editharness.evolution.survey.instrument_names", lambda: ["resemblance"])
    monkeypatch.setattr(
        "editharness.instruments.resemblance.embed_change",
        lambda edit, store: np.array([quality_of([edit.candidate]) > 0.5, 1.0]),
    )
    unlucky = iter([{"unseen_gain": -0.01}])
    monkeypatch.setattr(
        "editharness.evolution.noise_gate.weigh_evidence",
        lambda *given, **named: replace(weigh_evidence(*given, **named), **next(unlucky, {})),
    )
    run = quick_run(
        tmp_path / "run", settings=QUICK.model_copy(update={"instruments": True, "judge_entries": False})
    )
    assert [trial.accepted for round in run.rounds for trial in round.trials] == [False, True]
    assert names(run.library) == ["resemblance"]


def test_a_costly_entry_that_leans_the_wrong_way_is_dropped_after_a_few_demos(tmp_path):
    judge = FakeModel(lambda q: 1 - quality_of(q.context) if "tidy" in q.text else answer(q))
    settings = QUICK.model_copy(update={"rounds": 1})
    run = quick_run(tmp_path / "run", taste_demos(range(20)), judge=judge, settings=settings)
    assert names(run.library) == ["warm-corner"]
    assert "no help on the 24" in run.rounds[1].trials[1].reason
    assert 0 < sum("tidy" in question.text for question in judge.questions) < 120
