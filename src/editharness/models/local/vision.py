"""Each image through the vision tower once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from cachetools import LRUCache
from transformers.utils.generic import ModelOutput

from editharness.data import Picture
from editharness.models.local.chat import Chat
from editharness.models.local.windows import WINDOWED
from editharness.support.threads import in_order

_BYTES_KEPT = 512 * 2**20
_LEAST_KEPT = 2
_BATCH_ON_A_GPU, _PREPARED_AT_ONCE = 32, 8
_PIXEL_INPUTS = ("pixel_values", "pixel_attention_mask", "image_grid_thw")


@dataclass(frozen=True)
class Encoded:
    """One image as the language model takes it."""

    tokens: tuple[int, ...]
    offsets: torch.Tensor
    """Each token's position from the first, one row for each of the model's position axes."""
    features: torch.Tensor
    deep_features: tuple[torch.Tensor, ...]
    """Qwen3-VL adds these to its first layers."""


def image_store() -> LRUCache[str, Encoded]:
    return LRUCache(_BYTES_KEPT, lambda image: image.features.nbytes * (1 + len(image.deep_features)))


class Vision:
    def __init__(self, model: Any, chat: Chat, kept: LRUCache[str, Encoded] | None = None) -> None:
        self._model = model
        self._chat = chat
        self._kept = image_store() if kept is None else kept
        self._ready: dict[str, dict[str, Any]] = {}
        self.axes = 3 if hasattr(model.model, "get_rope_index") else 1
        if hasattr(model.model, "visual"):
            model.model.visual.config._attn_implementation = WINDOWED
        # A CPU gains nothing from a batch, and an image encoded alone is the same to the last bit.
        self._batch = 1 if model.device.type == "cpu" else _BATCH_ON_A_GPU

    @contextmanager
    def prepared(self, pictures: Sequence[Picture]) -> Iterator[None]:
        """Make the first batch's pixels ready on this thread, while the model may be busy for another."""
        batch = list({p.digest: p for p in pictures if p.digest not in self._kept}.values())[: self._batch]
        ready = {picture.digest: inputs for picture, inputs in self._prepare(batch)}
        self._ready |= ready
        try:
            yield
        finally:
            for digest in ready:
                self._ready.pop(digest, None)

    def encode(self, pictures: Sequence[Picture]) -> dict[str, Encoded]:
        """The pictures by digest."""
        found = {p.digest: self._kept[p.digest] for p in pictures if p.digest in self._kept}
        missing = list({p.digest: p for p in pictures if p.digest not in found}.values())
        for start in range(0, len(missing), self._batch):
            prepared = self._prepare(missing[start : start + self._batch])
            for _, alike in groupby(prepared, lambda pair: pair[1]["pixel_values"].shape[1:]):
                together, inputs = zip(*alike, strict=True)
                for picture, image in zip(together, self._run(inputs), strict=True):
                    found[picture.digest] = self._kept[picture.digest] = image
        return found

    def shrink(self) -> bool:
        """Encode half as many at once from now on. False when they already go one by one."""
        before, self._batch = self._batch, max(self._batch // 2, 1)
        # All but the latest, which a prompt that is tried again would only encode again.
        while len(self._kept) > _LEAST_KEPT:
            self._kept.popitem()
        return self._batch < before

    def _prepare(self, pictures: Sequence[Picture]) -> list[tuple[Picture, dict[str, Any]]]:
        def with_inputs(picture: Picture) -> tuple[Picture, dict[str, Any]]:
            ready = self._ready.get(picture.digest)
            return picture, ready or self._chat.inputs(self._chat.processor.image_token, [picture])

        return list(in_order(with_inputs, pictures, min(self._batch, _PREPARED_AT_ONCE)))

    def _run(self, images: Sequence[dict[str, Any]]) -> list[Encoded]:
        pixels = {
            name: torch.cat([image[name].to(self._model.device) for image in images])
            for name in _PIXEL_INPUTS
            if name in images[0]
        }
        output = self._model.model.get_image_features(**pixels, return_dict=True)
        return [
            Encoded(
                tokens=tuple(image["input_ids"][0].tolist()),
                offsets=self._offsets(image),
                features=output.pooler_output[index].clone(),
                deep_features=tuple(layer[index].clone() for layer in output.get("deepstack_features", ())),
            )
            for index, image in enumerate(images)
        ]

    def _offsets(self, image: dict[str, Any]) -> torch.Tensor:
        if self.axes == 1:
            return torch.arange(image["input_ids"].shape[1])[None]
        positions: torch.Tensor = self._model.model.get_rope_index(
            image["input_ids"], image["mm_token_type_ids"], image_grid_thw=image["image_grid_thw"]
        )[0]
        return positions[:, 0]


def encoder_outputs(images: Sequence[Encoded]) -> dict[str, ModelOutput]:
    """The `mm_encoder_outputs` that a model takes in place of pixels."""
    if not images:
        return {}
    deep = [list(layer) for layer in zip(*(image.deep_features for image in images), strict=True)]
    return {"image": ModelOutput(pooler_output=[image.features for image in images], deepstack_features=deep)}
