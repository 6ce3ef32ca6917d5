"""What the protocols share: images from base64, and the way to the queue."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from editharness.data import Picture, Task
from editharness.judging import Judgement

T = TypeVar("T")
# One wrong item is enough to report; a million would each cost memory.
Items: TypeAlias = Annotated[list[T], Field(fail_fast=True)]
Base64: TypeAlias = Annotated[str, Field(description="The bytes of an image file, in base64.")]


def picture(text: str, name: str) -> Picture:
    """Always from bytes, so that no text is ever taken for a path. Bad text is a bad image."""
    try:
        return Picture(base64.b64decode(text), name)
    except ValueError:
        return Picture(b"", f"{name}, which is not base64,")


def pictures(texts: Sequence[str], name: str) -> list[Picture]:
    return [picture(text, f"{name} {index}") for index, text in enumerate(texts)]


_Score: TypeAlias = Callable[[Sequence[Task]], Awaitable[list[Judgement]]]


async def _scoring(request: Request) -> _Score:
    async def score(tasks: Sequence[Task]) -> list[Judgement]:
        answers = await run_in_threadpool(request.app.state.batcher.submit, tasks)
        judgements = asyncio.gather(*map(asyncio.wrap_future, answers))
        # The body has been read, so the next message can only say that the client has left.
        gone = asyncio.ensure_future(request.receive())
        race: list[asyncio.Future[Any]] = [judgements, gone]
        try:
            await asyncio.wait(race, return_when=asyncio.FIRST_COMPLETED)
            if not judgements.done():
                raise HTTPException(499, "the client left")
            return judgements.result()
        finally:
            # A trainer that times out sends its request again; the first must not stay in the queue.
            gone.cancel()
            for answer in answers:
                answer.cancel()
            judgements.add_done_callback(asyncio.Future.exception)

    return score


async def _library(request: Request) -> str:
    return str(request.app.state.library)


Score: TypeAlias = Annotated[_Score, Depends(_scoring)]
LibraryHash: TypeAlias = Annotated[str, Depends(_library)]
