"""The manual's lines for other people's trainers, called as each of those trainers calls its reward."""

import json
import sys

import numpy as np
import pytest
import torch

from editharness import editharness_client
from editharness.data import Picture
from editharness.training.reward import FlowGRPOReward
from tests.fakes import marked, photo
from tests.serving.running import INSTRUCTION, harness_of, in_process, serving
from tests.test_docs import ROOT, blocks

QUALITIES = [0.1, 0.9]
SOURCES = [photo()] * 2
EDITS = [marked(photo(), quality) for quality in QUALITIES]
TENSOR = torch.from_numpy(np.stack(EDITS)).permute(0, 3, 1, 2)


@pytest.fixture(scope="module")
def url():
    with serving() as server:
        yield str(server.base_url)


@pytest.fixture
def from_manual(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "editharness_client", editharness_client)

    def function(name):
        codes = [block.values[0] for block in blocks("python", [ROOT / "docs/reward.md"])]
        [code] = [code for code in codes if f"def {name}(" in code]
        exec(code.replace("http://127.0.0.1:8000", url), names := {})
        return names[name]

    return function


def expected():
    return pytest.approx([(score - 1) / 4 for score in in_process(*QUALITIES)])


@pytest.mark.parametrize("where", ["served", "in process"])
def test_flow_grpo_and_edit_r1(from_manual, where):
    reward_fn = from_manual("reward_fn") if where == "served" else FlowGRPOReward(harness_of(), scale=(0, 1))
    details, _ = reward_fn(TENSOR / 255, [INSTRUCTION] * 2, [{}] * 2, SOURCES, only_strict=True)
    group = torch.as_tensor(details["avg"]).float()
    assert group.tolist() == expected()
    # With `ban_prompt`, Edit-R1 trains on no other groups.
    assert group.mean() < 0.9 and group.std(correction=0) > 0.05


def test_verl_omni(from_manual):
    answer = from_manual("compute_score")(
        data_source="image_edit",
        solution_image=TENSOR[1],
        ground_truth=INSTRUCTION,
        extra_info={"source": Picture(photo()).encoded(), "num_turns": None, "rollout_reward_scores": {}},
    )
    assert answer == {"score": pytest.approx((in_process(0.9)[0] - 1) / 4)}


def test_omnigen2_rl(from_manual):
    rows = [json.dumps({"instruction": INSTRUCTION, "id": str(number)}) for number in range(2)]
    _, rewards, reasoning, meta_data = from_manual("evaluate_images")(
        input_images=[[source] for source in SOURCES],
        output_image=EDITS,
        meta_datas=rows,
        proxy_host="127.0.0.1",
        proxy_port=23456,
        server_type="vlm",
    )
    assert rewards == expected()
    assert len(reasoning) == 2 and meta_data == list(map(json.loads, rows))
