"""A capable orchestrator, and a judge that states its answers."""

import re
from dataclasses import replace
from itertools import count

import numpy as np

from editharness import Library
from editharness.data import Picture
from editharness.evolution.splits import split_demos
from editharness.library import Skill, Tool
from editharness.web.report import write_run_report
from tests.evolution.scripted import QUICK, TELLING, answer, quick_run, skill, taste_demos
from tests.fakes import FakeModel, quality_of

ONE_ROUND = QUICK.model_copy(update={"rounds": 1})


def reflecting(*replies):
    left = iter(replies)
    empty = {"diagnosis": "Corners matter.", "write": [], "delete": []}
    return FakeModel(reply=lambda request: empty | next(left, {}), capable=True, name="fake:large")


def text_of(request):
    return "".join(part for part in request.parts if isinstance(part, str))


def stating(telling, noise=8):
    """Its answers differ from call to call."""
    calls = count()

    def reply(request):
        rng = np.random.default_rng(next(calls))
        questions = re.findall(r"(?m)^(q\d+)\. (.*)", request.parts[-1])
        quality = quality_of(request.parts)
        means = {key: 20 + 60 * quality if telling in text else 50 + 6 * quality for key, text in questions}
        return {key: int(np.clip(rng.normal(mean, noise), 0, 100)) for key, mean in means.items()} | {"q4": 0}

    return FakeModel(reply=reply, reading="stated")


