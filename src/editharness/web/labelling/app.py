"""The labelling page and the few requests that it makes."""

import threading
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field, StrictInt

from editharness.data import Picture
from editharness.data.encoding import encode, shrunk
from editharness.errors import BadInput
from editharness.instruments.pixels import closest_source
from editharness.web.labelling.label_queue import LabelQueue
from editharness.web.labelling.screens import Screen
from editharness.web.pages import render_page

LOOPBACK = "127.0.0.1"
MAX_REASON_CHARACTERS = 500
_MAX_BODY_BYTES = 16_384
_LONGEST_SIDE = 4096
_HOSTS = (LOOPBACK, "localhost")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Choice(BaseModel):
    action: Literal["label", "skip", "undo", "revisit"]
    screen: str | None
    """The one that the person was looking at, so that a stale tab cannot label another."""
    id: str = ""
    """The page sends a choice again when no answer comes. Under one id, it counts once."""
    scores: list[StrictInt] = []
    reason: Annotated[str, Field(max_length=MAX_REASON_CHARACTERS)] = ""


def server_for(queue: LabelQueue) -> uvicorn.Server:
    config = uvicorn.Config(labelling_app(queue), log_level="warning", ws="none", lifespan="off")
    return uvicorn.Server(config)


def labelling_app(queue: LabelQueue) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard)
    lock = threading.Lock()
    done: set[str] = set()
    # An image is asked for by its digest. No request names a file, and no address names an editor.
    pictures = {p.digest: p for screen in queue.screens for p in screen.task.sources + screen.task.candidates}

    @app.get("/")
    def page() -> HTMLResponse:
        return HTMLResponse(render_page("label", out=queue.demos.path, longest_reason=MAX_REASON_CHARACTERS))

    @app.get("/state")
    def state() -> dict[str, Any]:
        with lock:
            return _state(queue)

    @app.post("/choices")
    def choose(choice: Choice) -> dict[str, Any]:
        with lock:
            is_repeat = choice.id and choice.id in done
            if not is_repeat:
                _act(queue, choice)
                done.add(choice.id)
            return _state(queue)

    @app.get("/labelled/{task}")
    def is_labelled(task: str) -> bool:
        with lock:
            return queue.is_labelled(task)

    @app.get("/images/{digest}")
    def image(digest: str) -> Response:
        if digest not in pictures:
            raise HTTPException(404, "the data holds no such image")
        return Response(
            _as_png(pictures[digest]), 200, {"Cache-Control": "private, max-age=600"}, "image/png"
        )

    @app.exception_handler(BadInput)
    @app.exception_handler(OSError)
    def refuse(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400 if isinstance(error, BadInput) else 500)

    return app


def _act(queue: LabelQueue, choice: Choice) -> None:
    on_show = next(iter(queue.upcoming()), None)
    if choice.screen != (on_show.shown_key if on_show else None):
        raise HTTPException(409, "this page was out of date, after a restart or a choice in another tab")
    if on_show:
        queue.reasons[on_show.key] = choice.reason
    match choice.action:
        case "label":
            queue.label(choice.scores, choice.reason)
        case "skip":
            queue.skip()
        case "revisit":
            queue.revisit()
        case "undo":
            queue.undo()


def _state(queue: LabelQueue) -> dict[str, Any]:
    return {
        "screens": [_shown(screen, queue.reasons.get(screen.key, "")) for screen in queue.upcoming()],
        "labelled": queue.labelled,
        "skipped": queue.skipped,
        "total": queue.total,
        "undoable": queue.can_undo,
        "files": {name: str(f.path) for name, f in (("demos", queue.demos), ("test", queue.test)) if f.demos},
    }


def _shown(screen: Screen, reason: str) -> dict[str, Any]:
    """All that the page learns: no id, file name, editor or score, nor whether this is a test task."""
    edits = [screen.task.edits[index] for index in screen.order]
    return {
        "key": screen.shown_key,
        "task": screen.key,
        "reason": reason,
        "instruction": screen.task.instruction,
        "sources": [source.digest for source in screen.task.sources],
        "candidates": [{"image": e.candidate.digest, "source": closest_source(e).digest} for e in edits],
    }


def _as_png(picture: Picture) -> bytes:
    """The pixels that a judge is given, without the metadata in which editors sign their work."""
    image = picture.pixels()
    return encode(image.resize(shrunk(image.size, _LONGEST_SIDE)), "PNG", compress_level=1)


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    refusal = _refusal(request)
    response = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await answer(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _refusal(request: Request) -> tuple[int, str] | None:
    headers = request.headers
    host = headers.get("host", "")
    # A site that points its own name at loopback still asks for that name. The port may be a tunnel's.
    if host.partition(":")[0] not in _HOSTS:
        return 403, f"this page answers only at {' or '.join(_HOSTS)}"
    # An <img> sends no Origin, but says whose it is. Following a link to the page reveals nothing.
    followed_link = request.url.path == "/" and headers.get("sec-fetch-dest") == "document"
    foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not followed_link
    if foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "requests from another site's pages are refused"
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        return 413, f"a request must state its length, of at most {_MAX_BODY_BYTES:,} bytes"
    return None
