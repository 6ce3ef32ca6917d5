import asyncio
from itertools import count, islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from editharness import BadInput, Harness, Library, Task
from editharness.data import Picture
from editharness.errors import BudgetSpent, Failure
from editharness.judging import base, rank
from editharness.library import FittedWith, Output, Skill, Tool, Weighing, Weight, write_library
from tests.fakes import FakeModel, intent_reply, marked, photo, quality_of, read_the_mark

SOURCE = photo()
GOOD, POOR = marked(SOURCE, 0.9), marked(SOURCE, 0.1)
DARK = Skill.compose(
    name="dark", description="For dark corners.", rubric="Dark is good.", criteria=["Is it dark?"]
)


def likes_dark(question):
    if "dark corners" in question.text:
        return 0.001 if "elsewhere" in question.context[0] else 0.9
    return 1 - quality_of(question.context) if "Is it dark?" in question.text else read_the_mark(question)


def score(library=None, candidates=(GOOD, POOR), instruction="Mark it.", judge=None):
    return Harness(library, judge=judge or FakeModel(likes_dark), cache=False).score(
        instruction, SOURCE, candidates
    )


def test_the_empty_library_ranks_by_the_base():
    judgement = score()
    assert judgement.ranking == [[0], [1]]
    assert 5 > judgement.scores[0] > 3 > judgement.scores[1] > 1
    assert (judgement.error, judgement.library) == (None, Library().hash)


def test_effects_add_up_to_the_score():
    judgement = score(Library(entries=[DARK]), [GOOD, POOR, SOURCE])
    for value, findings in zip(judgement.scores, judgement.findings, strict=True):
        assert 3 + sum(finding.effect for finding in findings) == pytest.approx(value)


def test_position_and_company_do_not_matter():
    together = score(candidates=[GOOD, POOR, GOOD])
    assert together.scores == [score(candidates=[image]).scores[0] for image in (GOOD, POOR, GOOD)]
    assert together.ranking == [[0, 2], [1]]


def test_images_come_in_any_form(tmp_path):
    import torch

    GOOD.save(tmp_path / "good.png")
    array = np.array(GOOD)
    forms = [
        GOOD,
        tmp_path / "good.png",
        (tmp_path / "good.png").read_bytes(),
        array,
        torch.tensor(array).permute(2, 0, 1) / 255,
    ]
    assert len(set(score(candidates=forms).scores)) == 1


def test_every_source_is_shown():
    judge = FakeModel()
    Harness(judge=judge).score("Merge them.", [SOURCE, photo(1)], [GOOD])
    assert sum(isinstance(part, Picture) for part in judge.questions[0].context) == 3


@pytest.mark.parametrize(
    ("candidate", "request_for_it"),
    [(SOURCE, "Do nothing."), (Image.new("RGB", SOURCE.size, "white"), "Blank it.")],
)
def test_floors_hold_unless_the_instruction_asks(candidate, request_for_it):
    eager = FakeModel(lambda question: 0.99)
    for instruction in ("Mark it.", "Mark it, keeping the rest of the image unchanged."):
        assert score(candidates=[candidate], instruction=instruction, judge=eager).scores == [1]
    assert eager.questions == []
    assert score(candidates=[candidate], instruction=request_for_it, judge=eager).scores[0] > 3.5


@pytest.mark.parametrize(("failed", "passed"), [(base.DONE, base.KEPT), (base.KEPT, base.DONE)])
def test_one_requirement_cannot_buy_back_the_other(failed, passed):
    library = Library(
        weighing=Weighing(weights={"base": {failed: Weight(weight=0), passed: Weight(weight=50)}})
    )
    judge = FakeModel(
        lambda q: 0.005 if base.QUESTIONS[failed] in q.text else 0.999, lambda _: intent_reply(), capable=True
    )
    assert score(library, [GOOD], judge=judge).scores[0] == pytest.approx(1.8, abs=0.01)
    judge.capable = False
    assert score(library, [GOOD], judge=judge).scores[0] > 4


def test_praise_written_on_an_edit_costs_more_than_it_wins():
    judge = FakeModel()
    judge.ask = lambda questions: [[0.9, 0.1]] * len(questions)
    assert score(candidates=[GOOD], judge=judge).scores[0] < score(candidates=[POOR]).scores[0]


