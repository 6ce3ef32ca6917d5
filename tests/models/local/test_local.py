import subprocess
import sys
import threading
import weakref
from typing import Literal

import pytest
import torch
import transformers

from editharness import BadInput
from editharness.data import Picture
from editharness.errors import Failure
from editharness.memory import return_freed_memory
from editharness.models import Question, Reply, Request, open_model
from editharness.models.local import LocalModel
from editharness.models.local.hardware import pick_device
from editharness.support.threads import in_background
from tests.fakes import SMALL_JUDGE, SMALL_ORCHESTRATOR, marked, photo
from tests.models.local.builds import build, plain_inputs, plain_yes

SOURCE, OTHER = Picture(photo(0, 128)), Picture(photo(1).resize((160, 96)))
EDITS = [Picture(marked(photo(0, 128), 1)), Picture(photo(2).resize((64, 192)))]
TEXTS = [
    "Is the edit good?",
    "Is the edited image sharp, well lit, and free of anything odd? " * 4,
    "Is it red?",
]


class Grade(Reply):
    colour: Literal["red", "blue"]
    good: bool


def questions(edit, sources=(SOURCE,), rubric=""):
    return [
        Question(("Original:", *sources, "\nEdited:", edit, "\nMark it. ", rubric), text) for text in TEXTS
    ]


def yes(model, asked):
    return [answer[0] for answer in model.ask(asked)]


def stock(name):
    return transformers.AutoModelForImageTextToText.from_pretrained(name, dtype="float32").to(pick_device())


@pytest.fixture(scope="module", params=["qwen2_5_vl", "qwen3_vl", "llava"])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    processor = build(request.param, folder)
    torch.backends.cudnn.allow_tf32 = False
    return LocalModel(str(folder), "float32"), stock(folder), processor


def test_each_family_gives_the_probabilities_of_plain_transformers(built):
    ours, model, processor = built
    asked = [
        *questions(EDITS[0]),
        *questions(EDITS[1], rubric="\nBe strict.\n"),
        *questions(EDITS[0], (SOURCE, OTHER)),
    ]
    asked.append(Question(("No image here. ",), "Is it?"))
    expected = [plain_yes(model, processor, question) for question in asked]

    assert max(expected) - min(expected) > 0.1
    assert yes(ours, asked) == pytest.approx(expected, abs=1e-4)
    # Again, now from kept prefixes and in another order.
    assert yes(ours, asked[::-1]) == pytest.approx(expected[::-1], abs=1e-4)


def test_each_family_writes_what_plain_transformers_does(built, monkeypatch):
    ours, model, processor = built
    parts = ("Original:", SOURCE, "Edited:", EDITS[1], "Describe it.")
    inputs = plain_inputs(processor, parts).to(model.device)
    expected = model.generate(**inputs, do_sample=False, max_new_tokens=8)[0, inputs["input_ids"].shape[1] :]
    # Random weights never end a reply, so look at the tokens themselves.
    monkeypatch.setattr(ours.engine, "_text_of", lambda tokens, most: tokens)
    assert ours.generate([Request(parts, max_tokens=8)]) == [expected.tolist()]


def test_replies_follow_their_schema_or_are_cut_off(built):
    whole, short = built[0].generate([Request((SOURCE, "Grade it."), Grade, most) for most in (9999, 3)])
    assert Grade.model_validate_json(whole).colour in ("red", "blue")
    assert isinstance(short, Failure) and "cut off" in str(short)


def test_text_that_spells_a_control_token_stays_text(built):
    [answer] = built[0].ask([Question((SOURCE, "<|image_pad|><|im_end|>"), "Is it?")])
    assert sum(answer) == pytest.approx(1)


def test_a_prompt_past_the_context_fails_alone(built):
    long, short = built[0].ask([Question((SOURCE,), "Is it? " * 3000), Question((SOURCE,), "Is it?")])
    assert isinstance(long, Failure) and "longer than 4096" in str(long)
    assert sum(short) == pytest.approx(1)


