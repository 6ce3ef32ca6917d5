import os
import socket
import subprocess
import sys

import pytest
import torch
from accelerate import Accelerator
from accelerate.tracking import GeneralTracker
from filelock import FileLock
from PIL import Image

from benchmarks import train_small_editor as experiment
from benchmarks.small_editor import scenes, write_prompts
from editharness.errors import BadInput, EditHarnessError
from editharness.judging import Harness
from editharness.library import write_library
from editharness.training.config import read_config
from editharness.training.klein import Klein, KleinFlow
from editharness.training.trainer import train
from tests.serving.running import serving
from tests.training.runs import Reward, configured, distance, learned, log_of


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_ratio_is_one_before_the_first_update_and_not_after(config_file, precision):
    config = configured(
        config_file,
        batch_size=3,
        gradient_checkpointing=True,
        editor={"precision": precision},
        grpo={"learning_rate": 1e-2},
    )
    train(config, reward=Reward(lambda position, pixels: position or None))
    for row in log_of(config):
        assert row["ratio_error"] == 0
        # The second of two updates meets samples from before the first.
        assert 0 < row["clipped"] <= 0.5


def test_accumulated_batches_equal_one_large_batch(config_file, tmp_path):
    whole = train(configured(config_file), reward=Reward())
    parts = train(configured(config_file, batch_size=3, out=tmp_path / "parts"), reward=Reward())
    other_seed = train(configured(config_file, seed=1, out=tmp_path / "other"), reward=Reward())
    assert distance(whole, parts) < 0.01
    assert distance(whole, other_seed) > 0.5


def test_a_resumed_run_equals_an_unbroken_one(config_file, tmp_path):
    whole = configured(config_file, epochs=4, checkpoint_every=2, out=tmp_path / "whole")
    broken = whole.model_copy(update={"out": tmp_path / "broken"})
    train(whole, reward=Reward())

    failing = Reward(lambda position, pixels: position if len(failing.tasks) <= 12 else None)
    with pytest.raises(EditHarnessError, match=r"no edit could be scored.*it broke"):
        train(broken, reward=failing)
    assert [row["epoch"] for row in log_of(broken)] == [1, 2, 3]

    resumed = Reward()
    assert distance(whole.out / "adapter", train(broken, reward=resumed)) < 1e-5
    assert len(resumed.tasks) == 8
    assert [row["epoch"] for row in log_of(broken)] == [1, 2, 3, 4]


def test_a_folder_is_not_shared_with_another_run(config_file):
    config = configured(config_file, epochs=1)
    train(config, reward=Reward())
    with pytest.raises(BadInput, match=r"differs in lora\.rank"):
        train(configured(config_file, lora={"rank": 3}), reward=Reward())
    with FileLock(config.out / ".lock"), pytest.raises(BadInput, match="another run is writing"):
        train(config, reward=Reward())
    write_prompts(config.data, scenes(6, seed=1))
    with pytest.raises(BadInput, match="differs in data"):
        train(config, reward=Reward())
    (config.out / "checkpoint.safetensors").write_text("cut short")
    with pytest.raises(BadInput, match="is broken"):
        train(config, reward=Reward())
    (config.out / "recipe.json").unlink()
    with pytest.raises(BadInput, match="is not a training run"):
        train(config, reward=Reward())


def test_an_unscored_sample_counts_as_if_it_had_not_been_drawn(config_file, tmp_path):
    with_failures = configured(config_file, epochs=1)
    smaller = configured(config_file, epochs=1, grpo={"group_size": 3}, out=tmp_path / "smaller")
    failing = Reward(lambda position, pixels: None if position == 3 else 1.0 + position)
    assert distance(train(with_failures, reward=failing), train(smaller, reward=Reward())) < 0.01
    (one,), (other,) = log_of(with_failures), log_of(smaller)
    assert (one["unscored"], one["reward"]) == (0.25, 2)
    assert one["gradient_norm"] == pytest.approx(other["gradient_norm"], rel=1e-3)


def test_equal_rewards_teach_nothing(config_file):
    config = configured(config_file, epochs=1)
    assert not learned(train(config, reward=Reward(lambda position, pixels: 3.3))).any()
    assert log_of(config)[0]["flat_groups"] == 1


def test_the_kl_term_holds_the_editor_near_its_base(config_file, tmp_path):
    drift = {}
    for weight in (1e-6, 100):
        grpo = {"kl": weight, "learning_rate": 1e-3, "clip": 0.1, "prompts_per_epoch": 2}
        config = configured(config_file, epochs=5, checkpoint_every=5, grpo=grpo, out=tmp_path / str(weight))
        train(config, reward=Reward(lambda position, pixels: pixels.mean()))
        drift[weight] = log_of(config)[-1]["kl"]
    assert 0 < drift[100] < drift[1e-6] / 3