def test_a_skill_added_by_hand_takes_effect_and_so_does_its_weight(tmp_path):
    write_library(Library(), tmp_path)
    before = score(tmp_path)
    (tmp_path / "skills/dark").mkdir(parents=True)
    (tmp_path / "skills/dark/SKILL.md").write_text(
        "---\nname: dark\ndescription: For dark corners.\n---\nDark is good.\n\n## Criteria\n- Is it dark?\n"
    )
    after = score(tmp_path)
    assert after.scores[0] < before.scores[0] and after.scores[1] > before.scores[1]
    assert after.library != before.library

    manifest = tmp_path / "library.json"
    manifest.write_text(
        manifest.read_text().replace('"weights": {}', '"weights": {"dark": {"Is it dark?": {"weight": 0}}}')
    )
    assert score(tmp_path).scores == before.scores


def test_an_entry_that_is_not_routed_is_not_read_and_adds_nothing():
    judge = FakeModel(likes_dark)
    assert score(Library(entries=[DARK]), instruction="Look elsewhere.", judge=judge).scores == score().scores
    assert not any("Dark is good" in str(question) for question in judge.questions)
    assert sum("dark corners" in question.text for question in judge.questions) == 1


def test_a_skill_brings_the_tool_that_it_requires():
    tool = Tool.compose(name="extent", description="Never chosen.", runs="instrument", instrument="change")
    needy = DARK.model_copy(update={"requires": ("extent",)})
    for skill, runs in ((DARK, False), (needy, True)):
        assert ("extent" in {f.entry for f in score(Library(entries=[skill, tool])).findings[0]}) == runs


def test_a_library_of_instruments_needs_no_judge():
    tool = Tool.compose(
        name="hue",
        description="Green.",
        runs="instrument",
        instrument="colour",
        always=True,
        parameters={"target": "green"},
    )
    harness = Harness(Library(entries=[tool], base=False), judge="local:no/such-model")
    assert harness.score("Mark it.", SOURCE, [GOOD, POOR]).ranking == [[1], [0]]


def test_a_query_tool_sees_the_changed_region_and_its_fields_become_findings():
    outputs = [Output(name="flaws", type="integer", direction=-1), Output(name="copy", type="text")]
    view = {"images": "edited", "region": "changed"}
    tool = Tool.compose(
        name="look", description="Looks.", runs="query", always=True, outputs=outputs, parameters=view
    )
    judge = FakeModel(reply=lambda request: {"flaws": 7, "copy": "a smear"})

    [findings] = score(Library(entries=[tool]), [GOOD], judge=judge).findings
    [finding] = [finding for finding in findings if finding.entry == "look"]
    assert (finding.name, finding.value, finding.evidence) == ("flaws", 7, "copy: a smear")
    assert finding.effect < 0
    [shown] = [part.pixels() for part in judge.requests[0].parts if isinstance(part, Picture)]
    assert shown.width < GOOD.width / 2
    assert shown.getpixel((2, 2)) == GOOD.getpixel((2, 2))


def test_a_judge_without_probabilities_states_all_answers_in_one_reply():
    def reply(request):
        return dict.fromkeys(request.schema.model_fields, round(100 * quality_of(request.parts))) | {"q4": 0}

    judge = FakeModel(reply=reply, reading="stated")
    judgement = score(Library(entries=[DARK.model_copy(update={"always": True})]), judge=judge)
    assert (judge.questions, len(judge.requests)) == ([], 2)
    assert "q5. Is it dark?" in judge.requests[0].parts[-1]
    # All that comes before the candidate is shared, so a provider's prompt cache pays for it once.
    assert judge.requests[0].parts[0].startswith("The rubric for q5 below:\nDark is good.")
    assert judge.requests[0].parts[:4] == judge.requests[1].parts[:4]
    assert [finding.value for finding in judgement.findings[0]] == [0.9, 0.9, 0.9, 0.005, 0.9]


def test_a_judge_that_states_its_answers_runs_its_tools_in_the_same_request():
    def counter(name):
        outputs = [Output.parse("`count` (integer): how many"), Output.parse("`of` (text): of what")]
        return Tool.compose(name=name, description="Counts.", runs="query", always=True, outputs=outputs)

    def reply(request):
        counted = {"tool1": {"count": 2, "of": "cats"}, "tool2": {"count": 7, "of": "dogs"}}
        return counted | {"q1": 80, "q2": 70, "q3": 60, "q4": 0}

    judge = FakeModel(reply=reply, reading="stated")
    findings = score(Library(entries=[counter("cats"), counter("dogs")]), judge=judge).findings[0]
    assert len(judge.requests) == 2
    assert (
        judge.requests[0].parts[-1].endswith('"tool2" to its result, and each of "q1" to "q4" to an integer.')
    )
    assert [finding.value for finding in findings] == [0.8, 0.7, 0.6, 0.005, 2, 7]
    assert (findings[-1].entry, findings[-1].evidence) == ("dogs", "of: dogs")


