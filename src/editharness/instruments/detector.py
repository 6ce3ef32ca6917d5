"""Everyday objects in a picture, found by DETR."""

import threading
from functools import cache
from typing import Any, NamedTuple

from editharness.data import Picture
from editharness.errors import BadInput
from editharness.instruments.loaded import kept_loaded
from editharness.instruments.pixels import working_size
from editharness.models import Cache
from editharness.models.local.hub import load_pretrained, revision_of

DETR = "facebook/detr-resnet-50"
_SIDE = 512
_DOUBTFUL = 0.3
_LOCK = threading.Lock()

# The checkpoint names its ResNet as timm does, and timm needs torchvision. Under these names the
# same weights load into transformers' own ResNet.
_RENAMES = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    r"downsample\.0\.": "shortcut.convolution.",
    r"downsample\.1\.": "shortcut.normalization.",
    **{rf"layer{n + 1}\.": f"encoder.stages.{n}.layers." for n in range(4)},
    **{rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)},
    **{rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)},
}


class Detection(NamedTuple):
    category: int
    """Its number in COCO."""
    kind: str
    confidence: float
    box: list[float]
    """Left, top, right and bottom, as shares of the width and height."""


def detect(picture: Picture, store: Cache) -> list[Detection]:
    """Every object that might be there, the doubtful ones too."""
    key = Cache.key("detections", DETR, _revision(DETR), _SIDE, picture)
    return [Detection(*row) for row in store.remember(key, lambda: _detect(picture))]


def _detect(picture: Picture) -> list[Detection]:
    import torch

    with _LOCK, torch.inference_mode():
        processor, model = _load()
        image = picture.pixels().resize(working_size(picture, _SIDE))
        inputs = processor(images=image, do_resize=False, return_tensors="pt").to(model.device)
        [found] = processor.post_process_object_detection(model(**inputs), _DOUBTFUL)
    rows = zip(*(found[field].tolist() for field in ("labels", "scores", "boxes")), strict=True)
    return [Detection(label, model.config.id2label[label], score, box) for label, score, box in rows]


_revision = cache(revision_of)


@kept_loaded
def _load() -> tuple[Any, Any]:
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessorPil, ResNetConfig

    from editharness.models.local.kernels import for_inference

    config = load_pretrained(DetrConfig, DETR)
    config.backbone_config = ResNetConfig.from_dict({"out_features": ["stage4"]})
    model, loading = load_pretrained(
        DetrForObjectDetection, DETR, config=config, key_mapping=_RENAMES, output_loading_info=True
    )
    if missing := sorted(loading["missing_keys"]):
        raise BadInput(f"cannot load the model {DETR}: it has no weights for {missing[0]}")
    return load_pretrained(DetrImageProcessorPil, DETR), for_inference(model)
