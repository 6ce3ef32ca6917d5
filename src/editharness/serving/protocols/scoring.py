"""The way from a request to the queue: once for our own client, and until it succeeds for a trainer's."""

import asyncio
import logging
import math
import time
from collections.abc import Coroutine, Sequence
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from editharness.data import Task
from editharness.judging import Judgement
from editharness.serving.batching import Job
from editharness.serving.limits import try_again

# Flow-Factory and UniRL try a request three times, but stop at a failed item. So we try it as often.
_TRIES = 3
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 10.0

_log = logging.getLogger(__name__)


async def score(request: Request, tasks: Sequence[Task]) -> list[Judgement]:
    """A full queue is refused, and a failure stays in its judgement."""
    return await _while_connected(request, _queue(request, tasks, unlimited=False))


async def score_patiently(request: Request, tasks: Sequence[Task]) -> list[Judgement]:
    """A full queue and an outage are waited out, and any other failure is tried again."""
    return await _while_connected(request, _queue_with_retries(request, tasks))


async def _queue_with_retries(request: Request, tasks: Sequence[Task]) -> list[Judgement]:
    judgements = await _queue(request, tasks, unlimited=True)
    tries, pause, deadline = 1, _FIRST_PAUSE_SECONDS, math.inf
    while failed := [index for index, judgement in enumerate(judgements) if None in judgement.scores]:
        if cause := next((judgement.error for judgement in judgements if judgement.outage), None):
            if deadline == math.inf:
                # The trainers never show the text of a 503.
                _log.warning("A request waits for the judge: %s", cause)
                deadline = time.monotonic() + request.app.state.limits.outage_seconds
            if time.monotonic() >= deadline:
                raise try_again(cause)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        elif tries < _TRIES:
            tries += 1
        else:
            break
        again = await _queue(request, [tasks[index] for index in failed], unlimited=True)
        for index, judgement in zip(failed, again, strict=True):
            judgements[index] = judgement
    return judgements


async def _queue(request: Request, tasks: Sequence[Task], *, unlimited: bool) -> list[Judgement]:
    jobs = await run_in_threadpool(lambda: list(map(Job.of, tasks)))
    request.app.state.batcher.submit(jobs, unlimited=unlimited)
    try:
        return await asyncio.gather(*(asyncio.wrap_future(job.answer) for job in jobs))
    finally:
        for job in jobs:
            job.answer.cancel()


async def _while_connected(
    request: Request, scoring: Coroutine[Any, Any, list[Judgement]]
) -> list[Judgement]:
    """A trainer that times out sends its request again, so the first must not stay in the queue."""
    work = asyncio.ensure_future(scoring)
    # The body has been read, so the next message can only say that the client has left.
    gone = asyncio.ensure_future(request.receive())
    race: list[asyncio.Future[Any]] = [work, gone]
    try:
        await asyncio.wait(race, return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise HTTPException(499, "the client left")
        return work.result()
    finally:
        gone.cancel()
        work.cancel()