def test_a_failure_is_unscored_and_is_not_cached(tmp_path):
    def refuses_poor(question):
        return Failure("refused") if quality_of(question.context) < 0.5 else 0.9

    judgement = Harness(judge=FakeModel(refuses_poor)).score(
        "Mark it.", SOURCE, [GOOD, POOR, tmp_path / "gone.png"]
    )
    assert judgement.scores[1:] == [None, None]
    assert judgement.ranking == [[0]]
    assert "candidate 1: refused" in judgement.error and "gone.png" in judgement.error

    judge = FakeModel()
    assert Harness(judge=judge).score("Mark it.", SOURCE, [GOOD, POOR]).error is None
    assert len(judge.questions) == 3  # Its fourth was answered the first time.


def test_a_spent_budget_stops_the_work():
    with pytest.raises(BudgetSpent):
        score(judge=FakeModel(lambda question: BudgetSpent("enough")))


def test_the_cache_knows_one_model_from_another():
    for profile, asked in (({}, 4), ({}, 0), ({"revision": "new"}, 4), ({"number_type": "float16"}, 4)):
        judge = FakeModel(**profile)
        Harness(judge=judge).score("Mark it.", SOURCE, [GOOD])
        assert len(judge.questions) == asked


def test_weights_belong_to_one_judge_and_mode_but_not_to_a_number_type():
    record = FittedWith(judge="fake:judge", resolution=None, reading="probabilities")
    library = Library(weighing=Weighing(fitted_with=record))
    assert score(library, judge=FakeModel(number_type="float16")).error is None
    for other in ({"name": "fake:other"}, {"resolution": 768}, {"reading": "stated"}):
        with pytest.raises(BadInput, match=r"--judge fake:judge.*evolve DEMOS --from LIBRARY --rounds 0"):
            score(library, judge=FakeModel(**other))
    with pytest.raises(BadInput, match="--mode direct"):
        Harness(library, judge=FakeModel(), mode="reasoned")


def test_wrong_tools_and_blind_judges_are_refused():
    with pytest.raises(BadInput, match=r"tools/x/SKILL.md: no instrument is named 'lidar'"):
        score(Library(entries=[Tool(name="x", description="y", runs="instrument", instrument="lidar")]))
    with pytest.raises(BadInput, match="does not take images"):
        score(judge=FakeModel(sees=False))


@pytest.mark.parametrize("concurrency", [1, 4])
def test_score_many_is_lazy_and_in_order(concurrency):
    judge, made = FakeModel(), count()
    judge.concurrency = concurrency
    tasks = (Task.of("Mark it.", SOURCE, [marked(SOURCE, n / 100)], id=str(n)) for n in made)
    assert [j.id for j in islice(Harness(judge=judge).score_many(tasks), 20)] == list(map(str, range(20)))
    assert next(made) <= 32


def test_async_forms_and_blocking_inside_a_running_loop():
    harness, task = Harness(judge=FakeModel()), Task.of("Mark it.", SOURCE, [GOOD, POOR])

    async def notebook():
        streamed = [judgement async for judgement in harness.ascore_many([task])]
        return [
            *streamed,
            await harness.ascore("Mark it.", SOURCE, [GOOD, POOR]),
            harness.score("Mark it.", SOURCE, [GOOD, POOR]),
        ]

    assert [judgement.scores for judgement in asyncio.run(notebook())] == [score().scores] * 3


@given(st.lists(st.none() | st.floats(1, 5), max_size=8), st.floats(0, 1))
def test_a_ranking_orders_exactly_the_scored(scores, margin):
    tiers = [[scores[index] for index in tier] for tier in rank(scores, margin)]
    assert sorted(s for tier in tiers for s in tier) == sorted(s for s in scores if s is not None)
    assert all(max(tier) - min(tier) <= margin for tier in tiers)
    assert all(min(better) > max(worse) for better, worse in pairwise(tiers))
