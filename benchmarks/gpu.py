"""Scoring on a GPU with Qwen2.5-VL-7B's architecture. The weights are random: this shows speed only.

python -m benchmarks.gpu
"""

import tempfile
import time

import numpy as np
import torch
import transformers
from PIL import ImageEnhance, ImageOps

from benchmarks.fast_path import SKILL
from editharness import Harness, Library, Task
from editharness.evaluation.drawing import photograph
from editharness.judging.base import CRITERIA, PRAISE
from editharness.models.local import LocalModel
from editharness.models.local.chat import Chat
from editharness.models.local.engine import Engine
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


def groups(count, seed):
    rng = np.random.default_rng(seed)
    for index in range(count):
        photo = photograph(("astronaut.png", "coffee.png", "rocket.jpg")[index % 3])
        source = ImageOps.fit(photo, (SIDE, SIDE), bleed=rng.uniform(0, 0.2))
        edits = [ImageEnhance.Brightness(source).enhance(gain) for gain in rng.uniform(1.15, 1.6, GROUP)]
        yield Task.of(INSTRUCTION, source, edits)


def build():
    # One token a word, as in the real vocabulary.
    prompts = f'user assistant Yes No Original Edited image: The instruction was: "{INSTRUCTION}".'
    prompts += " Answer yes or no."
    processor = qwen_processor(
        "qwen2_5_vl", tokenizer(" ".join([prompts, *CRITERIA, PRAISE, *SKILL.criteria]))
    )
    config = qwen_config("qwen2_5_vl", TEXT, VISION)
    with torch.device("cuda"):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).eval()
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        judge = LocalModel(folder)
        assert judge.profile.sees
    judge.engine = Engine(model, Chat(processor, SIDE), judge.usage)
    return judge, model, processor


@torch.inference_mode()
def plain(model, processor, task):
    """One question about each candidate, a group in one batch."""
    content = [{"type": "image"}, {"type": "image"}, {"type": "text", "text": f"{INSTRUCTION} {CRITERIA[0]}"}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = [[task.sources[0].pixels(), candidate.pixels()] for candidate in task.candidates]
    inputs = processor(text=[text] * GROUP, images=images, return_tensors="pt").to("cuda")
    return model(**inputs, logits_to_keep=1, use_cache=False).logits.cpu()


def rate(work, seed):
    work(list(groups(2, seed + 100)))
    tasks = list(groups(GROUPS, seed))
    start = time.perf_counter()
    work(tasks)
    return GROUP * GROUPS / (time.perf_counter() - start)


def main():
    judge, model, processor = build()
    harness = Harness(Library(entries=[SKILL]), judge=judge, cache=False)

    def ours(tasks):
        assert not any(judgement.error for judgement in harness.score_many(tasks))

    fast = rate(ours, 0)
    model.model.visual.config._attn_implementation = "sdpa"
    slow = rate(lambda tasks: [plain(model, processor, task) for task in tasks], 1)
    print(f"{torch.cuda.get_device_name()}, groups of {GROUP} at {SIDE} pixels")
    print(f"editharness, seven criteria: {fast:.1f} candidates a second, {fast / slow:.1f} times as many")
    print(f"plain batched transformers, one question: {slow:.1f} candidates a second")


if __name__ == "__main__":
    main()