def test_one_call_shows_the_evidence_and_only_the_training_part(tmp_path):
    demos = [replace(demo, reason=f"reason-{demo.id.split('-')[0]}.") for demo in taste_demos()]
    model = reflecting({"write": [skill("tidy", ["Is it tidy?"])]})
    quick_run(tmp_path / "run", demos, orchestrator=model)

    first, second = map(text_of, model.requests)
    assert sum(isinstance(part, Picture) for part in model.requests[0].parts) > 20
    for shown in ("fake:judge", "It is small", "Preferred edit", "reason-", "base: carried out (weight +"):
        assert shown in first
    unseen = split_demos([index // 3 for index in range(36)], QUICK, 1).validation
    assert not any(demos[index].reason in first for index in unseen)
    assert re.search(
        r"Round 1:\n- \w+: add skill tidy, since the loss.*\n  - tidy: Is it tidy\? \(weight", second
    )


def test_it_writes_any_number_of_entries_in_the_full_format_and_mends_its_slips(tmp_path):
    rich = skill(metadata=["applies: always", "kinds: local", "images: edited", "against: source"])
    slipped = skill("other", ["Is {afterwards} there?"])
    model = reflecting(
        {"write": [rich, slipped, skill("more", ["Is it a?"])]}, {"write": [skill("other", ["Is it b?"])]}
    )
    run = quick_run(tmp_path / "run", orchestrator=model, settings=QUICK.model_copy(update={"rounds": 1}))

    assert "unknown placeholder {afterwards}" in model.requests[1].parts[-1]
    assert [change.name for change in run.rounds[1].trials[0].changes] == ["warm-corner", "more", "other"]
    kept = run.library.get("warm-corner")
    assert (kept.kinds, kept.view.images, kept.against_source) == (("local",), "edited", True)


def test_a_rewrite_is_gated_against_the_entry_that_it_replaces(tmp_path):
    def judge(question):
        hint = 0.1 * quality_of(question.context) - 0.05 if "warmish" in question.text else 0
        return answer(question) + 3 * hint

    rounds = [{"write": [skill(criteria=[text])]} for text in ("Is it warmish?", "Is it tidy?", TELLING)]
    settings = QUICK.model_copy(update={"rounds": 3})
    run = quick_run(
        tmp_path / "run", judge=FakeModel(judge), orchestrator=reflecting(*rounds), settings=settings
    )
    assert [(r.trials[0].changes[0].action, r.trials[0].accepted) for r in run.rounds[1:]] == [
        ("add", True), ("rewrite", False), ("rewrite", True)
    ]  # fmt: skip
    assert [entry.criteria for entry in run.library.entries] == [(TELLING,)]


def test_pinned_and_given_entries_are_beyond_the_orchestrator(tmp_path):
    given = [
        Skill.compose(name=n, description="Mine.", criteria=["Is it so?"], pinned=n == "a") for n in "abc"
    ]
    model = reflecting({"write": [skill("a"), skill("b")], "delete": ["a", "c"]})
    judge = FakeModel(lambda question: 0.9 if "Is it so?" in question.text else answer(question))
    run = quick_run(tmp_path / "run", start=Library(entries=given), judge=judge, orchestrator=model)
    assert run.library.entries[:2] + run.library.entries[3:] == tuple(given)
    assert run.library.get("b-2").criteria == (TELLING,)


def test_a_round_is_one_pass_and_a_resumed_run_pays_for_none_again(tmp_path):
    judge, proposals = stating(TELLING), [skill(), *(skill(f"s{n}", [f"Is it {n}?"]) for n in range(6))]
    quick_run(
        tmp_path / "run",
        judge=judge,
        orchestrator=reflecting({"write": proposals}),
        settings=QUICK.model_copy(update={"rounds": 1}),
    )
    assert len(judge.requests) == 2 * len({c.digest for demo in taste_demos() for c in demo.candidates})

    again = stating(TELLING)
    run = quick_run(tmp_path / "run", judge=again, orchestrator=reflecting())
    assert again.requests == [] and run.library.get("warm-corner")


def test_answers_that_vary_from_call_to_call_are_no_gain(tmp_path):
    # Its one question is about a phrase that no instruction gives, so only the asking again could differ.
    idle = [
        {"write": [skill(f"s{n}", ["Is {after} neat?"]), skill(f"t{n}", [f"Is it {n}?"])]} for n in range(4)
    ]
    judge = stating("never")
    plain = judge.reply
    judge.reply = lambda request: plain(request) | ({"q5": 50} if "q5" in request.schema.model_fields else {})
    run = quick_run(
        tmp_path / "run",
        judge=judge,
        orchestrator=reflecting(*idle),
        settings=QUICK.model_copy(update={"rounds": 4}),
    )
    assert [trial.accepted for round in run.rounds for trial in round.trials] == [False] * 4


def test_the_transcript_has_each_prompt_and_reply_and_the_report_links_to_it(tmp_path):
    demos = [replace(demo, reason="``` <script>") for demo in taste_demos()]
    run = quick_run(tmp_path / "run", demos, orchestrator=reflecting({"write": [skill()]}))
    text = run.transcript(1).read_text()
    assert "````\n## Case 1" in text and '"diagnosis": "Corners matter."' in text
    assert all((run.folder / "transcripts" / name).exists() for name in re.findall(r"!\[\]\((.*)\)", text))
    assert 'href="transcripts/round-1.md"' in write_run_report(run).read_text()


def test_a_skill_that_requires_a_skill_does_not_stop_the_run(tmp_path):
    written = [skill("tidy", ["Is it tidy?"]), skill(metadata=["applies: always", "requires: tidy"])]
    run = quick_run(tmp_path / "run", orchestrator=reflecting({"write": written}), settings=ONE_ROUND)
    assert run.library.get("warm-corner").requires == ()


def test_an_entry_with_windows_line_ends_is_taken(tmp_path):
    written = skill() | {"body": skill()["body"].replace("\n", "\r\n")}
    run = quick_run(tmp_path / "run", orchestrator=reflecting({"write": [written]}), settings=ONE_ROUND)
    assert run.library.get("warm-corner").body == skill()["body"]


def test_a_repeated_entry_counts_once_and_one_left_unmended_is_recorded(tmp_path):
    model = reflecting({"write": [skill(), skill("other", ["Is {afterwards} there?"])]}, {"write": [skill()]})
    dropped, gated = quick_run(tmp_path / "run", orchestrator=model, settings=ONE_ROUND).rounds[1].trials
    assert "unknown placeholder" in dropped.reason
    assert [change.name for change in gated.changes] == ["warm-corner"]


def test_a_pinned_skill_keeps_the_tool_that_it_requires(tmp_path):
    tool = Tool.compose(name="look", description="Looks.")
    start = Library(
        entries=[tool, Skill.compose(name="mine", description="Mine.", requires=["look"], pinned=True)]
    )
    settings = ONE_ROUND.model_copy(update={"gate": "accuracy", "tolerance": 1})
    model = reflecting({"delete": ["look"]})
    run = quick_run(tmp_path / "run", start=start, orchestrator=model, settings=settings)
    assert run.version(run.rounds[-1].incumbent).entries == start.entries
