"""A local model in someone else's process, on hardware that is short of something."""

import logging
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
import transformers
from PIL import Image

from editharness import BadInput, memory
from editharness.data import Picture
from editharness.errors import Outage
from editharness.models import Question, Request, open_model
from editharness.models.local import LocalModel, hardware, loading
from editharness.models.local.chat import Chat
from tests.fakes import photo
from tests.models.local.builds import build

ASKED = [Question(("See:", Picture(photo(n, 128)), " Mark it. " * 30), "Is it good?") for n in range(6)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    build("qwen3_vl", folder := tmp_path_factory.mktemp("model"))
    return str(folder)


@pytest.fixture
def gpus(monkeypatch):
    """Two cards of 24 GB, as far as torch's questions about them go."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda device: SimpleNamespace(total_memory=24e9)
    )
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (20e9, 24e9))


def test_loading_and_asking_change_nothing_in_the_process(folder, monkeypatch):
    settings = []
    monkeypatch.setattr(
        memory.ctypes, "CDLL", lambda _: SimpleNamespace(mallopt=lambda *a: settings.append(a))
    )
    monkeypatch.setattr(memory, "_may_tune", type(memory._may_tune)())
    transformers.logging.set_verbosity_warning()
    randomness = torch.get_rng_state()
    LocalModel(folder).ask(ASKED[:1])
    assert settings == [] and transformers.logging.get_verbosity() == logging.WARNING
    assert torch.equal(torch.get_rng_state(), randomness) and torch.is_grad_enabled()


def test_the_command_line_may_tune_the_allocator():
    program = (
        "from editharness import cli, memory\ntry: cli.main()\nfinally: print(memory._may_tune.is_set())"
    )
    shown = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True).stdout
    assert shown.endswith("True\n")


def test_the_device_and_number_type_can_be_chosen(folder):
    model = open_model(f"local:{folder}", device="cpu", number_type="float16")
    assert (model.engine.model.device.type, model.engine.model.dtype) == ("cpu", torch.float16)
    assert model.profile.number_type == "float16"


@pytest.mark.parametrize("choice", [{"device": "gpu"}, {"device": "cuda:63"}, {"number_type": "int4"}])
def test_a_wrong_choice_is_named(folder, choice):
    with pytest.raises(BadInput, match=r"device|number type"):
        _ = open_model(f"local:{folder}", **choice).profile


def test_qwen_2_5_is_never_run_in_float16_by_default(gpus, monkeypatch):
    assert hardware.pick_number_type(torch.device("cuda"), "qwen3_vl") == torch.float16
    assert hardware.pick_number_type(torch.device("cuda"), "qwen2_5_vl") == torch.bfloat16
    for recent, expected in ((True, torch.bfloat16), (False, torch.float32)):
        monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_, recent=recent: recent)
        assert hardware.pick_number_type(torch.device("mps"), "qwen2_5_vl") == expected


def test_the_largest_judge_follows_the_chosen_devices(gpus):
    assert hardware.largest_judge("cpu") == (None, 0)
    assert hardware.largest_judge("cuda:0,cuda:1") == ("local:Qwen/Qwen3-VL-8B-Instruct", 48)


def test_a_model_is_spread_over_the_chosen_gpus(folder, gpus, monkeypatch):
    load, asked_for = loading.load_pretrained, []

    def on_the_cpu(kind, name, *, max_memory, device_map, **options):
        import accelerate

        asked_for.append((device_map, list(max_memory)))
        model = load(kind, name, **options)
        # The hooks that carry tensors between devices, which the fast path's arguments must pass through.
        return accelerate.dispatch_model(model, {"model": "cpu", "lm_head": "cpu"}, force_hooks=True)

    expected = LocalModel(folder, "float32", "cpu").ask(ASKED)
    monkeypatch.setattr(loading, "load_pretrained", on_the_cpu)
    spread = LocalModel(folder, "float32", "cuda:0,cuda:1").ask(ASKED)
    assert asked_for == [("auto", [0, 1])]
    assert [yes for yes, _ in spread] == pytest.approx([yes for yes, _ in expected], abs=1e-4)


def test_weights_that_do_not_fit_get_a_message(folder, monkeypatch):
    def full(*given):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(loading, "for_inference", full)
    with pytest.raises(BadInput, match=r"does not fit.*--device"):
        LocalModel(folder).ask(ASKED)


def with_room_for(tokens, folder):
    def limit(module, given, named):
        if named["inputs_embeds"].shape[1] > tokens:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    model = LocalModel(folder, "float32")
    model.engine.model.model.language_model.register_forward_pre_hook(limit, with_kwargs=True)
    return model


def test_running_out_of_memory_shrinks_the_pass(folder):
    expected = [yes for yes, _ in LocalModel(folder, "float32").ask(ASKED)]
    assert [yes for yes, _ in with_room_for(400, folder).ask(ASKED)] == pytest.approx(expected, abs=1e-4)


def test_a_prompt_that_cannot_fit_is_an_outage_and_fails_alone(folder):
    model = with_room_for(100, folder)
    large, small = model.ask([ASKED[0], Question((), "Is it?")])
    assert isinstance(large, Outage) and "too little memory" in str(large) and sum(small) == pytest.approx(1)
    assert isinstance(model.generate([Request(ASKED[0].context)])[0], Outage)


@pytest.mark.parametrize(("size", "suffix"), [((450, 2), ""), ((3, 4000), "@1024")])
def test_qwen_takes_a_strip_of_any_shape(folder, size, suffix):
    [answer] = LocalModel(folder + suffix).ask([Question((Picture(Image.new("RGB", size)),), "Is it?")])
    assert sum(answer) == pytest.approx(1)


@pytest.mark.parametrize(
    "opening",
    [
        "{{ '<think>\\n' }}",
        "{{ '<think>\\n\\n</think>\\n\\n' if enable_thinking is false else '<think>\\n' }}",
    ],
    ids=["always", "with a switch"],
)
def test_thinking_is_closed_before_the_answer(folder, opening):
    processor = Chat.load(folder, 512).processor
    processor.chat_template += opening
    assert Chat(processor, 512).render(["Is it?"]).endswith("assistant\n<think>\n\n</think>\n\n")


def test_a_model_that_does_not_open_with_its_answer_cannot_judge(tmp_path):
    build("qwen3_vl", tmp_path, answers=False)
    with pytest.raises(BadInput, match="does not begin its reply with Yes or No"):
        LocalModel(str(tmp_path)).ask(ASKED)
