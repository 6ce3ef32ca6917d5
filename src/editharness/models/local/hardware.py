"""The devices, the number type that is fast and safe on them, and the largest judge that they hold."""

import os
import re

import torch

from editharness.errors import BadInput

# Their activations pass the largest float16.
_OVERFLOWING = ("qwen2_5_vl", "gemma3")
# Gigabytes for the weights in 16 bits, the kept prefixes and one pass.
_JUDGES = {
    76: "local:Qwen/Qwen3-VL-32B-Instruct",
    22: "local:Qwen/Qwen3-VL-8B-Instruct",
    14: "local:Qwen/Qwen3-VL-4B-Instruct",
    8: "local:Qwen/Qwen3-VL-2B-Instruct",
}


def pick_devices(chosen: str | None = None) -> list[torch.device]:
    """Those chosen here or in the variable, such as `cpu` or `cuda:0,cuda:1`, or else the fastest one."""
    if not (chosen := chosen or os.environ.get("EDITHARNESS_DEVICE")):
        if torch.cuda.is_available():
            return [torch.device("cuda")]
        return [torch.device("mps" if torch.backends.mps.is_available() else "cpu")]
    if not re.fullmatch(r"cpu|mps|cuda|cuda:(0|[1-9]\d?)(,cuda:(0|[1-9]\d?))*", chosen):
        raise BadInput(f"unknown device {chosen!r}: write cpu, mps, cuda, cuda:1, or cuda:0,cuda:1")
    devices = [torch.device(name) for name in chosen.split(",")]
    for device in devices:
        if not _is_present(device):
            raise BadInput(f"torch finds no device {device} on this machine")
    return devices


def pick_device() -> torch.device:
    return pick_devices()[0]


def pick_number_type(device: torch.device, family: str = "") -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    match device.type:
        case "cuda":
            native = bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
            return torch.bfloat16 if native or family in _OVERFLOWING else torch.float16
        case "mps" if torch.backends.mps.is_macos_or_newer(14, 0):
            return torch.bfloat16
        case "mps":
            return torch.float32 if family in _OVERFLOWING else torch.float16
    return torch.bfloat16 if cpu_has_bfloat16() else torch.float32


def cpu_has_bfloat16() -> bool:
    # The name is private to torch, and float32 is right everywhere.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an error of its own for it."""
    said = re.search("out of memory|can't allocate memory", str(error))
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(said)


def largest_judge(chosen: str | None = None) -> tuple[str | None, float]:
    """The largest judge that the devices hold, or None for the embedded one; and their gigabytes."""
    gigabytes = sum(map(_bytes_on, pick_devices(chosen))) / 1e9
    return next((name for needed, name in _JUDGES.items() if gigabytes >= needed), None), gigabytes


def advice_on_judges() -> str:
    judge, gigabytes = largest_judge()
    if judge:
        return f"With {gigabytes:.0f} GB of GPU memory, the largest judge that suits this machine is {judge}"
    return "The largest judge that suits this machine is the embedded one. A larger one needs a GPU of 8 GB."


def _bytes_on(device: torch.device) -> int:
    """A CPU counts for nothing: it is too slow for a larger judge, whatever its memory."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return torch.mps.recommended_max_memory() if device.type == "mps" else 0


def _is_present(device: torch.device) -> bool:
    if device.type == "cuda":
        return (device.index or 0) < torch.cuda.device_count()
    return device.type == "cpu" or torch.backends.mps.is_available()
