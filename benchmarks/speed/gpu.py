"""Scoring on a GPU with Qwen2.5-VL-7B's architecture. The weights are random: this shows speed only."""

import tempfile
import time

import torch
import transformers

from benchmarks.speed.material import THREE_CRITERIA, new_tasks
from benchmarks.timing import seconds, seconds_to_score
from editharness import Harness, Library
from editharness.judging.base import DONE, QUESTIONS
from editharness.models.local import LocalModel
from editharness.models.local.chat import Chat
from editharness.models.local.engine import Engine
from editharness.models.local.model import CALLS_ON_A_GPU
from tests.models.local.builds import qwen_config, qwen_processor, tokenizer

SIDE, GROUP, GROUPS = 384, 16, 12
INSTRUCTION = "Make it brighter."
TEXT = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 28, "vocab_size": 152064}
TEXT |= {"num_attention_heads": 28, "num_key_value_heads": 4}
TEXT |= {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}}
VISION = {
    "depth": 32,
    "hidden_size": 1280,
    "intermediate_size": 3420,
    "num_heads": 16,
    "out_hidden_size": 3584,
}


# With these, a candidate takes 17 ms. An H100 was busy for about that long in `on_a_gpu`.
SECONDS_AN_IMAGE, SECONDS_A_TOKEN = 0.005, 0.000035
TINY_TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 4000}
TINY_TEXT |= {"num_attention_heads": 1, "num_key_value_heads": 1}
TINY_TEXT |= {"rope_parameters": TEXT["rope_parameters"] | {"mrope_section": [4, 6, 6]}}
TINY_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1, "out_hidden_size": 32}


def build(text=TEXT, vision=VISION, device="cuda"):
    # One token a word, as in the real vocabulary.
    prompts = f'user assistant Yes No Original Edited image: The instruction was: "{INSTRUCTION}".'
    prompts += " Answer yes or no."
    processor = qwen_processor(
        "qwen2_5_vl", tokenizer(" ".join([prompts, *QUESTIONS.values(), *THREE_CRITERIA.criteria]))
    )
    config = qwen_config("qwen2_5_vl", text, vision)
    with torch.device(device):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).eval()
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        judge = LocalModel(folder, device=device)
        assert judge.profile.sees
    judge.engine = Engine(model, Chat(processor, SIDE), judge.usage)
    # Random weights give Yes and No no more than any other token.
    judge.engine.answer_mass = 1.0
    return judge, model, processor


@torch.inference_mode()
def plain(model, processor, task):
    """One question about each candidate, a group in one batch."""
    content = [
        {"type": "image"},
        {"type": "image"},
        {"type": "text", "text": f"{INSTRUCTION} {QUESTIONS[DONE]}"},
    ]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = [[task.sources[0].pixels(), candidate.pixels()] for candidate in task.candidates]
    inputs = processor(text=[text] * GROUP, images=images, return_tensors="pt").to("cuda")
    return model(**inputs, logits_to_keep=1, use_cache=False).logits.cpu()


def on_a_gpu(seed):
    if not torch.cuda.is_available():
        return "not run, since there is no GPU"
    judge, model, processor = build()
    harness = Harness(Library(entries=[THREE_CRITERIA]), judge=judge, cache=False)
    tasks = list(new_tasks(seed, 1 + GROUPS, GROUP, (SIDE, SIDE)))
    ours = GROUP * GROUPS / seconds_to_score(harness, tasks)
    model.model.visual.config._attn_implementation = "sdpa"
    plain(model, processor, tasks[0])
    stock = GROUP * GROUPS / seconds(lambda: [plain(model, processor, task) for task in tasks[1:]])
    return (
        f"{ours:.1f} candidates a second under seven criteria on {torch.cuda.get_device_name()}, against "
        f"{stock:.1f} for plain batched transformers with one question: {ours / stock:.1f} times as many"
    )


def overlap_with_a_stand_in(seed):
    """The real host work around a tiny model on the CPU, which sleeps for as long as a GPU would compute."""
    torch.set_num_threads(1)
    slept = []

    def sleep(duration):
        slept.append(duration)
        time.sleep(duration)

    def rate(calls, seed):
        judge, model, _ = build(TINY_TEXT, TINY_VISION, "cpu")
        judge.concurrency = calls
        # The sizes of a batch and of a pass on a GPU.
        judge.engine._vision._batch, judge.engine._prefixes._tokens_a_pass = 32, 8192
        model.model.visual.register_forward_pre_hook(
            lambda _, __, named: sleep(SECONDS_AN_IMAGE * len(named["grid_thw"])), with_kwargs=True
        )
        model.model.language_model.register_forward_hook(
            lambda _, __, output: sleep(SECONDS_A_TOKEN * output[0].shape[1])
        )
        harness = Harness(Library(entries=[THREE_CRITERIA]), judge=judge, cache=False)
        return GROUP * GROUPS / seconds_to_score(harness, new_tasks(seed, 1 + GROUPS, GROUP, (SIDE, SIDE)))

    in_turn, overlapped = rate(1, seed), rate(CALLS_ON_A_GPU, seed + 1)
    asleep = 1000 * sum(slept) / (2 * GROUP * (1 + GROUPS))
    return (
        f"{overlapped:.1f} candidates a second against {in_turn:.1f} with no overlap: "
        f"{overlapped / in_turn:.2f} times as many. The stand-in sleeps {asleep:.0f} ms a candidate"
    )
