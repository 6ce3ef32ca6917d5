"""The reward server as an ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from editharness import editharness_client
from editharness.errors import EditHarnessError, explain
from editharness.judging import Harness
from editharness.serving.batching import Batcher
from editharness.serving.guard import Guard, refusal
from editharness.serving.heartbeat import Heartbeat
from editharness.serving.limits import ServerLimits
from editharness.serving.metrics import Metrics
from editharness.serving.protocols import flow_factory, native, unirl
from editharness.serving.protocols.fields import Error

# Trainers try three times within a few seconds and then end the run, so these routes wait.
_TRAINER_PATHS = (*(prefix + flow_factory.PATH for prefix in flow_factory.PREFIXES), unirl.PATH)
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong.",
        413: "The request is too large.",
        422: "The body does not follow the schema.",
        500: "The judge rejected the server's key, or the budget is spent.",
        503: "The server is busy, or its judge is out of reach. Try again after `Retry-After` seconds.",
    }.items()
}


def create_app(harness: Harness, *, token: str | None = None, limits: ServerLimits | None = None) -> FastAPI:
    """Serve one harness. Without a token, only requests addressed to loopback are answered."""
    limits = limits or ServerLimits()
    library = harness.library.hash
    metrics = Metrics(harness)
    app = FastAPI(
        title="editharness",
        summary="Scores for image edits, from 1 to 5.",
        version=version("editharness"),
        lifespan=_lifespan,
        redoc_url=None,
    )
    for kind in (HTTPException, RequestValidationError, EditHarnessError):
        app.add_exception_handler(kind, _answer_error)
    app.state.library = library
    app.state.limits = limits
    app.state.batcher = Batcher(harness, metrics, limits)
    for protocol in (native, unirl):
        app.include_router(protocol.router, responses=_REFUSALS)

    async def health() -> dict[str, object]:
        """Answers at once, however long the queue. `rewards` is where UniRL looks for our names."""
        return {"status": "ok", "library": library, "rewards": {name: ["ready"] for name in unirl.REWARDS}}

    for prefix in flow_factory.PREFIXES:
        app.include_router(flow_factory.router, prefix=prefix, responses=_REFUSALS)
        app.add_api_route(f"{prefix}/health", health, tags=["operations"])

    @app.get("/metrics", tags=["operations"], response_class=Response)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    client_file = Path(editharness_client.__file__).read_bytes()

    @app.get("/editharness_client.py", tags=["editharness"], response_class=Response)
    async def client() -> Response:
        """A client of this server in one file, which needs only Python 3.10 and Pillow."""
        return Response(client_file, media_type="text/x-python")

    paths = set(app.openapi()["paths"])
    headers = {"EditHarness-Library": library}
    app.add_middleware(
        Guard,
        token=token,
        limits=limits,
        metrics=metrics,
        headers=headers,
        paths=paths,
        waiting_paths=_TRAINER_PATHS,
    )
    app.add_middleware(Heartbeat, paths=_TRAINER_PATHS, seconds=limits.heartbeat_seconds, headers=headers)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.batcher.close()


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would repeat the input, images and all.
        return refusal(HTTPException(422, explain(error)))  # type: ignore[arg-type]
    return refusal(error if isinstance(error, HTTPException) else HTTPException(500, str(error)))
