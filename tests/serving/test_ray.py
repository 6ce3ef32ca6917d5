"""On a real local Ray instance, started as `score --data --ray` starts it."""

import ipaddress
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import ray

from editharness import BadInput, EditHarnessError, Harness, Task
from editharness.serving import ray_data
from editharness.serving.ray_cluster import Allocation, allocate, connected
from editharness.serving.ray_data import score_on_ray
from tests.fakes import FakeModel, marked, photo, read_the_mark
from tests.serving.running import until


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        others = set(psutil.Process().children(recursive=True))
        with connected():
            yield lambda: set(psutil.Process().children(recursive=True)) - others


def test_the_host_program_gets_its_settings_back_and_no_late_call_starts_a_ray():
    """In a process of its own, and interrupted while Ray Data's threads are at work."""
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    line = [sys.executable, "-m", "tests.serving.ray_host"]
    root = Path(__file__).parents[2]
    done = subprocess.run(line, cwd=root, env=environment, capture_output=True, text=True, timeout=300)
    assert done.stdout.splitlines()[-1:] == ["0 late starts, 1 own start, changed: []"], done.stderr


@pytest.mark.model  # A worker has no stand-in for reading instructions, so this process must not either.
def test_scores_equal_one_process_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ray_data, "_BLOCK_CANDIDATES", 4)
    monkeypatch.setattr(ray_data, "_BLOCKS_AHEAD_FOR_A_WORKER", 3)
    photo().save("source.png")
    tasks = [
        Task.of(f"Paint corner {n}.", "source.png", [marked(photo(), n / 60), "gone.png"], id=str(n))
        for n in range(61)
    ]

    def die_once(question):
        if "corner 31." in str(question) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return read_the_mark(question)

    def make_harness():
        with (tmp_path / "loads").open("a") as loads:
            print(os.getpid(), file=loads)
        return Harness(judge=FakeModel(die_once), cache=False)

    read, judgements = [], []
    for judgement in score_on_ray(make_harness, (read.append(task) or task for task in tasks), workers=2):
        assert len(read) - len(judgements) <= 2 * 3 * 2
        judgements.append(judgement)
    assert (tmp_path / "killed").exists()
    assert judgements == Harness(judge=FakeModel(), cache=False).score_batch(tasks)
    loads = (tmp_path / "loads").read_text().split()
    assert 2 <= len(loads) == len(set(loads)) <= 3 and str(os.getpid()) not in loads


def test_an_endless_job_crosses_datasets_and_frees_its_workers_when_left(cluster, monkeypatch):
    monkeypatch.setattr(ray_data, "_BLOCKS_IN_A_DATASET", 2)
    tasks = (Task.of("Edit.", b"", [b""], id=str(n)) for n in itertools.count())
    judgements = score_on_ray(lambda: Harness(judge=FakeModel(), cache=False), tasks, workers=1)
    assert [int(judgement.id) for judgement in itertools.islice(judgements, 150)] == list(range(150))
    judgements.close()
    until(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])


def test_a_workers_error_arrives_as_itself(cluster, tmp_path):
    with pytest.raises(BadInput, match="nowhere") as caught:
        list(score_on_ray(lambda: Harness(tmp_path / "nowhere"), [Task.of("Edit.", b"", [b""])], workers=1))
    assert "Traceback" not in str(caught.value)


def test_a_task_that_always_kills_its_worker_ends_the_job(cluster):
    task = Task.of("Edit.", b"", [b""], origin="big.jsonl, row 7")
    with pytest.raises(EditHarnessError, match=r"died 4 times .* big.jsonl, row 7"):
        list(score_on_ray(lambda: os.kill(os.getpid(), signal.SIGKILL), [task], workers=1))


def test_a_local_instance_stays_on_loopback_without_the_process_that_probes_clouds(cluster):
    hosts, commands = set(), []
    for process in cluster():
        try:
            commands.append(process.cmdline())
            hosts |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
        except psutil.NoSuchProcess:
            continue
    assert hosts and all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert any("raylet" in command[0] for command in commands if command)
    assert not any(word.endswith("dashboard/dashboard.py") for command in commands for word in command)


def test_no_tasks_need_no_workers():
    assert list(score_on_ray(Harness, [])) == []


@pytest.mark.parametrize(
    ("nodes", "workers", "expected"),
    [
        ([{"CPU": 2}], None, Allocation(1, cpus=2, gpus=0)),
        ([{"CPU": 2}], 2, Allocation(2, cpus=1, gpus=0)),
        ([{"CPU": 16}, {"CPU": 10}], None, Allocation(6, cpus=4, gpus=0)),
        ([{}, {"CPU": 64, "GPU": 8}, {"CPU": 16, "GPU": 4}], None, Allocation(12, cpus=4, gpus=1)),
        ([{"CPU": 128}, {"CPU": 8, "GPU": 2}], 1, Allocation(1, cpus=8, gpus=1)),
    ],
)
def test_every_worker_fits_and_gets_a_gpu_when_there_are_any(nodes, workers, expected):
    assert allocate(nodes, workers) == expected


@pytest.mark.parametrize("workers", [0, 3])
def test_workers_that_could_never_start_are_refused(workers):
    with pytest.raises(BadInput, match="room for 2"):
        allocate([{"CPU": 8, "GPU": 2}], workers)
