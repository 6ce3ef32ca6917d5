"""Middleware: callers and sizes are checked before a body is read, and every answer is counted."""

import asyncio
import time
from collections.abc import Collection, Mapping

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from editharness.serving.access import check_caller
from editharness.serving.limits import MIB, ServerLimits, too_large, try_again
from editharness.serving.metrics import Metrics


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        *,
        token: str | None,
        limits: ServerLimits,
        metrics: Metrics,
        headers: Mapping[str, str],
        paths: Collection[str],
        waiting_paths: Collection[str],
    ) -> None:
        self._app, self._token, self._limits = app, token, limits
        self._metrics, self._headers = metrics, headers
        self._paths, self._waiting_paths = paths, waiting_paths
        self._bodies: set[_Body] = set()
        self._next_in_line = asyncio.Lock()
        self._room_freed = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, send = Headers(scope=scope), self._recording(scope["path"], send)
        self._bodies.add(body := _Body(receive, self._limits, self._bodies))
        try:
            # A load balancer's probe carries no token.
            if not (self._token and scope["path"] == "/health"):
                check_caller(headers, self._token)
            size = int(headers.get("content-length", 0))
            if scope["path"] in self._waiting_paths and size <= self._limits.body_bytes:
                await self._wait_for_room(body, size)
            body.reserve(size)
            await self._app(scope, body.receive, send)
        except HTTPException as error:
            await refusal(error)(scope, receive, send)
        finally:
            self._bodies.remove(body)
            self._room_freed.set()

    async def _wait_for_room(self, body: "_Body", size: int) -> None:
        """In order of arrival. Until then the body stays unread, and takes no memory here."""
        async with self._next_in_line:
            while not body.has_room(size):
                self._room_freed.clear()
                await self._room_freed.wait()

    def _recording(self, path: str, send: Send) -> Send:
        # Callers choose the path, and a label for each of their choices would grow without end.
        label = path if path in self._paths else "other"
        began = time.monotonic()

        async def record(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
                self._metrics.requests.labels(label, message["status"]).inc()
                self._metrics.seconds.labels(label).observe(time.monotonic() - began)
            await send(message)

        return record


class _Body:
    """One request's body, held to the limits as it arrives, since its length need not be declared."""

    def __init__(self, receive: Receive, limits: ServerLimits, held: Collection["_Body"]) -> None:
        self._receive, self._limits, self._held = receive, limits, held
        self.reserved = self._received = self._values = 0
        self._complete = False

    def reserve(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise too_large(f"the body is larger than {self._limits.body_bytes / MIB:g} MiB")
        if size > self.reserved:
            if not self.has_room(size):
                raise try_again("the server holds all the images that it has room for")
            self.reserved = size

    def has_room(self, size: int) -> bool:
        return sum(body.reserved for body in self._held) - self.reserved + size <= self._limits.held_bytes

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(None if self._complete else self._limits.silence_seconds):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", headers={"Connection": "close"}) from None
        chunk = message.get("body", b"")
        self._complete = not message.get("more_body")
        self._received += len(chunk)
        self.reserve(self._received)
        # An upper bound that needs no parsing: a value follows a comma or opens a list or an object.
        self._values += sum(map(chunk.count, (b",", b"[", b"{")))
        if self._values > self._limits.json_values:
            raise too_large(f"the body holds more than {self._limits.json_values:,} JSON values")
        return message