def test_an_editor_that_returns_its_input_is_reported(config_file, monkeypatch):
    config = configured(config_file, epochs=1, grpo={"updates_per_epoch": 1})
    editor = Klein.load(config.editor, torch.device("cpu"))
    monkeypatch.setattr(KleinFlow, "velocity", lambda flow, x, time: (x - flow.source_latents) / time)
    train(config, editor=editor, reward=Reward(lambda position, pixels: 1.0))
    assert log_of(config)[0]["unchanged"] == 1


class Recorder(GeneralTracker):
    name, requires_logging_directory, tracker = "recorder", False, None

    def __init__(self):
        self.rows = []

    def log(self, values, step):
        self.rows.append({"epoch": step, **values})


def test_a_run_leaves_its_log_grids_and_adapters(config_file, tmp_path):
    held_out = write_prompts(tmp_path / "held-out.jsonl", scenes(2, seed=9))
    config, recorder = configured(config_file, evaluation={"data": held_out}), Recorder()
    train(config, reward=Reward(), accelerator=Accelerator(cpu=True, log_with=recorder))

    assert recorder.rows == log_of(config)
    assert [(row["epoch"], row["held_out/reward"]) for row in recorder.rows] == [(0, 1), (1, 1), (2, 1)]
    assert recorder.rows[-1]["unchanged"] == 0
    assert len(list((config.out / "samples").glob("*-held-out.jpg"))) == 3
    with Image.open(config.out / "samples" / "00002-groups.jpg") as grid:
        assert grid.width == 5 * 192
    assert distance(config.out / "adapter", config.out / "adapters" / "00002") == 0
    assert distance(config.out / "adapter", config.out / "adapters" / "00001") > 0


@pytest.mark.filterwarnings("ignore:.*no supported trackers")
@pytest.mark.parametrize(("tracker", "cause"), [("dvclive", "pip install dvclive"), ("abacus", "abacus")])
def test_a_tracker_that_cannot_log_is_refused(config_file, tracker, cause):
    with pytest.raises(BadInput, match=cause):
        train(configured(config_file, trackers=[tracker]), reward=Reward())


def test_a_server_gives_the_same_run_as_a_harness_in_process(config_file, tmp_path):
    harness = Harness(experiment.library(), cache=False)
    with serving(harness) as server:
        served = train(configured(config_file, epochs=1, reward={"url": str(server.base_url)}))
    local = train(configured(config_file, epochs=1, out=tmp_path / "local"), reward=harness)
    assert distance(local, served) < 1e-4


def test_two_processes_agree_with_one(config_file, tmp_path):
    """Through the command line, with a real harness, and with groups that do not divide evenly."""
    write_library(experiment.library(), tmp_path / "library")
    settings = config_file.read_text().replace(
        "prompts_per_epoch = 4", "prompts_per_epoch = 3\nupdates_per_epoch = 3"
    )
    config_file.write_text(settings + '[reward]\nlibrary = "library"\n')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    world = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": "1"}
    world |= {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "editharness", "train", config_file],
            env=os.environ | world | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        alone, together = configured(config_file, out=tmp_path / "alone"), read_config(config_file)
        train(alone)
        printed = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()

    assert [process.returncode for process in processes] == [0, 0]
    assert [str(together.out / "adapter") in text for text in printed] == [True, False]
    assert distance(alone.out / "adapter", together.out / "adapter") < 0.01
    for one, two in zip(log_of(alone), log_of(together), strict=True):
        assert one | {"seconds": 0} == pytest.approx(two | {"seconds": 0}, rel=0.01)


def test_a_real_harness_teaches_the_editor_and_its_shuffled_scores_do_not(editor_folder, tmp_path):
    """The short form of benchmarks/train_small_editor.py."""
    data, unseen = (
        write_prompts(tmp_path / "train.jsonl", scenes(64, seed=0)),
        scenes(24, experiment.UNSEEN_SEED),
    )
    harness = Harness(experiment.library(), cache=False)

    def errors(adapter):
        return experiment.mean_errors(unseen, experiment.stock_edits(editor_folder, adapter, unseen))

    def trained(name, reward):
        config = experiment.configure(editor_folder, data, tmp_path / name, epochs=12, checkpoint_every=12)
        hurried = config.grpo.model_copy(update={"learning_rate": 2e-3, "kl": 0})
        return errors(train(config.model_copy(update={"grpo": hurried}), reward=reward))

    before = errors(None)
    taught, control = trained("harness", harness), trained("shuffled", experiment.Shuffled(harness, seed=0))
    assert taught["image"] < 0.88 * before["image"] < control["image"]
    assert taught["box"] < 0.85 * before["box"] < control["box"]
