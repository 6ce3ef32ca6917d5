"""A model's weights, on one device or spread over several."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from editharness.errors import BadInput, needs_extra
from editharness.models.local.hardware import is_out_of_memory
from editharness.models.local.hub import load_pretrained
from editharness.models.local.kernels import for_inference
from editharness.models.protocol import Profile

# The rest of each GPU's free memory is for the kept prefixes and a pass.
_SHARE_FOR_WEIGHTS = 0.85


def load_weights(name: str, profile: Profile, devices: Sequence[torch.device]) -> Any:
    kind = transformers.AutoModelForImageTextToText if profile.sees else transformers.AutoModelForCausalLM
    try:
        if len(devices) == 1:
            return for_inference(load_pretrained(kind, name, dtype=profile.number_type), devices[0])
        with needs_extra("gpu"):
            import accelerate  # noqa: F401
        room = {each.index: int(torch.cuda.mem_get_info(each)[0] * _SHARE_FOR_WEIGHTS) for each in devices}
        model = load_pretrained(kind, name, dtype=profile.number_type, device_map="auto", max_memory=room)
        # What finds no room is left on disk, where it would be read again for every pass.
        if not any(weight.is_meta for weight in model.parameters()):
            return model.eval()
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
    raise BadInput(
        f"{name} in {profile.number_type} does not fit in the free memory of {','.join(map(str, devices))}: "
        "choose another device, several as in --device cuda:0,cuda:1, or the judge that doctor names"
    )
