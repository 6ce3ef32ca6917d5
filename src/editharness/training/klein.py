"""FLUX.2-klein as an `Editor`: its diffusers pipeline, taken apart at the denoising loop."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError

from editharness.errors import BadInput, needs_extra
from editharness.training.config import EditorSettings, Sampling
from editharness.training.prompts import Prompt

with needs_extra("train"):
    from diffusers.pipelines.flux2.pipeline_flux2_klein import Flux2KleinPipeline, compute_empirical_mu
    from peft import get_peft_model_state_dict

ADAPTER_FILE = "pytorch_lora_weights.safetensors"


class Klein:
    def __init__(self, pipeline: Any, instruction_tokens: int = 512) -> None:
        self.pipeline = pipeline
        self.network = pipeline.transformer.requires_grad_(False).eval()
        self.lora_targets: Sequence[str] = [
            name
            for name, module in self.network.named_modules()
            if "transformer_blocks." in name and isinstance(module, torch.nn.Linear)
        ]
        self._instruction_tokens = instruction_tokens
        self.read = lru_cache(maxsize=16)(self._read)

    @classmethod
    def load(cls, settings: EditorSettings, device: torch.device) -> Self:
        precision = settings.precision or ("bf16" if device.type == "cuda" else "fp32")
        try:
            pipeline = Flux2KleinPipeline.from_pretrained(
                settings.model,
                dtype=torch.bfloat16 if precision == "bf16" else torch.float32,
                use_safetensors=True,
            )
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot load {settings.model} as a FLUX.2-klein pipeline: {error}") from error
        return cls(pipeline.to(device), settings.instruction_tokens)

    def flow(self, prompt: Prompt, sampling: Sampling) -> "KleinFlow":
        return KleinFlow(self, prompt, sampling)

    def save_adapter(self, folder: Path) -> None:
        # Without the metadata, a loader takes alpha to be the rank, and the adapter comes back too weak.
        self.pipeline.save_lora_weights(
            folder,
            get_peft_model_state_dict(self.network),
            transformer_lora_adapter_metadata=self.network.peft_config["default"].to_dict(),
        )

    def load_adapter(self, folder: Path) -> None:
        if not (folder / ADAPTER_FILE).is_file():
            raise BadInput(f"{folder} is not an adapter: it holds no {ADAPTER_FILE}")
        try:
            self.pipeline.load_lora_weights(folder, weight_name=ADAPTER_FILE, use_safetensors=True)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise BadInput(f"cannot load the adapter {folder}: {str(error)[:300]}") from error
        if not self.pipeline.get_active_adapters():
            raise BadInput(f"the adapter {folder} holds no weights for this editor")

    @torch.no_grad()
    def _read(self, instruction: str) -> tuple[torch.Tensor, torch.Tensor]:
        """The text's embeddings and positions."""
        text, positions = self.pipeline.encode_prompt(
            instruction, max_sequence_length=self._instruction_tokens
        )
        return text, positions


class KleinFlow:
    @torch.no_grad()
    def __init__(self, editor: Klein, prompt: Prompt, sampling: Sampling) -> None:
        self._pipeline = pipeline = editor.pipeline
        self._network = editor.network
        device, patch = self._network.device, 2 * pipeline.vae_scale_factor

        self.sources = [_scaled(source.pixels(), sampling.resolution, patch) for source in prompt.sources]
        pixels = [pipeline.image_processor.preprocess(source) for source in self.sources]
        self._source_tokens, source_positions = pipeline.prepare_image_latents(
            pixels, batch_size=1, generator=None, device=device, dtype=pipeline.vae.dtype
        )

        rows, columns = self.sources[0].height // patch, self.sources[0].width // patch
        self.shape: tuple[int, ...] = (self._network.config.in_channels, rows, columns)
        self.source_latents = self._source_tokens[:, : rows * columns].mT.reshape(1, *self.shape).float()
        positions = pipeline._prepare_latent_ids(self.source_latents).to(device)
        self._positions = torch.cat([positions, source_positions], dim=1)

        pipeline.scheduler.set_timesteps(
            sigmas=np.linspace(1, 1 / sampling.steps, sampling.steps),
            mu=compute_empirical_mu(rows * columns, sampling.steps),
            device=device,
        )
        self.times = pipeline.scheduler.sigmas.to(device)

        self._guidance = 1.0 if pipeline.config.is_distilled else sampling.guidance
        self._text = editor.read(prompt.instruction)
        self._no_text = editor.read("")

    def velocity(self, latents: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
        velocity = self._predict(latents, time, *self._text)
        if self._guidance == 1:
            return velocity
        unguided = self._predict(latents, time, *self._no_text)
        return unguided + self._guidance * (velocity - unguided)

    @torch.no_grad()
    def decode(self, latents: torch.Tensor) -> list[Image.Image]:
        vae = self._pipeline.vae
        spread = (vae.bn.running_var + vae.config.batch_norm_eps).sqrt()
        latents = latents * spread[:, None, None] + vae.bn.running_mean[:, None, None]
        pixels = vae.decode(self._pipeline._unpatchify_latents(latents).to(vae.dtype)).sample
        return list(self._pipeline.image_processor.postprocess(pixels))

    def _predict(
        self, latents: torch.Tensor, time: torch.Tensor, text: torch.Tensor, text_positions: torch.Tensor
    ) -> torch.Tensor:
        count, dtype = len(latents), text.dtype
        tokens = latents.flatten(2).mT.to(dtype)
        # The LoRA weights stay in fp32, where small updates register; autocast multiplies them in bf16.
        with torch.autocast(latents.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            predicted: torch.Tensor = self._network(
                hidden_states=torch.cat([tokens, self._source_tokens.expand(count, -1, -1)], dim=1),
                # Rounded on the scale of 1000, as the pipeline rounds it.
                timestep=(time * 1000).expand(count).to(dtype) / 1000,
                encoder_hidden_states=text.expand(count, -1, -1),
                txt_ids=text_positions,
                img_ids=self._positions,
            ).sample
        return predicted[:, : tokens.shape[1]].mT.reshape(latents.shape).float()


def _scaled(image: Image.Image, resolution: int, patch: int) -> Image.Image:
    """At most the area of a square of `resolution`, in whole patches, with nothing cropped."""
    scale = resolution / math.sqrt(image.width * image.height)
    width, height = (max(round(side * scale) // patch, 1) * patch for side in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS)
