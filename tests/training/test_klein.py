import numpy as np
import pytest
import torch
from diffusers import Flux2KleinPipeline
from safetensors.torch import save_file

from editharness.data import Picture
from editharness.errors import BadInput
from editharness.training import grpo
from editharness.training.config import EditorSettings, Sampling
from editharness.training.klein import ADAPTER_FILE, Klein
from editharness.training.prompts import Prompt
from editharness.training.trainer import train
from tests.fakes import photo
from tests.training.runs import Reward, configured

INSTRUCTION = "Make the box red"


def load(folder):
    return Klein.load(EditorSettings(model=str(folder), instruction_tokens=4), torch.device("cpu"))


def our_edit(editor, sources, guidance=4):
    flow = editor.flow(
        Prompt(INSTRUCTION, tuple(map(Picture, sources))), Sampling(resolution=96, steps=5, guidance=guidance)
    )
    return flow.sources, np.asarray(grpo.edit(flow, seed=3), dtype=int)


def stock_edit(pipeline, sources, guidance=4):
    generator = torch.Generator().manual_seed(3)
    made = pipeline(
        sources,
        INSTRUCTION,
        num_inference_steps=5,
        guidance_scale=guidance,
        max_sequence_length=4,
        generator=generator,
    )
    return np.asarray(made.images[0], dtype=int)


@pytest.mark.parametrize(
    ("sizes", "guidance", "distilled"),
    [
        ([(96, 96)], 1, False),
        ([(300, 170)], 4, False),
        ([(90, 140), (200, 120)], 4, False),
        ([(96, 96)], 4, True),
    ],
)
def test_zero_noise_reproduces_the_stock_sampler(editor_folder, sizes, guidance, distilled):
    editor = load(editor_folder)
    editor.pipeline.scheduler.register_to_config(use_dynamic_shifting=True)
    editor.pipeline.register_to_config(is_distilled=distilled)
    editor.pipeline.vae.bn.running_mean += torch.linspace(-0.2, 0.2, 12)
    seen, ours = our_edit(editor, [photo(seed).resize(size) for seed, size in enumerate(sizes)], guidance)
    assert np.abs(ours - stock_edit(editor.pipeline, seen, guidance)).max() <= 1
    assert ours.std() > 10


def test_the_adapter_loads_in_the_stock_pipeline_at_its_trained_strength(config_file, editor_folder):
    editor = load(editor_folder)
    seen, before = our_edit(editor, [photo()])
    adapter = train(configured(config_file, grpo={"learning_rate": 3e-2}), editor=editor, reward=Reward())
    _, after = our_edit(editor, [photo()])

    stock = Flux2KleinPipeline.from_pretrained(editor_folder)
    stock.load_lora_weights(adapter)
    assert np.abs(after - stock_edit(stock, seen)).max() <= 1
    assert np.abs(after - before).mean() > 3


def test_a_thin_source_keeps_at_least_one_patch(editor_folder):
    seen, edit = our_edit(load(editor_folder), [photo().resize((600, 3))], guidance=1)
    assert seen[0].height == 16
    assert edit.shape[:2] == (16, seen[0].width)


def test_what_is_no_editor_or_no_adapter_is_refused(editor_folder, tmp_path):
    with pytest.raises(BadInput, match="cannot load"):
        load(tmp_path)
    editor = load(editor_folder)
    with pytest.raises(BadInput, match="is not an adapter"):
        editor.load_adapter(tmp_path)
    (tmp_path / ADAPTER_FILE).write_text("broken")
    with pytest.raises(BadInput, match="cannot load the adapter"):
        editor.load_adapter(tmp_path)
    save_file({"unet.mid.lora_A.weight": torch.ones(2, 2)}, tmp_path / ADAPTER_FILE)
    with pytest.raises(BadInput, match="no weights for this editor"):
        editor.load_adapter(tmp_path)
