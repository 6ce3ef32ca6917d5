"""Flow-Factory's remote reward protocol.

It has no answer for a single failed item, so one fails the request. Its client shows the text of an
error only under status 200 and tries again only under an error status: so a fault that stays is a 200
with `error`, and an outage that outlasts the server's patience is a 503.
"""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from editharness.data import Edit, Task
from editharness.editharness_client import ASPECTS
from editharness.errors import BadInput, Failure
from editharness.serving.protocols.fields import Base64, Error, Items, picture, pictures
from editharness.serving.protocols.scoring import score_patiently
from editharness.training.reward import GroupedEdits

PATH = "/compute"
# The trainer takes only a URL, so one that ends in an aspect's name rewards that aspect.
PREFIXES = ("", *(f"/{aspect}" for aspect in ASPECTS))

router = APIRouter(tags=["Flow-Factory"])


class ComputeRequest(BaseModel):
    prompt: Items[str]
    image: Items[Base64] | None = None
    condition_images: Items[Items[Base64]] | None = None
    video: Any = None
    condition_videos: Any = None

    def decode(self) -> GroupedEdits:
        if self.video or self.condition_videos or not self.image:
            raise BadInput("this reward scores edited images: send `image`, and no video")
        if not self.condition_images or not all(self.condition_images):
            raise BadInput(
                "an edit is judged against its source, and the request has none: the samples need "
                "condition_images, and a groupwise reward model must list that in its required_fields"
            )
        if not len(self.prompt) == len(self.image) == len(self.condition_images):
            raise BadInput("prompt, image and condition_images must be equally long")
        samples = enumerate(zip(self.prompt, self.condition_images, self.image, strict=True))
        return GroupedEdits(_edit(index, *sample) for index, sample in samples)


class Rewards(BaseModel):
    rewards: list[float]


def _edit(index: int, prompt: str, sources: Sequence[str], image: str) -> Edit:
    try:
        images = pictures(sources, f"item {index}, source"), [picture(image, f"image {index}")]
        return Task.of(prompt, *images).edits[0]
    except BadInput as error:
        raise BadInput(f"item {index}: {error}") from error


@router.post(PATH)
async def compute(body: ComputeRequest, request: Request) -> Rewards | Error:
    """A reward from 1 to 5 for every image, or an error and no rewards."""
    try:
        groups = await run_in_threadpool(body.decode)
    except BadInput as error:
        return Error(error=str(error))
    aspect = next((name for name in ASPECTS if request.url.path.endswith(f"/{name}{PATH}")), None)
    rewards = []
    for index, reward in enumerate(groups.rewards(await score_patiently(request, groups.tasks), aspect)):
        if isinstance(reward, Failure):
            return Error(error=f"image {index} has no reward: {reward}")
        rewards.append(reward)
    return Rewards(rewards=rewards)
