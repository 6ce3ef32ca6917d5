"""What a run makes from its settings before the first epoch."""

from datetime import timedelta

import torch

from editharness.errors import BadInput, needs_extra
from editharness.judging import Harness
from editharness.models import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, open_model
from editharness.training.client import RewardClient
from editharness.training.config import Config, RewardSettings
from editharness.training.editor import Editor
from editharness.training.reward import Scorer

with needs_extra("train"):
    from accelerate import Accelerator, InitProcessGroupKwargs
    from peft import LoraConfig

# A process that is ready waits for the slowest one's rewards, which can take far longer than a backward pass.
_PATIENCE = timedelta(hours=3)


def add_lora(editor: Editor, config: Config) -> dict[str, torch.nn.Parameter]:
    """The weights to train: in fp32 whatever the editor's precision, and the same in every process."""
    lora = LoraConfig(r=config.lora.rank, lora_alpha=config.lora.alpha, target_modules=[*editor.lora_targets])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        editor.network.requires_grad_(False).add_adapter(lora)
    if config.gradient_checkpointing:
        editor.network.enable_gradient_checkpointing()
    weights = {name: weight for name, weight in editor.network.named_parameters() if weight.requires_grad}
    for weight in weights.values():
        weight.data = weight.data.float()
    return weights


def make_accelerator(config: Config) -> Accelerator:
    try:
        accelerator = Accelerator(
            cpu=not torch.accelerator.is_available(),
            log_with=list(config.trackers) or None,
            project_dir=config.out,
            kwargs_handlers=[InitProcessGroupKwargs(timeout=_PATIENCE)],
        )
    except ValueError as error:
        raise BadInput(str(error)) from error
    # accelerate passes over a tracker that is not installed, and the loss would show only after the run.
    if missing := set(config.trackers) - set(map(str, accelerator.log_with)):
        raise BadInput(f"the tracker {min(missing)} is not installed; run: pip install {min(missing)}")
    return accelerator


def open_reward(settings: RewardSettings) -> Scorer:
    """Checked now, before the editor takes minutes to load."""
    if settings.url:
        client = RewardClient(settings.url)
        client.check()
        return client
    # No sample is ever seen twice, so a cache would only fill the disk.
    judge = open_model(settings.judge or EMBEDDED_JUDGE, urls=settings.judge_url, cache=False)
    orchestrator = open_model(
        settings.orchestrator or EMBEDDED_ORCHESTRATOR, urls=settings.orchestrator_url, cache=False
    )
    harness = Harness(settings.library, judge=judge, orchestrator=orchestrator, cache=False)
    harness.check()
    return harness
