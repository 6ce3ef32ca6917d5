import json

import pytest

from editharness import Harness, Library
from editharness.data import Picture
from editharness.library import Output, Skill, Tool
from tests.fakes import FakeModel, marked, photo, quality_of

SOURCE = photo()
CANDIDATES = [marked(SOURCE, quality) for quality in (0.25, 1, 0.5)]
SKILL = Skill.compose(name="corner", description="Corners.", rubric="Red corners win.", always=True)
QUERY = Tool.compose(
    name="ask", description="Asks.", runs="query", always=True, outputs=[Output(name="red", type="boolean")]
)
INLINE = Tool.compose(name="count", description="Counts.", protocol=["Count corners."], always=True)
INSTRUMENT = Tool.compose(
    name="extent", description="Extent.", runs="instrument", instrument="change", always=True
)


def pictures(request):
    return [part for part in request.parts if isinstance(part, Picture)]


def judge_calling(*calls, red=True, better=None):
    """Makes `calls` in order, then gives the verdict that the marks deserve."""
    waiting = iter(calls)

    def reply(request):
        fields = [field.alias or name for name, field in request.schema.model_fields.items()]
        grades = (
            [1 + round(4 * quality_of([picture])) for picture in pictures(request)[1:]]
            if fields != ["red"]
            else []
        )
        if "tool" in fields:
            usual = {
                "doubt": "",
                "tool": "no tool",
                "images": ["edited"],
                "region": "whole",
                "question": "Red?",
            }
            return usual | next(waiting, {})
        if "better" in fields:
            honest = "A" if grades[0] > grades[1] else "B"
            return dict.fromkeys(fields, 2) | {"explanation": "", "better": better or honest}
        if "explanation" in fields:
            return {"explanation": "By the corner.", "score": grades[0], "scores": grades}
        return {"red": red} if fields == ["red"] else dict.fromkeys(fields, "noted")

    return FakeModel(reply=reply)


def score(judge, mode="reasoned", entries=(), candidates=CANDIDATES[:1], orchestrator=None, **settings):
    library = Library(**{"entries": entries, "mode": mode, "base": False} | settings)
    harness = Harness(library, judge=judge, orchestrator=orchestrator or FakeModel(), cache=False)
    return harness.score("Mark it.", SOURCE, candidates)


@pytest.mark.parametrize(
    ("mode", "scores", "requests"),
    [("reasoned", [2, 5, 3], 3), ("joint", [2, 5, 3], 1), ("pairwise", [1, 5, 3], 6)],
)
def test_without_a_base_the_verdict_is_the_score(mode, scores, requests):
    judge = judge_calling()
    judgement = score(judge, mode, candidates=CANDIDATES)
    assert (judgement.scores, judgement.ranking, len(judge.requests)) == (scores, [[1], [2], [0]], requests)


def test_with_the_base_the_verdict_is_one_finding_and_floors_hold():
    judgement = score(judge_calling(), candidates=[CANDIDATES[1], SOURCE], base=True)
    assert [finding.entry for finding in judgement.findings[0]] == ["verdict", *["base"] * 4]
    assert judgement.scores[0] > 4 and judgement.scores[1] == 1


def test_the_whole_chain_is_kept():
    judge = judge_calling({"tool": "ask"}, {"tool": "count"}, {"tool": "extent"})
    [steps] = score(judge, entries=[SKILL, QUERY, INLINE, INSTRUMENT]).reasoning
    assert [step.kind for step in steps] == ["rubric", *["call", "observation"] * 3, "verdict"]
    asked, followed, measured = (step.text for step in steps if step.kind == "observation")
    assert (json.loads(asked), followed) == ({"red": True}, "noted")
    assert "top left" in measured
    assert all(text in judge.requests[-1].parts[-1] for text in ("Red corners win.", asked, "top left"))


def test_a_tool_gets_the_real_pixels_of_the_named_images_and_region():
    judge = judge_calling({"tool": "ask", "images": ["edited"], "region": "top left"})
    score(judge, entries=[QUERY])
    [shown] = pictures(judge.requests[1])
    assert shown.pixels().tobytes() == CANDIDATES[0].crop((0, 0, 48, 48)).tobytes()


def test_there_are_at_most_five_calls():
    endless = [{"tool": "ask", "question": f"Number {n}?"} for n in range(9)]
    [steps] = score(judge_calling(*endless), entries=[QUERY]).reasoning
    assert sum(step.kind == "call" for step in steps) == 5


def test_a_required_tool_cannot_be_skipped():
    entries = [SKILL.model_copy(update={"requires": ("ask",)}), QUERY]
    assert score(judge_calling({"tool": "ask"}), entries=entries).scores == [2]
    assert score(judge_calling(), entries=entries).scores == [None]


def test_a_tool_reply_outside_its_schema_leaves_the_candidate_unscored():
    judgement = score(judge_calling({"tool": "ask"}, red="perhaps"), entries=[QUERY])
    assert (judgement.scores, judgement.ranking) == ([None], [])
    assert "unreadable reply" in judgement.error


@pytest.mark.parametrize("mode", ["reasoned", "joint", "pairwise"])
@pytest.mark.parametrize("text", ["I like both.", '{"explanation": "", "score": 9}', "{"])
def test_an_unreadable_verdict_is_never_a_tie(mode, text):
    judgement = score(FakeModel(reply=lambda request: text), mode, candidates=CANDIDATES)
    assert (judgement.scores, judgement.ranking) == ([None] * 3, [])


def test_json_in_a_fence_is_read():
    assert score(FakeModel(reply=lambda request: '```json\n{"explanation": "", "score": 4}\n```')).scores == [
        4
    ]


def test_pairwise_reports_a_judge_that_follows_the_order():
    assert score(judge_calling(), "pairwise", candidates=CANDIDATES).order_disagreement == 0
    biased = score(judge_calling(better="A"), "pairwise", candidates=CANDIDATES)
    assert (biased.order_disagreement, biased.ranking) == (1, [[0, 1, 2]])
    assert "takes 2 to 16" in score(judge_calling(), "pairwise").error


@pytest.mark.parametrize("sees", [True, False])
def test_the_orchestrator_routes_from_names_and_descriptions(sees):
    entries = [entry.model_copy(update={"always": False}) for entry in (SKILL, INLINE)]
    orchestrator, judge = (
        FakeModel(reply=lambda request: {"corner": True, "count": False}, sees=sees),
        judge_calling(),
    )
    score(judge, entries=entries, candidates=CANDIDATES, orchestrator=orchestrator, router="orchestrator")

    [routing] = orchestrator.requests
    assert len(pictures(routing)) == sees
    assert "Corners." in routing.parts[-1] and "Red corners win." not in routing.parts[-1]
    assert (
        "Red corners win." in judge.requests[0].parts[-1]
        and "Count corners." not in judge.requests[0].parts[-1]
    )
