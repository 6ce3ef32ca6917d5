"""Matrix products and attention, by the kernels that are fastest on the device.

On an x86 processor, torch's defaults repack a layer's weights at every call, and leave oneDNN out of
attention and of float32 products. Each of these costs a factor of two or three there.
"""

import logging
from functools import cache
from typing import Any

import torch
from torch.nn.functional import gelu, linear, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from editharness.memory import MappedFiles, reuse_large_blocks
from editharness.models.local.hardware import cpu_has_bfloat16, pick_device

_ATTENTION = "editharness_cpu"
# Their attention is plain: no cap on the scores, no sinks and no bias.
_PLAIN_TOWERS = ("LlamaModel", "Idefics3VisionTransformer", "SmolVLMVisionTransformer")
_GELU = ("gelu", "tanh")
# So many attention scores stay in a core's own cache between the two products.
_SCORES_AT_ONCE = 2**21
_log = logging.getLogger(__name__)


class _PackedLinear(torch.nn.Module):
    """The same weights, laid out once as oneDNN reads them."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), None)
        self.bias = bias
        self.activation = ("none", "")

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        name, variant = self.activation
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self.weight, self.bias, name, [], variant
        )
        return product


def for_inference(model: Any, device: torch.device | None = None) -> Any:
    """The model on the device, ready to run. It can no longer be trained or saved."""
    model = model.to(device or pick_device()).eval()
    if not _has_onednn(model.device, model.dtype):
        return model
    reuse_large_blocks()
    head, checkpoints = model.get_output_embeddings(), MappedFiles()
    # Without the linear layers themselves, so that each is freed as soon as it is packed.
    for parent in [module for module in model.modules() if type(module) is not torch.nn.Linear]:
        for name, child in parent.named_children():
            if type(child) is torch.nn.Linear and child is not head and child.weight.dtype == model.dtype:
                setattr(parent, name, _PackedLinear(child.weight, child.bias))
                # Otherwise the model would be in memory twice.
                checkpoints.release(child.weight.data_ptr(), child.weight.nbytes)
        _fuse_activation(parent)
        if type(parent).__name__ in _PLAIN_TOWERS:
            parent.config._attn_implementation = _ATTENTION
    return model


def attend(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor | None, scale: float
) -> torch.Tensor:
    """All are batch × heads × tokens × width. `mask` is added to the scores of every head."""
    # Query heads that share a key head become more rows, which spares repeating the keys.
    group = queries.shape[1] // keys.shape[1]
    rows = queries.unflatten(1, (-1, group)).flatten(2, 3)
    if queries.dtype == torch.bfloat16 and _has_onednn(queries.device, queries.dtype):
        mixed = _two_products((rows * scale).contiguous(), keys.contiguous(), values.contiguous(), mask)
    else:
        mask = None if mask is None else mask.repeat(1, 1, group, 1)
        mixed = scaled_dot_product_attention(rows, keys, values, attn_mask=mask, scale=scale)
    return mixed.reshape(queries.shape)


def _two_products(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor | None
) -> torch.Tensor:
    batch, heads, length = queries.shape[:3]
    together = max(1, _SCORES_AT_ONCE // (length * keys.shape[2]))
    rows = max(1, together // heads)
    mixed = torch.empty_like(queries)
    for row in range(0, batch, rows):
        for head in range(0, heads, together):
            part = slice(row, row + rows), slice(head, head + together)
            scores = queries[part] @ keys[part].mT
            if mask is not None:
                scores.unflatten(2, (-1, mask.shape[2])).add_(mask[part[0], :, None])
            torch.matmul(scores.softmax(dim=-1), values[part], out=mixed[part])
    return mixed


def _has_onednn(device: torch.device, number_type: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    native = number_type == torch.float32 or (number_type == torch.bfloat16 and cpu_has_bfloat16())
    return native and bool(torch.backends.mkldnn.is_available()) and _agrees_with_torch(number_type)


@cache
def _agrees_with_torch(number_type: torch.dtype) -> bool:
    """The kernels use names that are private to torch, so any release may drop or change them."""
    numbers = torch.randn(3, 1, 2, 64, 64, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    queries, keys, values = (numbers / 2).to(number_type)
    rows, weight, bias, mask = queries[0], keys[0, 0] / 4, values[0, 0, 0], values[:, :1]
    tolerance = 0.03 if number_type == torch.bfloat16 else 1e-4
    try:
        # A host may be inside autocast, which would round torch's side of the comparison.
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):
            product = linear(rows.float(), weight.float(), bias.float())
            packed = _PackedLinear(weight, bias)
            pairs = [(packed(rows), product)]
            packed.activation = _GELU
            pairs.append((packed(rows), gelu(product, approximate="tanh")))
            plain = [each.float() for each in (queries, keys, values, mask)]
            mixed = scaled_dot_product_attention(plain[0], plain[1], plain[2], plain[3], scale=1 / 8)
            pairs.append((_two_products(queries / 8, keys, values, mask), mixed))
            for ours, theirs in pairs:
                torch.testing.assert_close(ours.float(), theirs, atol=tolerance, rtol=tolerance)
    except (AssertionError, AttributeError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        _log.warning(
            "The fast kernels do not work with this torch (%s); using its own, which are slower.", cause
        )
        return False
    return True


def _fuse_activation(block: Any) -> None:
    """In the MLP of a SigLIP tower, the product applies GELU while its result is still in the registers."""
    first = getattr(block, "fc1", None)
    if (
        isinstance(first, _PackedLinear)
        and type(getattr(block, "activation_fn", None)).__name__ == "GELUTanh"
    ):
        first.activation, block.activation_fn = _GELU, torch.nn.Identity()


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, **given: Any
) -> tuple[torch.Tensor, None]:
    return attend(query, key, value, mask, given["scaling"]).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, eager_mask)
