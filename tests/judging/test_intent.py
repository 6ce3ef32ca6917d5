"""Reading the instruction, and the criteria that depend on how it was read."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from editharness import Harness, Library, Task
from editharness.data import Picture
from editharness.errors import Failure
from editharness.judging import reading
from editharness.judging.asking import ask
from editharness.judging.small import kinds
from editharness.judging.small.kinds import clauses_of
from editharness.judging.small.phrases import before_and_after
from editharness.judging.small.reading import read_without_judge
from editharness.library import Skill, Tool, View
from editharness.models import Cache
from tests.fakes import SMALL_JUDGE, FakeModel, intent_reply, marked, photo, quality_of, read_the_mark

SOURCE = photo()
GOOD, POOR = marked(SOURCE, 0.9), marked(SOURCE, 0.1)


def capable(yes=read_the_mark, **intent):
    return FakeModel(yes, lambda request: intent_reply(**intent), capable=True)


def judged(judge, *entries, instruction="Replace the cup with a vase.", candidates=(GOOD, POOR)):
    return Harness(Library(entries=entries), judge=judge, cache=False).score(instruction, SOURCE, candidates)


def skill(criterion, **fields):
    return Skill.compose(name="mine", description="Mine.", criteria=[criterion], always=True, **fields)


def own(judgement, entry="mine", candidate=0):
    return {finding.name: finding for finding in judgement.findings[candidate] if finding.entry == entry}


@pytest.mark.parametrize(
    ("request_", "before", "after"),
    [
        ("Replace the zebra with a horse.", "a zebra", "a horse"),
        ("Could you put an owl in place of the cat?", "a cat", "an owl"),
        ("please remove the cables from the photo", "cables", ""),
        ("Make the blue car red", "", "a red car"),
        ("The doors should be dark green.", "", "dark green doors"),
        ("Give the girl a balloon", "", "a girl with a balloon"),
        ("Turn this photo into a watercolour", "", "a watercolour"),
        ('Write "Open" on the door', "", 'the words "open"'),
        ("把杯子变成红色", "", ""),
    ],
)
def test_phrases_by_grammar(request_, before, after):
    assert before_and_after(request_) == (before, after)


PIECES = [*"ab ,.;{}\n\N{FULLWIDTH COMMA}把", "keep ", "make ", " with ", " the "]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=80).map("".join))
def test_any_text_has_clauses_and_short_phrases(text):
    assert 1 <= len(clauses := clauses_of(text)) <= 64
    assert all(len(phrase.split()) <= 16 for clause in clauses for phrase in before_and_after(clause))


@pytest.mark.model
@pytest.mark.parametrize(
    ("instruction", "read"),
    [
        ("Put a bow on the kitten, keeping the rest of the image unchanged.", "local; a bow on the kitten"),
        ("Remove the bicycle. " + "Do not change anything else. " * 200, "local; a bicycle → gone"),
        ("Make the image very slightly warmer.", "tone"),
        ("将整张图片模糊处理", "restore, blur"),
        ("Améliore la netteté de la photo", "restore, sharpening"),
        ("Don't change anything.", "none"),
    ],
    ids=lambda text: text[:20],
)
def test_the_embedded_reader(instruction, read):
    assert str(read_without_judge(Harness(judge=FakeModel()).models, instruction)) == read


@pytest.mark.model
@pytest.mark.parametrize("instruction", ["Preserve only the face.", "Make it look natural and realistic."])
def test_a_request_that_is_worded_like_a_protection_does_not_ask_for_nothing(instruction):
    intent = read_without_judge(Harness(judge=FakeModel()).models, instruction)
    assert not intent.asks_for("none")


def test_without_its_model_the_reader_goes_by_words(monkeypatch):
    monkeypatch.setattr(kinds, "is_at_hand", lambda *_: False)
    shares = kinds.label_clauses(["Crop it to the middle", "Remove the bicycle"], Cache())
    assert [max(each, key=each.get) for each in shares] == ["frame", "local"]


@pytest.mark.model
def test_a_small_model_fails_the_quiz():
    models = Harness(judge=SMALL_JUDGE).models
    assert not reading.is_capable(models, models.judge)


def test_a_model_that_answers_the_quiz_rightly_is_capable_and_a_failure_decides_nothing(monkeypatch):
    monkeypatch.setattr(reading, "ask", ask)

    def knowing(question):
        return next((0.1 + 0.8 * right for text, right in reading.QUIZ.items() if text in question.text), 0.7)

    assert "would please" in own(judged(FakeModel(knowing, lambda request: intent_reply())), "base")
    assert "would please" not in own(judged(FakeModel(lambda question: 0.7)), "base")
    assert judged(FakeModel(lambda question: Failure("refused"))).scores == [None, None]


def test_a_capable_judge_reads_each_instruction_once_and_its_checklist_is_pooled():
    judge = capable(
        lambda q: 0.2 if "tall" in q.text else 0.8, after="a vase", checklist=["Is it tall?", "Is it whole?"]
    )
    tasks = [Task.of("Add a tall vase.", SOURCE, [candidate]) for candidate in (GOOD, POOR)]
    first, second = Harness(judge=judge, cache=False).score_batch(tasks)

    assert len(judge.requests) == 1
    assert str(first.intent) == str(second.intent) == "local; a vase"
    base = own(first, "base")
    assert base["result shown"].question == "Does the edited image show a vase?"
    assert (base["checklist"].value, base["worst of checklist"].value) == (0.5, 0.2)
    assert base["worst of checklist"].question == "Is it tall?"


def test_an_unreadable_intent_leaves_the_task_unscored():
    judgement = judged(FakeModel(reply=lambda request: "Sorry.", capable=True))
    assert judgement.scores == [None, None] and "reading the instruction failed" in judgement.error


def test_a_small_judge_is_asked_what_it_sees_and_a_removal_counts_the_other_way():
    added, removed = (
        own(judged(FakeModel(), instruction=f"{verb} a cup."), "base") for verb in ("Add", "Remove")
    )
    assert added["result seen"].question == removed["result seen"].question == "Does this image show a cup?"
    assert added["result seen"].value == pytest.approx(1 - removed["result seen"].value)
    assert added["rise over source"].value == -removed["rise over source"].value > 0


def test_placeholders_are_filled_and_a_criterion_without_its_phrase_is_skipped():
    entry = skill("Is {after} where {before} was?", rubric="Look for {after}.")
    [finding] = own(judged(judge := FakeModel(), entry)).values()
    assert (finding.name, finding.question) == (entry.criteria[0], "Is a vase where a cup was?")
    assert any("Look for a vase." in question.context[-1] for question in judge.questions)
    assert own(judged(FakeModel(), entry, instruction="Add a vase.")) == {}


def test_an_instruments_parameters_take_placeholders_as_json_text(monkeypatch):
    seen = []
    monkeypatch.setattr("editharness.instruments.expected.embed_image", lambda *_: np.ones(2))
    monkeypatch.setattr(
        "editharness.instruments.expected.embed_phrase", lambda p, _: seen.append(p) or np.ones(2)
    )
    tool = Tool.compose(
        name="mine",
        description="Mine.",
        runs="instrument",
        instrument="expected",
        always=True,
        parameters={"phrase": "{after}"},
    )
    assert "likeness" in own(judged(capable(after='the "x\\" sign'), tool))
    assert set(seen) == {'the "x\\" sign'}


def test_a_view_chooses_what_is_shown():
    judge = FakeModel()
    judged(judge, skill("Is it neat?", view=View(images="alone", region="main change")), candidates=[GOOD])
    [(shown, _)] = [question.context for question in judge.questions if "neat" in question.text]
    assert shown.pixels().width < GOOD.width / 2


def test_against_the_source_asks_the_source_once_for_all_candidates():
    judge = FakeModel()
    judgement = judged(judge, skill("Is it red?", against_source=True))
    rises = [own(judgement, candidate=index)["Is it red?"].value for index in (0, 1)]
    source = 0.3 + 0.6 * quality_of([Picture(SOURCE)])
    assert rises[0] == pytest.approx(np.log(0.84 / 0.16) - np.log(source / (1 - source)), abs=0.02)
    assert sum("Is it red?" in question.text for question in judge.questions) == 3


def test_an_entry_is_limited_to_its_kinds():
    entry = skill("Is it warm?", kinds=("tone",))
    assert own(judged(FakeModel(), entry)) == {} != own(judged(FakeModel(), entry, instruction="Tint it."))


def test_where_yes_is_bad_a_yes_costs_what_a_no_would():
    def scores(criterion, chance):
        return judged(
            FakeModel(lambda q: chance if q.text.startswith("Is it so? A") else 0.7), skill(criterion)
        ).scores

    assert scores("Is it so? (yes is bad)", 0.99) == pytest.approx(scores("Is it so?", 0.01))
    assert scores("Is it so? (yes is bad)", 0.99)[0] < scores("Is it so? (yes is bad)", 0.01)[0] - 1


def test_a_stating_judge_may_describe_before_it_answers():
    def reply(request):
        return dict.fromkeys(request.schema.model_fields, 50) | {"description": "A vase on a table."}

    judge = FakeModel(reply=reply, reading="stated")
    judgement = judged(judge, skill("Is it right?", describes=True), instruction="Mark it.")
    assert next(iter(judge.requests[0].schema.model_fields)) == "description"
    assert own(judgement)["Is it right?"].evidence == "A vase on a table."


def test_transparency_is_content():
    oval = Image.new("L", SOURCE.size)
    ImageDraw.Draw(oval).ellipse((20, 20, 76, 76), 255)
    product = Image.composite(SOURCE, Image.new("RGB", SOURCE.size, "white"), oval)
    cut_out, logo = product.copy(), Image.new("RGB", SOURCE.size, "white")
    for image in (cut_out, logo):
        image.putalpha(oval)
    harness = Harness(judge=FakeModel(lambda question: 0.8))

    assert Picture(cut_out).digest != Picture(product).digest
    assert Picture(Picture(logo).encoded()).opacity.tobytes() == oval.tobytes()
    scores = harness.score("Cut out the product.", product, [cut_out, logo, product]).scores
    assert scores[0] > 3 and scores[1] > 1 == scores[2]
    # An editor that only flattens a transparent source has done nothing.
    assert harness.score("Add a hat.", cut_out, [product, cut_out]).scores == [1, 1]


def test_an_instruction_of_no_kind_does_not_excuse_the_untouched_source():
    judge = capable(local=0, effects=["blank"])
    assert judged(judge, instruction="Make it all white.", candidates=[SOURCE]).scores == [1]


@pytest.mark.parametrize("filler", " .")
def test_a_long_run_of_one_character_is_split_quickly(filler):
    started = time.process_time()
    assert len(clauses_of(f"a{filler * 30_000}b")) == 1
    assert time.process_time() - started < 1
