"""Reward a group of edits in flow_grpo's calling convention.

python examples/reward.py                          # a harness in this process
python examples/reward.py http://127.0.0.1:8000    # a running `editharness serve`
"""

import sys

import torch
from skimage import data

from editharness import Harness
from editharness.training.client import RewardClient
from editharness.training.reward import FlowGRPOReward

reward_fn = FlowGRPOReward(RewardClient(sys.argv[1]) if sys.argv[1:] else Harness())

source = torch.from_numpy(data.coffee()).permute(2, 0, 1) / 255
edits = torch.stack([source.mean(0).expand(3, -1, -1), source])

rewards, _ = reward_fn(edits, ["Make the photo black and white."] * 2, {}, ref_images=[source] * 2)
for name, reward in zip(["black and white", "unchanged"], rewards["avg"], strict=True):
    print(f"{name}: {reward:.2f}")
