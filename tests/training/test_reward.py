import math
import runpy
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from editharness import BadInput, Judgement, Library, Task
from editharness.errors import Failure
from editharness.serving.limits import ServerLimits
from editharness.training.client import RewardClient
from editharness.training.reward import FlowGRPOReward, GroupedEdits, edit_of
from tests.fakes import marked, photo
from tests.serving.running import (
    INSTRUCTION,
    HeldJudge,
    harness_of,
    in_process,
    metric,
    post,
    serving,
    task_body,
    until,
)


@pytest.fixture(scope="module")
def url():
    with serving(token="correct-horse", limits=ServerLimits(candidates=70)) as client:
        yield str(client.base_url)


def task(*qualities, seed=0, id=""):
    return Task.of(INSTRUCTION, photo(seed), [marked(photo(seed), q) for q in qualities], id=id)


def tensor(images):
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255


def test_the_client_returns_what_a_harness_does_over_several_requests(url):
    tasks = [task(*np.linspace(0, 1, 33), id="wide"), task(0.4, seed=1, id="b"), task(0.8, seed=2, id="c")]
    assert RewardClient(url, "correct-horse").score_batch(tasks) == harness_of().score_batch(tasks)


def test_a_file_that_is_missing_here_fails_alone_and_is_named(url, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_TOKEN", "correct-horse")
    marked(photo(), 0.9).save(tmp_path / "a.png")
    judgement = RewardClient(url).score(INSTRUCTION, photo(), [tmp_path / "a.png", tmp_path / "gone.png"])
    assert judgement.scores == [*in_process(0.9), None] and "gone.png" in judgement.error


def test_a_wrong_token_or_url_is_bad_input(url):
    with pytest.raises(BadInput, match="401") as caught:
        RewardClient(url.replace("//", "//me:secret@")).check()
    assert "secret" not in str(caught.value)
    with pytest.raises(BadInput, match="404"):
        RewardClient(f"{url}/v1", "correct-horse").check()
    with pytest.raises(BadInput, match="must look like"):
        RewardClient("localhost:8000")


def test_an_answer_from_another_library_is_refused():
    with serving() as server:
        client = RewardClient(str(server.base_url))
        client.check()
    assert client.library_hash == harness_of().library.hash
    other = harness_of(library=Library(base=False))
    with serving(other, port=server.base_url.port), pytest.raises(BadInput, match="another scale"):
        client.score_batch([task(0.5)])


def test_an_absent_server_gives_no_score():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = RewardClient(f"http://127.0.0.1:{closed.getsockname()[1]}", patience=0.1)
        (judgement,) = client.score_batch([task(0.1, 0.9)])
        assert judgement.scores == [None, None] and "no answer" in judgement.error
        with pytest.raises(BadInput, match="no answer"):
            client.check()


def test_a_request_that_is_too_large_is_split():
    with serving(limits=ServerLimits(candidates=2)) as server:
        client = RewardClient(str(server.base_url))
        small, large, last = client.score_batch([task(0.1, 0.2), task(0.1, 0.2, 0.3), task(0.9)])
    assert (small.scores, last.scores) == (in_process(0.1, 0.2), in_process(0.9))
    assert large.scores == [None] * 3 and "413" in large.error


def test_a_busy_server_is_tried_again():
    judge = HeldJudge()
    with (
        serving(harness_of(judge), limits=ServerLimits(candidates=1)) as server,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(post, server, task_body(0.1))
        judge.entered.wait(60)
        answer = pool.submit(RewardClient(str(server.base_url)).score_batch, [task(0.9)])
        until(lambda: metric(server, "editharness_requests_total", status="503"))
        judge.released.set()
        assert answer.result()[0].scores == in_process(0.9)


@given(st.lists(st.tuples(st.sampled_from(["a", "b", " "]), st.sampled_from([b"x", b"y"]))))
def test_groups_follow_instruction_and_source_and_keep_the_order(samples):
    groups = GroupedEdits(edit_of(prompt, source, bytes(i)) for i, (prompt, source) in enumerate(samples))
    assert len(groups.tasks) == len({sample for sample in samples if sample[0] != " "})
    lengths = [[len(candidate.encoded()) for candidate in task.candidates] for task in groups.tasks]
    rewards = groups.rewards([Judgement(id="", scores=scores, ranking=[]) for scores in lengths])
    assert [None if isinstance(reward, Failure) else reward for reward in rewards] == [
        None if prompt == " " else i for i, (prompt, _) in enumerate(samples)
    ]


def test_flow_grpo_gets_scores_for_tensors_and_images(url):
    sources = [photo(0), photo(1), photo(0)]
    edits = list(map(marked, sources, [0.2, 0.9, 0.6]))
    expected = {"avg": in_process(0.2) + in_process(0.9, seed=1) + in_process(0.6)}, {}
    prompts, metadata = [INSTRUCTION] * 3, [{}] * 3
    for reward in map(FlowGRPOReward, [harness_of(), RewardClient(url, "correct-horse")]):
        assert reward(tensor(edits), prompts, metadata, sources, only_strict=True) == expected
        assert reward(edits, prompts, metadata, ref_images=tensor(sources)) == expected


def test_an_unscored_image_is_never_a_number():
    images = tensor([marked(photo(), 0.9)] * 2)
    images[1] = torch.nan
    batch = images, [INSTRUCTION] * 2, {}, [photo()] * 2
    with pytest.raises(Failure, match="image 1 has no reward"):
        FlowGRPOReward(harness_of())(*batch)
    sound, failed = FlowGRPOReward(harness_of(), unscored="nan")(*batch)[0]["avg"]
    assert [sound] == in_process(0.9) and math.isnan(failed)


@pytest.mark.parametrize(("sources", "cause"), [(None, "pass the sources"), ([], "0 ref_images")])
def test_flow_grpo_must_pass_the_sources(sources, cause):
    with pytest.raises(BadInput, match=cause):
        FlowGRPOReward(harness_of())([photo()], [INSTRUCTION], {}, sources)


def test_the_reward_needs_no_training_packages():
    code = "import sys, editharness.training.client, editharness.training.reward; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "diffusers", "peft", "accelerate", "fastapi"} & set(loaded)


def test_the_example_runs_against_a_server(url, monkeypatch, capsys):
    monkeypatch.setenv("EDITHARNESS_TOKEN", "correct-horse")
    monkeypatch.setattr(sys, "argv", ["reward.py", url])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "reward.py"))
    edited, unchanged = (float(line.split(": ")[1]) for line in capsys.readouterr().out.splitlines())
    assert edited > unchanged == 1
