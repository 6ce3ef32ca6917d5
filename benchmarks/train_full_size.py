"""Memory, time and the first ratio of the shipped configuration, on a GPU, at the size of FLUX.2-klein-4B.

    python -m benchmarks.train_full_size

The weights are random and so are the rewards: this says what an epoch costs, not what it learns.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from diffusers import (
    AutoencoderKLFlux2,
    FlowMatchEulerDiscreteScheduler,
    Flux2KleinPipeline,
    Flux2Transformer2DModel,
)
from transformers import Qwen3Config, Qwen3ForCausalLM

from benchmarks import small_editor
from editharness.judging import Judgement
from editharness.training.config import EvaluationSettings, read_config
from editharness.training.klein import Klein
from editharness.training.trainer import train

PROMPTS = 2


class RandomReward:
    def score_batch(self, tasks):
        rng = np.random.default_rng(0)
        return [
            Judgement(id="", scores=rng.uniform(1, 5, len(task.candidates)).tolist(), ranking=[])
            for task in tasks
        ]


def full_size_pipeline():
    text = Qwen3Config(
        hidden_size=2560,
        intermediate_size=9728,
        num_hidden_layers=36,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    with torch.device("cuda"):
        transformer = Flux2Transformer2DModel(
            num_layers=5,
            num_single_layers=20,
            num_attention_heads=24,
            joint_attention_dim=7680,
            guidance_embeds=False,
        ).bfloat16()
        parts = AutoencoderKLFlux2().bfloat16().eval(), Qwen3ForCausalLM(text).bfloat16().eval()
    scheduler = FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    return Flux2KleinPipeline(scheduler, *parts, small_editor.tokenizer(), transformer)


def main():
    shipped = read_config(Path(__file__).parents[1] / "examples" / "flux2-klein-4b.toml")
    editor = Klein(full_size_pipeline())
    print(f"{editor.network.num_parameters() / 1e9:.2f} billion parameters, {torch.cuda.get_device_name()}")
    torch.cuda.reset_peak_memory_stats()
    with tempfile.TemporaryDirectory() as scratch:
        changes = {
            "data": small_editor.write_prompts(
                Path(scratch, "prompts.jsonl"), small_editor.scenes(PROMPTS, 0)
            ),
            "out": Path(scratch, "run"),
            "epochs": 2,
            "grpo": shipped.grpo.model_copy(update={"prompts_per_epoch": PROMPTS}),
            "evaluation": EvaluationSettings(),
        }
        train(shipped.model_copy(update=changes), editor=editor, reward=RandomReward())
        log = [json.loads(line) for line in Path(scratch, "run", "log.jsonl").read_text().splitlines()]
        size = Path(scratch, "run", "adapter", "pytorch_lora_weights.safetensors").stat().st_size
    print(f"peak memory {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB, adapter {size / 1e6:.0f} MB")
    print(f"{log[-1]['seconds'] / PROMPTS:.1f} s a group of {shipped.grpo.group_size}")
    for row in log:
        print(row)


if __name__ == "__main__":
    main()
