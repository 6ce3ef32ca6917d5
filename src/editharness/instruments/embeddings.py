"""Images and phrases as unit vectors, each computed once and kept in the cache."""

import base64
import logging
import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editharness.data import Edit, Picture
from editharness.errors import BadInput
from editharness.instruments.loaded import kept_loaded
from editharness.models import Cache
from editharness.models.local.hub import folder_of, load_pretrained, revision_of

SIGLIP = "google/siglip2-base-patch16-224"
DINO = "facebook/dinov2-small"
SENTENCES = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SIDE = 224
_MOST_TOKENS = 64
_LOCK = threading.Lock()
_log = logging.getLogger(__name__)


def embed_image(picture: Picture, store: Cache, model: str = SIGLIP) -> NDArray[np.float64]:
    """The whole picture, squeezed to a square so that no edge is cropped away."""

    def compute() -> Any:
        square = picture.pixels().resize((_SIDE, _SIDE), resample=2, reducing_gap=3)
        pixels = _processor(model)(images=square, do_resize=False, do_center_crop=False, return_tensors="pt")
        tower = _tower(model, "SiglipVisionModel" if model == SIGLIP else "AutoModel")
        return tower(pixels["pixel_values"].to(tower.device)).pooler_output

    return _remembered(store, model, picture, compute)


def embed_change(edit: Edit, store: Cache) -> NDArray[np.float64]:
    """How the candidate differs from its sources, which leaves out most of what the scene is of."""
    before = np.mean([embed_image(source, store) for source in edit.sources], axis=0)
    return np.asarray(embed_image(edit.candidate, store) - before)


def embed_phrase(phrase: str, store: Cache) -> NDArray[np.float64]:
    """A phrase, in the space of SigLIP's images."""

    def compute() -> Any:
        import torch

        tower = _tower(SIGLIP, "SiglipTextModel")
        return tower(torch.tensor([_phrase_tokens(phrase)], device=tower.device)).pooler_output

    return _remembered(store, SIGLIP, phrase, compute)


def embed_sentences(sentences: Sequence[str], store: Cache) -> NDArray[np.float64]:
    """A row for each sentence, in a space that some fifty languages share."""

    def compute() -> Any:
        import torch

        tower = _tower(SENTENCES, "AutoModel")
        means: dict[int, torch.Tensor] = {}
        by_length = sorted(enumerate(map(_sentence_tokens, sentences)), key=lambda pair: len(pair[1]))
        # Those of one length go together, so that nothing is spent on padding.
        for _, alike in groupby(by_length, key=lambda pair: len(pair[1])):
            places, tokens = zip(*alike, strict=True)
            states = tower(torch.tensor(tokens, device=tower.device)).last_hidden_state
            means |= dict(zip(places, states.mean(dim=1), strict=True))
        return torch.cat([means[place] for place in range(len(sentences))])[None]

    vectors = _remembered(store, SENTENCES, list(sentences), compute).reshape(len(sentences), -1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _remembered(store: Cache, model: str, subject: object, compute: Callable[[], Any]) -> NDArray[np.float64]:
    def encoded() -> str:
        import torch

        with _LOCK, torch.inference_mode():
            return base64.b64encode(compute()[0].cpu().numpy().astype("<f4").tobytes()).decode()

    stored = store.remember(Cache.key("embedding", model, revision(model), subject), encoded)
    vector = np.frombuffer(base64.b64decode(stored), "<f4").astype(np.float64)
    return vector / np.linalg.norm(vector)


revision = cache(revision_of)


@cache
def is_at_hand(model: str, purpose: str) -> bool:
    """False, with one warning, when the model is not on disk and cannot be downloaded."""
    try:
        return bool(revision(model))
    except BadInput:
        _log.warning("%s is left out, since its model, %s, cannot be downloaded.", purpose, model)
        return False


@kept_loaded
def _tower(model: str, kind: str) -> Any:
    import transformers

    from editharness.models.local.kernels import for_inference

    # Always float32: edits of one source differ by little more than bfloat16's rounding.
    return for_inference(load_pretrained(getattr(transformers, kind), model, dtype="float32"))


@cache
def _processor(model: str) -> Any:
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return load_pretrained(AutoImageProcessor, model)


@kept_loaded
def _tokenizer(model: str) -> Any:
    """SentencePiece's own, since transformers takes two seconds and 300 MB to build each of these."""
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(str(next(folder_of(model).glob("*.model"))))


def _sentence_tokens(sentence: str) -> list[int]:
    """As XLM-R numbers them: 0 starts, 1 pads, 2 ends, 3 is unknown, and the other pieces move up by one."""
    pieces = _tokenizer(SENTENCES).encode(sentence.lower())[: _MOST_TOKENS - 2]
    return [0, *(piece + 1 if piece else 3 for piece in pieces), 2]


def _phrase_tokens(phrase: str) -> list[int]:
    """SigLIP's text tower was trained on lower case, padded to its full length."""
    tokenizer = _tokenizer(SIGLIP)
    tokens = [*tokenizer.encode(phrase.lower())[: _MOST_TOKENS - 1], tokenizer.eos_id()]
    return tokens + [tokenizer.pad_id()] * (_MOST_TOKENS - len(tokens))
