"""The device, and the number type that is fast on it."""

from functools import cache

import torch


@cache
def pick_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def pick_number_type() -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    match pick_device().type:
        case "cuda":
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        case "mps":
            return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
