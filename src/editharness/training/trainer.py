"""Flow-GRPO: sample groups of edits, score them, and move a LoRA adapter towards the better ones.

Each process takes whole groups, and every random draw is seeded by its place in the run. So the result does
not depend on the number of processes, on the batch size, or on where the run was resumed.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from editharness.data import Picture, Task
from editharness.errors import EditHarnessError, needs_extra
from editharness.events import Listener, Note, Progress, ignore, track
from editharness.instruments.sameness import is_same
from editharness.training import grpo
from editharness.training.config import Config
from editharness.training.editor import Editor, Flow
from editharness.training.folder import RunFolder
from editharness.training.groups import EditGroup
from editharness.training.klein import Klein
from editharness.training.means import Means, summary
from editharness.training.preparing import add_lora, make_accelerator, open_reward
from editharness.training.prompts import Prompt, draw, read_prompts
from editharness.training.reward import Scorer

with needs_extra("train"):
    from accelerate import Accelerator


@dataclass(frozen=True)
class Rollout:
    """A group, and the way that its edits came."""

    slot: int
    """Its place in the epoch."""
    flow: Flow
    group: EditGroup
    transitions: list[tuple[slice, grpo.Transition]]
    """Each with the samples of the group that took it."""


def train(
    config: Config,
    *,
    reward: Scorer | None = None,
    editor: Editor | None = None,
    accelerator: Accelerator | None = None,
    listener: Listener = ignore,
) -> Path:
    """Start or resume a run, and return the folder of its adapter. What is not given comes from `config`."""
    prompts = read_prompts(config.data)
    held_out = read_prompts(config.evaluation.data) if config.evaluation.data else []
    accelerator = accelerator or make_accelerator(config)
    with RunFolder.open(config, prompts, writes=accelerator.is_main_process) as folder:
        reward = reward or open_reward(config.reward)
        editor = editor or Klein.load(config.editor, accelerator.device)
        trainer = Trainer(config, editor, reward, accelerator, listener)
        trainer.run(prompts, held_out, folder)
    return folder.adapter


class Trainer:
    def __init__(
        self, config: Config, editor: Editor, reward: Scorer, accelerator: Accelerator, listener: Listener
    ) -> None:
        self.config, self.editor, self.reward, self.accelerator = config, editor, reward, accelerator
        self.listener = listener if accelerator.is_main_process else ignore
        self.weights = add_lora(editor, config)
        self.optimiser = torch.optim.AdamW(
            self.weights.values(), config.grpo.learning_rate, weight_decay=config.grpo.weight_decay
        )

    def run(self, prompts: Sequence[Prompt], held_out: Sequence[Prompt], folder: RunFolder) -> None:
        config = self.config
        if done := folder.restore(self.weights, self.optimiser):
            self.listener(Note(f"Resuming after epoch {done}."))
        self.accelerator.init_trackers("editharness", {k: str(v) for k, v in config.recipe().items()})
        if held_out and not done:
            self._log(folder, 0, self.evaluate(held_out, folder, 0))

        for epoch in range(done + 1, config.epochs + 1):
            groups, figures = self.train_epoch(prompts, epoch)
            checkpoint = epoch % config.checkpoint_every == 0 or epoch == config.epochs
            if checkpoint and held_out:
                figures |= self.evaluate(held_out, folder, epoch)
            self._log(folder, epoch, figures)
            if checkpoint:
                folder.write_grid(f"{epoch:05}-groups", groups)
                folder.save(epoch, self.editor, self.weights, self.optimiser)
        self.accelerator.wait_for_everyone()
        for tracker in self.accelerator.trackers:
            tracker.finish()

    def train_epoch(self, prompts: Sequence[Prompt], epoch: int) -> tuple[list[EditGroup], dict[str, float]]:
        """Sample, score, update."""
        settings, started, means = self.config.grpo, time.monotonic(), Means(self.accelerator)
        drawn = draw(len(prompts), settings.prompts_per_epoch, epoch, self.config.seed)
        slots = self._my_share(len(drawn), f"Epoch {epoch}: sampling")
        rollouts = [self.roll_out(prompts[drawn[slot]], epoch, slot) for slot in slots]

        groups = [rollout.group for rollout in rollouts]
        self.score(groups, means)

        updates = settings.updates_per_epoch
        for update in track(range(updates), f"Epoch {epoch}: updating", updates, self.listener):
            share = [rollout for rollout in rollouts if rollout.slot * updates // len(drawn) == update]
            self.update(share, means, first=update == 0)
        return groups, means.gathered() | {"seconds": time.monotonic() - started}

    def roll_out(self, prompt: Prompt, epoch: int, slot: int) -> Rollout:
        sampling, size = self.config.sampling, self.config.grpo.group_size
        rng = np.random.default_rng([self.config.seed, epoch, slot, 1])
        noisy = rng.choice(sampling.noisy_steps, sampling.noisy_count, replace=False).tolist()
        generators = [torch.Generator().manual_seed(seed) for seed in rng.integers(2**32, size=size).tolist()]

        flow = self.editor.flow(prompt, sampling)
        starts = grpo.noise(flow, generators)
        if sampling.shared_start:
            starts = starts[:1].expand_as(starts)
        rollout = Rollout(slot, flow, EditGroup.of(prompt, flow), [])
        for first in range(0, size, self.config.batch_size):
            batch = slice(first, first + self.config.batch_size)
            edits, transitions = grpo.sample(
                flow, starts[batch], generators[batch], noisy, sampling.noise_level
            )
            rollout.group.edits.extend(edits)
            rollout.transitions.extend((batch, transition) for transition in transitions)
        return rollout

    def score(self, groups: Sequence[EditGroup], means: Means) -> None:
        tasks = [Task.of(group.instruction, group.sources, group.edits) for group in groups]
        self.listener(Progress("Scoring", 0, 1))
        judgements = self.reward.score_batch(tasks) if tasks else []
        self.listener(Progress("Scoring", 1, 1))
        for group, judgement in zip(groups, judgements, strict=True):
            group.scores = judgement.scores
            scored = [score for score in group.scores if score is not None]
            unedited = Picture(group.unedited)
            means.add("reward", scored)
            means.add("unscored", [score is None for score in group.scores])
            means.add("unchanged", [is_same(unedited, Picture(edit)) for edit in group.edits])
            if len(group.edits) > 1:
                means.add("flat_groups", [len(set(scored)) < 2])
                means.add("reward_spread", [float(np.std(scored))] if scored else [])

        cause = next((judgement.error for judgement in judgements if judgement.error), None)
        if "reward" not in means.gathered():
            raise EditHarnessError(f"no edit could be scored; run again to resume. {cause or ''}".strip())
        if cause:
            self.listener(Note(f"Some edits are unscored, and are left out: {cause}"))

    def update(self, rollouts: Sequence[Rollout], means: Means, first: bool) -> None:
        """One step of the optimiser, on the mean loss of every scored sample in every process."""
        terms = sum(self._accumulate(rollout, means, first) for rollout in rollouts)
        terms = int(self.accelerator.reduce(torch.tensor(terms, device=self.accelerator.device)))
        if not terms:
            return
        # Summed here: DistributedDataParallel would need as many backward passes from each process.
        for weight in self.weights.values():
            gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = self.accelerator.reduce(gradient) / terms
        norm = torch.nn.utils.clip_grad_norm_(self.weights.values(), self.config.grpo.max_gradient_norm)
        if not norm.isfinite():
            raise EditHarnessError("the gradient is not finite; the last checkpoint is unharmed")
        means.add("gradient_norm", [float(norm)])
        self.optimiser.step()
        self.optimiser.zero_grad()

    def _accumulate(self, rollout: Rollout, means: Means, first: bool) -> int:
        """Add the gradient of a group's summed loss, and count the terms of that sum."""
        settings, noise_level = self.config.grpo, self.config.sampling.noise_level
        flow, scores, device = rollout.flow, rollout.group.scores, self.accelerator.device
        advantages = grpo.advantages(scores).to(device)
        scored = torch.tensor([score is not None for score in scores], device=device)
        if not advantages.any() and not settings.kl:
            return 0

        # The batches are those of sampling, unscored samples and all. In another batch the network would
        # round differently, and that alone can carry the ratio past a clip this narrow.
        for batch, taken in rollout.transitions:
            kept = scored[batch]
            if settings.kl:
                with self._without_adapter():
                    base = grpo.policy(flow, taken.before, taken.step, noise_level)
            policy = grpo.policy(flow, taken.before, taken.step, noise_level)
            ratio = torch.exp(policy.log_prob(taken.after) - taken.log_prob)
            loss = grpo.clipped_loss(ratio, advantages[batch], settings.clip)
            if settings.kl:
                kl = policy.kl(base)
                loss = loss + settings.kl * kl
                means.add("kl", kl[kept].tolist())
            loss[kept].sum().backward()

            distance = (ratio[kept] - 1).abs()
            means.add("clipped", (distance > settings.clip).tolist())
            means.add("ratio_error", distance.tolist() if first else [])
        return int(scored.sum()) * self.config.sampling.noisy_count

    def evaluate(self, prompts: Sequence[Prompt], folder: RunFolder, epoch: int) -> dict[str, float]:
        """Edit each prompt as a user would, from the same noise at every checkpoint."""
        groups, means = [], Means(self.accelerator)
        for index in self._my_share(len(prompts), f"Epoch {epoch}: held-out prompts"):
            flow = self.editor.flow(prompts[index], self.config.evaluation)
            groups.append(EditGroup.of(prompts[index], flow))
            groups[-1].edits.append(grpo.edit(flow, seed=index))
        self.score(groups, means)
        folder.write_grid(f"{epoch:05}-held-out", groups)
        return {f"held_out/{name}": value for name, value in means.gathered().items()}

    def _my_share(self, total: int, stage: str) -> Iterator[int]:
        share = range(self.accelerator.process_index, total, self.accelerator.num_processes)
        return track(share, stage, len(share), self.listener)

    @contextmanager
    def _without_adapter(self) -> Iterator[None]:
        self.editor.network.disable_adapters()
        try:
            with torch.no_grad():
                yield
        finally:
            self.editor.network.enable_adapters()

    def _log(self, folder: RunFolder, epoch: int, figures: dict[str, float]) -> None:
        folder.log({"epoch": epoch, **figures})
        self.accelerator.log(figures, step=epoch)
        self.listener(Note(f"Epoch {epoch}: {summary(figures)}"))
        if figures.get("ratio_error", 0) > self.config.grpo.clip / 10:
            self.listener(Note("The ratio is not 1 before an update: the editor is not deterministic."))
