import copy

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from editharness.models.local import kernels
from editharness.models.local.hardware import pick_device


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(1, 5)] * 3, *[st.integers(1, 40)] * 2), st.integers(6, 14), st.booleans())
def test_attention_is_right_however_it_is_cut_up(shape, at_once, masked):
    batch, heads, group, length, seen = shape
    torch.manual_seed(0)
    queries = torch.randn(batch, heads * group, length, 16).bfloat16()
    keys, values = torch.randn(2, batch, heads, seen, 16).bfloat16()
    mask = torch.randn(batch, 1, length, seen).bfloat16() if masked else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_SCORES_AT_ONCE", 2**at_once)
        patch.setattr(kernels, "_has_onednn", lambda *given: True)
        ours = kernels.attend(queries, keys, values, mask, 0.25)
    plain = [each if each is None else each.float() for each in (queries, keys, values, mask)]
    right = scaled_dot_product_attention(*plain, scale=0.25, enable_gqa=True)
    assert torch.allclose(ours.float(), right, atol=0.05)
    assert torch.allclose(kernels.attend(*plain, 0.25), right, atol=1e-5)


def test_a_prepared_model_writes_what_the_stock_one_does_in_a_padded_batch():
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=99,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.3,
    )
    stock = transformers.LlamaForCausalLM(config).to(pick_device()).eval()
    tokens = torch.randint(3, 99, (3, 12), device=stock.device)
    mask = (torch.arange(12) >= torch.tensor([[0], [4], [9]])).long().to(stock.device)
    ours, expected = (
        model.generate(tokens, attention_mask=mask, max_new_tokens=8, do_sample=False, pad_token_id=0)
        for model in (kernels.for_inference(copy.deepcopy(stock)), stock)
    )
    assert ours.tolist() == expected.tolist()
    assert len(set(expected[:, 12:].flatten().tolist())) > 8


@pytest.mark.skipif(
    not kernels._has_onednn(torch.device("cpu"), torch.float32), reason="no fast kernels here"
)
@pytest.mark.parametrize("changed", [None, lambda rows, *rest: rows.clone()], ids=["gone", "wrong"])
def test_the_kernels_give_way_when_torchs_private_names_change(changed, monkeypatch, caplog):
    monkeypatch.setattr(kernels, "_agrees_with_torch", kernels._agrees_with_torch.__wrapped__)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", changed)
    config = transformers.LlamaConfig(
        vocab_size=9, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    stock, tokens = transformers.LlamaForCausalLM(config).eval(), torch.tensor([[3, 4, 5]])
    ours = kernels.for_inference(copy.deepcopy(stock), torch.device("cpu"))
    assert torch.equal(ours(tokens).logits, stock(tokens).logits) and "fast kernels" in caplog.text


@pytest.mark.parametrize("number_type", [torch.float32, torch.bfloat16])
def test_the_kernels_pass_their_own_check_wherever_they_apply(number_type, caplog):
    kernels._agrees_with_torch.cache_clear()
    kernels._has_onednn(torch.device("cpu"), number_type)
    assert caplog.text == ""
