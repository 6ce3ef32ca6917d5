"""The harness as a reward for reinforcement learning.

`reward` and `client` serve other trainers and need no extra. `trainer` is our own Flow-GRPO, and `imgedit`
rates what it made. Nothing is imported here, so that the first two do not load the others.
"""
