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


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")


@pytest.fixture(scope="session")
def editor_folder(tmp_path_factory):
    from benchmarks import small_editor

    folder = tmp_path_factory.mktemp("small-editor")
    small_editor.pretrain(small_editor.build(), steps=1500).save_pretrained(folder)
    return folder


@pytest.fixture
def config_file(tmp_path, editor_folder):
    from benchmarks.small_editor import scenes, write_prompts

    write_prompts(tmp_path / "data" / "train.jsonl", scenes(5, seed=0))
    file = tmp_path / "train.toml"
    file.write_text(SETTINGS.format(editor=editor_folder))
    return file
