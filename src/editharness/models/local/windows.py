"""Attention within the windows of Qwen's vision towers, all windows of a size at once.

Without flash attention, transformers calls one kernel for each window of each image in each layer, and a
GPU then spends its time waiting for Python.
"""

from functools import lru_cache
from typing import Any

import torch
from transformers import AttentionInterface

from editharness.models.local.kernels import attend

# A tower hands over its windows' bounds only to an implementation with "flash" in its name.
WINDOWED = "editharness_flash_windows"


@lru_cache(4)
def _windows(bounds: torch.Tensor) -> list[torch.Tensor]:
    """For each size of window, the tokens of each such window. Every layer passes the same tensor."""
    starts, sizes = bounds[:-1].long(), bounds.diff()
    return [
        starts[sizes == size, None] + torch.arange(size, device=bounds.device) for size in set(sizes.tolist())
    ]


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **given: Any
) -> tuple[torch.Tensor, None]:
    by_token = [states[0].transpose(0, 1) for states in (query, key, value)]
    result = torch.empty_like(by_token[0], memory_format=torch.contiguous_format)
    for tokens in _windows(given["cu_seq_lens_q"]):
        queries, keys, values = (states[tokens].transpose(1, 2) for states in by_token)
        result[tokens] = attend(queries, keys, values, None, given["scaling"]).transpose(1, 2)
    return result[None], None


AttentionInterface.register(WINDOWED, _attention)