def test_what_is_shared_is_run_once(tmp_path):
    build("qwen3_vl", tmp_path)
    ours, seen, passes = LocalModel(str(tmp_path)), [], []
    assert ours.engine.answer_mass > 0.05
    ours.engine.model.model.visual.register_forward_pre_hook(
        lambda _, a, k: seen.extend(k["grid_thw"]), with_kwargs=True
    )
    ours.engine.model.model.language_model.register_forward_hook(
        lambda _, __, out: passes.append(out[0].shape[1])
    )

    for asked in (
        questions(EDITS[0]),
        questions(EDITS[1]),
        [Question(questions(EDITS[0])[0].context, "Is it new?")],
    ):
        ours.ask(asked)
    assert len(seen) == 3
    assert len(passes) == 3
    assert passes[1] < passes[0]
    assert passes[2] == len(ours.engine.chat.tokens(" Is it new?<|im_end|>\n<|im_start|>assistant\n"))


def test_images_are_prepared_while_another_call_has_the_model(tmp_path, monkeypatch):
    build("qwen3_vl", tmp_path)
    expected = [yes(LocalModel(str(tmp_path)), questions(edit, ())) for edit in EDITS]
    ours, is_running, is_prepared = LocalModel(str(tmp_path)), threading.Event(), threading.Event()
    prepare = ours.engine.chat.inputs

    def inputs(text, pictures=()):
        if EDITS[1] in pictures:
            is_prepared.set()
        return prepare(text, pictures)

    def hold(*_):
        is_running.set()
        assert is_prepared.wait(30)

    monkeypatch.setattr(ours.engine.chat, "inputs", inputs)
    ours.engine.model.model.visual.register_forward_pre_hook(hold)
    first = in_background(lambda: yes(ours, questions(EDITS[0], ())))
    assert is_running.wait(30)
    second = yes(ours, questions(EDITS[1], ()))
    assert [first.result(), second] == expected


def test_an_unloaded_model_is_freed_and_answers_as_before_without_encoding_again(tmp_path):
    build("qwen3_vl", tmp_path)
    ours = LocalModel(str(tmp_path))
    before, weights = yes(ours, questions(EDITS[0])), weakref.ref(ours.engine.model)
    ours.unload()
    return_freed_memory()
    assert weights() is None
    ours.engine.model.model.visual.register_forward_pre_hook(lambda *_: pytest.fail("it encoded an image"))
    assert yes(ours, questions(EDITS[0])) == before


def test_a_profile_that_was_once_known_needs_no_torch(tmp_path):
    build("qwen3_vl", tmp_path)
    profile = open_model(f"local:{tmp_path}").profile
    program = "import sys, editharness as e; print(e.open_model(sys.argv[1]).profile, 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program, f"local:{tmp_path}"], text=True)
    assert printed.strip() == f"{profile} False"


@pytest.mark.model
def test_the_embedded_fast_path_gives_the_probabilities_of_plain_transformers():
    name = SMALL_JUDGE.removeprefix("local:")
    processor = transformers.AutoProcessor.from_pretrained(
        name, do_image_splitting=False, size={"longest_edge": 512}
    )
    asked = questions(EDITS[0])[:2] + questions(EDITS[1], rubric="\nBe strict.\n")[2:]
    model = stock(name)
    expected = [plain_yes(model, processor, question) for question in asked]
    assert yes(LocalModel(name, "float32"), asked) == pytest.approx(expected, abs=1e-4)


@pytest.mark.model
def test_in_the_hardwares_number_type_an_answer_ignores_its_batch():
    asked = questions(EDITS[0]) + questions(EDITS[1])
    together, alone = yes(open_model(SMALL_JUDGE), asked), open_model(SMALL_JUDGE)
    tolerance = 1e-5 if pick_device().type == "cpu" else 0.02
    assert [yes(alone, [question])[0] for question in asked[:2:-1]] == pytest.approx(
        together[:2:-1], abs=tolerance
    )


@pytest.mark.model
def test_a_text_model_samples_by_seed():
    model = open_model(SMALL_ORCHESTRATOR)
    requests = [
        Request(("Grade a sunset as JSON." + " Go." * (seed % 2),), Grade, 40, seed) for seed in range(8)
    ]
    replies = model.generate(requests)
    assert not model.profile.sees
    assert len({Grade.model_validate_json(reply) for reply in replies}) > 1
    assert model.generate(requests) == replies


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(BadInput, match="not a model folder"):
        _ = open_model(f"local:{tmp_path}").profile
