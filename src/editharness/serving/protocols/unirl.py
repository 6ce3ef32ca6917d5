"""UniRL's reward service protocol.

Answers match requests by position. Its trainer stops at any failed item, and tries again only under an
error status: so an item is reported as failed only when waiting and trying again have not helped.
"""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from editharness.data import Edit
from editharness.editharness_client import ASPECTS
from editharness.errors import Failure
from editharness.serving.protocols.fields import Base64, Items, picture
from editharness.serving.protocols.scoring import score_patiently
from editharness.training.reward import GroupedEdits, edit_of

NAME = "editharness"
PATH = "/score"
# The aspect behind each reward.
REWARDS = {NAME: None} | {f"{NAME}_{aspect}": aspect for aspect in ASPECTS}

router = APIRouter(tags=["UniRL"])


class Turn(BaseModel):
    text: str | None = None
    image_b64: Base64 | None = None


class Identity(BaseModel):
    """What the client may ask to have repeated, to prove that an answer is its own."""

    request_id: str | None = None
    sample_id: str | int | None = None
    group_id: str | int | None = None
    source_rank: int | None = None
    policy_version: int | None = None
    idempotency_key: str | None = None
    scorer_version: str | None = None


class UniRLItem(Identity):
    history: Items[Turn]
    required_rewards: Items[str]

    def decode(self, index: int) -> Edit | Failure:
        if REWARDS.keys().isdisjoint(self.required_rewards):
            return Failure("not asked for")
        images = [turn.image_b64 or "" for turn in self.history]
        if len(images) < 2:
            return Failure("the history needs two turns with images: the source first, the edit last")
        instruction = self.history[-1].text or self.history[0].text or ""
        edit = picture(images[-1], f"the edit of item {index}")
        return edit_of(instruction, picture(images[0], "the source"), edit)


class UniRLRequest(BaseModel):
    protocol_version: Literal["1"] = "1"
    requests: Items[UniRLItem]


class UniRLResponse(BaseModel):
    protocol_version: Literal["1"] = "1"
    results: list[dict[str, dict[str, float]]] = []
    errors: list[dict[str, str]] = []
    identities: list[Identity] = []

    def add(self, item: UniRLItem, rewards: dict[str, float | Failure], library: str) -> None:
        unknown = Failure(f"this server has only the rewards {', '.join(REWARDS)}")
        asked = {name: rewards.get(name, unknown) for name in item.required_rewards}
        failed = {name: str(reward) for name, reward in asked.items() if isinstance(reward, Failure)}
        # One metric for each, because the client may average all that it finds.
        scored = {
            name: {"score": reward} for name, reward in asked.items() if not isinstance(reward, Failure)
        }
        self.results.append(scored)
        self.errors.append(failed)
        sent = item.model_dump(include=set(Identity.model_fields))
        self.identities.append(Identity(**sent | {"scorer_version": library}))


@router.post(PATH)
async def score_items(body: UniRLRequest, request: Request) -> UniRLResponse:
    """A reward from 1 to 5 for each item. A failed item has an empty result, and its cause in `errors`."""
    groups = await run_in_threadpool(
        GroupedEdits, (item.decode(index) for index, item in enumerate(body.requests))
    )
    judgements = await score_patiently(request, groups.tasks)
    rewards = {name: groups.rewards(judgements, aspect) for name, aspect in REWARDS.items()}
    response = UniRLResponse()
    for index, item in enumerate(body.requests):
        response.add(item, {name: own[index] for name, own in rewards.items()}, request.app.state.library)
    return response
