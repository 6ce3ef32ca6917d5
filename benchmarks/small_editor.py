"""A small editor with the architecture of FLUX.2-klein, and the recolouring task that it is taught badly.

A scene is a coloured box on a grey, mottled ground, 8 cells by 8, shown at 64 pixels. The editor is
pre-trained on careless edits, which leaves a reward something to teach.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from diffusers import (
    AutoencoderKLFlux2,
    FlowMatchEulerDiscreteScheduler,
    Flux2KleinPipeline,
    Flux2Transformer2DModel,
)
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

CELLS, SIDE, TOKENS = 8, 64, 4
COLOURS = {"red": (0.85, 0.12, 0.12), "green": (0.12, 0.65, 0.15), "blue": (0.12, 0.2, 0.85)}


@dataclass(frozen=True)
class Scene:
    cells: np.ndarray
    box: np.ndarray
    colour: str

    @classmethod
    def draw(cls, rng):
        cells = (rng.uniform(0.35, 0.75) + rng.uniform(-0.08, 0.08, (CELLS, CELLS, 1))).repeat(3, axis=2)
        box = np.zeros((CELLS, CELLS), dtype=bool)
        height, width = rng.integers(3, 6, size=2)
        top, left = rng.integers(CELLS - height + 1), rng.integers(CELLS - width + 1)
        box[top : top + height, left : left + width] = True
        was, wanted = rng.permutation(list(COLOURS))[:2]
        cells[box] = COLOURS[was]
        return cls(cells, box, str(wanted))

    @property
    def instruction(self):
        return f"Make the box {self.colour}"

    def recoloured(self, strength=1.0):
        return self.cells + strength * self.box[..., None] * (np.array(COLOURS[self.colour]) - self.cells)

    def errors(self, edit):
        """Mean distance from the perfect edit, in levels of 255: over the image, the box and the ground.

        It needs the box's place and the perfect edit, neither of which a reward is given.
        """
        distance = np.abs(np.asarray(edit, dtype=float) - np.asarray(picture(self.recoloured())))
        by_cell = distance.reshape(CELLS, SIDE // CELLS, CELLS, SIDE // CELLS, 3).mean(axis=(1, 3, 4))
        return by_cell.mean(), by_cell[self.box].mean(), by_cell[~self.box].mean()


def picture(cells):
    return Image.fromarray((cells * 255).round().astype(np.uint8)).resize(
        (SIDE, SIDE), Image.Resampling.NEAREST
    )


def scenes(count, seed):
    rng = np.random.default_rng(seed)
    return [Scene.draw(rng) for _ in range(count)]


def write_prompts(file: Path, drawn):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as rows:
        for index, scene in enumerate(drawn):
            name = f"{file.stem}-{index}.png"
            picture(scene.cells).save(file.parent / name)
            print(json.dumps({"instruction": scene.instruction, "source": name}), file=rows)
    return file


def tokenizer():
    words = ["<pad>", "Make", "the", "box", *COLOURS]
    by_word = Tokenizer(
        models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="<pad>")
    )
    by_word.pre_tokenizer = pre_tokenizers.Whitespace()
    return PreTrainedTokenizerFast(
        tokenizer_object=by_word, pad_token="<pad>", chat_template="{{ messages[0].content }}"
    )


def build(seed=0):
    """The pipeline, with an untrained transformer."""
    torch.manual_seed(seed)
    # The pipeline reads layers 9, 18 and 27 of its text encoder.
    text_encoder = Qwen3ForCausalLM(
        Qwen3Config(
            vocab_size=8,
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=28,
            num_attention_heads=1,
            num_key_value_heads=1,
            head_dim=8,
        )
    )
    torch.nn.init.normal_(text_encoder.model.embed_tokens.weight)
    transformer = Flux2Transformer2DModel(
        in_channels=12,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=32,
        num_attention_heads=2,
        joint_attention_dim=48,
        timestep_guidance_channels=32,
        mlp_ratio=2.0,
        axes_dims_rope=(4, 12, 12, 4),
        rope_theta=4,
        guidance_embeds=False,
    )
    # Even steps. The full model's shift suits large images: here it leaves most of the way to the last step.
    scheduler = FlowMatchEulerDiscreteScheduler()
    pipeline = Flux2KleinPipeline(scheduler, _autoencoder(), text_encoder.eval(), tokenizer(), transformer)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


@torch.no_grad()
def _autoencoder():
    """The real autoencoder, with weights set so that a latent is a cell's colour. It needs no training.

    Residual blocks are zero, so they pass their input on, and convolutions copy or average channels. That
    leaves the last norm and activation of each half. Two large, opposite channels pin the norm's spread, a
    third cancels its mean, and a shift moves the colours to where the activation is a straight line.
    """
    vae = AutoencoderKLFlux2(
        block_out_channels=(6,) * 4,
        layers_per_block=1,
        latent_channels=3,
        norm_num_groups=1,
        use_quant_conv=False,
        use_post_quant_conv=False,
        mid_block_add_attention=False,
    )
    constant, shift = 100.0, 8.0
    for name, layer in vae.named_modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.zero_()
            layer.bias.zero_()
            copy = torch.eye(*layer.weight.shape[:2])
            if "downsamplers" in name:
                layer.weight[:, :, :2, :2] = copy[..., None, None] / 4
            elif "resnets" not in name:
                layer.weight[:, :, 1, 1] = copy
    for half in (vae.encoder, vae.decoder):
        half.conv_in.bias[3:5] = torch.tensor([constant, -constant])
        half.conv_in.weight[5, :, 1, 1] = -1
        half.conv_norm_out.weight.fill_(constant / 3**0.5)
        half.conv_norm_out.bias.fill_(shift)
        half.conv_out.bias[:3] = -shift
    vae.bn.running_var.fill_(0.25)
    return vae.eval()


def pretrain(pipeline, steps, seed=0, batch=16):
    """Flow matching on careless edits: the box goes a random part of the way to the colour that was asked."""
    rng = np.random.default_rng([seed, 1])
    torch.manual_seed(seed)
    network, device = pipeline.transformer, pipeline.device
    with torch.no_grad():
        texts, text_positions = pipeline.encode_prompt(
            [f"Make the box {colour}" for colour in COLOURS], max_sequence_length=TOKENS
        )
    grid = torch.empty(1, 12, CELLS // 2, CELLS // 2)
    positions = torch.cat([pipeline._prepare_latent_ids(grid), pipeline._prepare_image_ids([grid])], dim=1)

    def tokens(cells):
        latents = torch.tensor(np.stack(cells), dtype=torch.float32, device=device).permute(0, 3, 1, 2)
        return pipeline._pack_latents(pipeline._patchify_latents((latents * 2 - 1).contiguous() / 0.5))

    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.95), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 8e-3, total_steps=steps, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(steps):
        drawn = [Scene.draw(rng) for _ in range(batch)]
        target = tokens([scene.recoloured(strength=rng.uniform()) for scene in drawn])
        noise, time = torch.randn_like(target), torch.rand(batch, device=device).sqrt()
        noisy = torch.lerp(target, noise, time[:, None, None])
        predicted = network(
            hidden_states=torch.cat([noisy, tokens([scene.cells for scene in drawn])], dim=1),
            timestep=time,
            encoder_hidden_states=texts[[list(COLOURS).index(scene.colour) for scene in drawn]],
            txt_ids=text_positions,
            img_ids=positions.to(device),
        ).sample
        torch.nn.functional.mse_loss(predicted[:, : target.shape[1]], noise - target).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return pipeline
