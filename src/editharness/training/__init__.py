"""The harness as a reward for reinforcement learning.

`reward` serves other trainers and needs no extra. `trainer` is our own Flow-GRPO, and `imgedit` rates what
it made. Nothing is imported here, so that the first does not load the others.
"""
