"""A harness as a reward: a trainer's samples as tasks, and the callable that flow_grpo expects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from editharness.data import Edit, ImageLike, Task
from editharness.editharness_client import ASPECTS, SCALE, as_numbers, group_places, outcomes_of
from editharness.errors import BadInput, Failure
from editharness.judging import Judgement
from editharness.training.client import our_errors


class Scorer(Protocol):
    """A `Harness`, or a `RewardClient`."""

    def score_batch(self, tasks: Sequence[Task]) -> list[Judgement]: ...


class GroupedEdits:
    """A trainer's flat list of edits, as one task for each instruction and source.

    A `Failure` in the list stands for an edit that could not be read, and keeps its place.
    """

    def __init__(self, edits: Iterable[Edit | Failure]) -> None:
        self._edits = list(edits)
        readable = {place: edit for place, edit in enumerate(self._edits) if isinstance(edit, Edit)}
        self._places = group_places({place: _prompt_of(edit) for place, edit in readable.items()})
        self.tasks = [_task_of(*(readable[place] for place in places)) for places in self._places]

    def rewards(self, judgements: Sequence[Judgement], aspect: str | None = None) -> list[float | Failure]:
        """From the judgements of `tasks`: each edit's score or `aspect`, or why it has none, in order."""
        found: dict[int, float | Failure] = {}
        for places, judgement in zip(self._places, judgements, strict=True):
            fields = judgement.model_dump(include={"scores", "aspects", "error"})
            found.update(zip(places, outcomes_of(fields, aspect, Failure), strict=True))
        return [edit if isinstance(edit, Failure) else found[i] for i, edit in enumerate(self._edits)]


def _prompt_of(edit: Edit) -> tuple[str, ...]:
    return (edit.instruction, *(source.identity for source in edit.sources))


def _task_of(*edits: Edit) -> Task:
    return Task.of(edits[0].instruction, edits[0].sources, [edit.candidate for edit in edits])


def edit_of(instruction: str, source: "ImageLike | Sequence[ImageLike]", image: ImageLike) -> Edit | Failure:
    """One sample, or what is wrong with it."""
    try:
        return Task.of(instruction, source, [image]).edits[0]
    except BadInput as error:
        return Failure(str(error))


@dataclass(frozen=True)
class FlowGRPOReward:
    """flow_grpo's top-level `reward_fn`. `ref_images` holds each image's source, or its list of sources.

    flow_grpo has no way to leave a sample out, so an unscored one raises `Failure`. A trainer that
    masks NaN can ask for that instead. Edit-R1 calls its reward in the same way, and needs `scale=(0, 1)`.
    """

    scorer: Scorer
    unscored: Literal["raise", "nan"] = "raise"
    scale: tuple[float, float] = SCALE
    aspects: Sequence[str] = ()
    """Those to give beside `avg`, which flow_grpo then logs."""

    def __post_init__(self) -> None:
        if not set(self.aspects) <= set(ASPECTS):
            raise BadInput(f"aspects is a list of some of {', '.join(ASPECTS)}, not {self.aspects!r}")

    def __call__(
        self,
        images: Sequence[ImageLike],
        prompts: Sequence[str],
        metadata: object = None,
        ref_images: Sequence[ImageLike] | None = None,
        only_strict: bool = True,
    ) -> tuple[dict[str, list[float]], dict[str, Any]]:
        if ref_images is None:
            raise BadInput("an edit is judged against its source: pass the sources as ref_images")
        if not len(images) == len(prompts) == len(ref_images):
            raise BadInput(
                f"there are {len(images)} images, {len(prompts)} prompts and {len(ref_images)} ref_images"
            )
        groups = GroupedEdits(map(edit_of, prompts, ref_images, images))
        judgements = self.scorer.score_batch(groups.tasks)
        rewards = {aspect or "avg": groups.rewards(judgements, aspect) for aspect in (None, *self.aspects)}
        with our_errors():
            return {name: as_numbers(own, self.scale, self.unscored) for name, own in rewards.items()}, {}
