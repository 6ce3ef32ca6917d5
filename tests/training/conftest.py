"""A small editor on disk, and a short run of it. Imports are late, for the tests that need neither."""

import pytest

SETTINGS = """
data = "data/train.jsonl"
out = "run"
epochs = 2
batch_size = 4
checkpoint_every = 1
[editor]
model = "{editor}"
instruction_tokens = 4
[sampling]
resolution = 64
steps = 3
guidance = 2
noisy_steps = [0, 1]
[grpo]
prompts_per_epoch = 4
group_size = 4
[lora]
rank = 2
alpha = 8
[evaluation]
resolution = 64
steps = 3
"""


@pytest.fixture(scope="module")
def one_core():
    """A model this small gains nothing from more threads, and on a busy machine they wait for each other."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACCELERATE_USE_CPU", "true")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def editor_folder(tmp_path_factory, one_core):
    """Pre-trained once, for every module."""
    from benchmarks import small_editor

    folder = tmp_path_factory.getbasetemp() / "small-editor"
    if not folder.exists():
        small_editor.pretrain(small_editor.build(), steps=1500).save_pretrained(folder)
    return folder


@pytest.fixture
def config_file(tmp_path, editor_folder):
    from benchmarks.small_editor import scenes, write_prompts

    write_prompts(tmp_path / "data" / "train.jsonl", scenes(5, seed=0))
    file = tmp_path / "train.toml"
    file.write_text(SETTINGS.format(editor=editor_folder))
    return file
