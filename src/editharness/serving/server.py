"""The server's life: bind, load the model, answer, drain."""

import os
import signal

import uvicorn
from PIL import Image

from editharness.events import Listener, Note, ignore
from editharness.judging import Harness
from editharness.memory import returning_memory
from editharness.models.local import LocalModel
from editharness.serving.access import check_address
from editharness.serving.app import create_app
from editharness.serving.limits import ServerLimits
from editharness.support.sockets import listen, url_of
from editharness.support.threads import in_background

# Longer than the minute for which load balancers keep a connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75
# How often freed memory goes back to the system. A model in this process would soon ask for it again.
_TRIM_SECONDS, _LOCAL_TRIM_SECONDS = 5, 60


def serve(
    harness: Harness,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    limits: ServerLimits | None = None,
    listener: Listener = ignore,
) -> None:
    """Answer until SIGTERM or Ctrl-C, then finish the requests already taken and return."""
    check_address(host, token)
    local = isinstance(harness.judge, LocalModel)
    # Before the model loads, so that a taken port is reported at once.
    with listen(host, port) as listening, returning_memory(_LOCAL_TRIM_SECONDS if local else _TRIM_SECONDS):
        harness.check()
        if local:
            listener(Note(f"Loading {harness.judge.profile.name}"))
            _warm_up(harness)
        app = create_app(harness, token=token, limits=limits)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=_KEEP_ALIVE_SECONDS)
        )
        # uvicorn raises the signal again once it has drained, which would turn a clean stop into a kill.
        before = {stop: signal.signal(stop, server.handle_exit) for stop in (signal.SIGTERM, signal.SIGINT)}
        try:
            listener(Note(f"Serving library {harness.library.hash} at {url_of(host, listening)}"))
            server.run([listening])
        finally:
            for stop, handler in before.items():
                signal.signal(stop, handler)


def _warm_up(harness: Harness) -> None:
    """Load the weights now, and not within a trainer's timeout. Noise is never in the cache."""
    source, *edits = (Image.frombytes("RGB", (64, 64), os.urandom(64 * 64 * 3)) for _ in range(3))
    # On a thread that then ends. With this thread's OpenMP workers alive too, every pass is a tenth slower.
    in_background(lambda: harness.score("Change the colours.", source, edits), reuse=False).result()
