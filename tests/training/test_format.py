"""A training run that version 0.1.0 wrote: one epoch of an untrained small editor."""

import shutil
from pathlib import Path

from safetensors.torch import load_file

from benchmarks import small_editor
from editharness.training.klein import Klein
from editharness.training.trainer import train
from tests.training.runs import Reward, configured, distance, log_of

STORED = Path(__file__).parents[1] / "fixtures" / "format-1" / "training"


def test_a_run_of_format_1_opens_whole_and_resumes(tmp_path, one_core):
    file = shutil.copytree(STORED, tmp_path / "stored") / "train.toml"

    def resume(epochs, reward):
        editor = Klein(small_editor.build(), small_editor.TOKENS)
        return train(configured(file, epochs=epochs), reward=reward, editor=editor)

    # Equal rewards change nothing, so this adapter is what was read from the checkpoint.
    assert distance(STORED / "run" / "adapter", resume(2, Reward(lambda position, pixels: 3.0))) == 0
    assert distance(STORED / "run" / "adapter", resume(3, Reward())) > 0

    log = log_of(configured(file))
    assert log[:1] == log_of(configured(STORED / "train.toml"))
    assert [row["epoch"] for row in log] == [1, 2, 3]
    checkpoint = load_file(file.parent / "run" / "checkpoint.safetensors")
    assert {int(value) for name, value in checkpoint.items() if name.endswith("/step")} == {2}
