"""Keeps a trainer waiting for an answer that takes longer than its timeout.

Flow-Factory and UniRL give up after so many seconds of silence, and each new try joins the back of the queue.
JSON may start with spaces. So a late answer starts early, with status 200, and gets a space now and then.
"""

import asyncio
import logging
from collections.abc import Collection, Mapping

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(
        self, app: ASGIApp, *, paths: Collection[str], seconds: float, headers: Mapping[str, str]
    ) -> None:
        self._app, self._paths, self._seconds = app, paths, seconds
        self._headers = Headers({"Content-Type": "application/json", **headers}).raw

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in self._paths:
            await self._app(scope, receive, send)
            return
        answer: list[Message] = []

        async def keep(message: Message) -> None:
            answer.append(message)

        work = asyncio.ensure_future(self._app(scope, receive, keep))
        try:
            late = await self._beat_until_done(work, send)
        finally:
            work.cancel()
        work.result()
        start, *body = answer
        if late and start["status"] != 200:
            # Too late for an error status. An unfinished answer breaks the connection, which is retried too.
            _log.warning("A request ended with %s %s", start["status"], body[0]["body"].decode())
        else:
            for message in body if late else answer:
                await send(message)

    async def _beat_until_done(self, work: "asyncio.Future[None]", send: Send) -> bool:
        """Whether the answer had to be started."""
        started = False
        while True:
            await asyncio.wait([work], timeout=self._seconds)
            if work.done():
                return started
            if not started:
                await send({"type": "http.response.start", "status": 200, "headers": self._headers})
                started = True
            await send({"type": "http.response.body", "body": b" ", "more_body": True})
