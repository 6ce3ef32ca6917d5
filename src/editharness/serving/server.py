"""The server's life: bind, load the model, answer, drain."""

import os
import signal
import socket

import uvicorn
from PIL import Image

from editharness.errors import BadInput
from editharness.events import Listener, Note, ignore
from editharness.judging import Harness
from editharness.memory import returning_memory
from editharness.serving.access import check_address
from editharness.serving.app import create_app
from editharness.serving.limits import Limits

# Longer than the minute for which load balancers keep a connection, so that they close it, not we.
_KEEP_ALIVE_SECONDS = 75


def serve(
    harness: Harness,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    limits: Limits | None = None,
    listener: Listener = ignore,
) -> None:
    """Answer until SIGTERM or Ctrl-C, then finish the requests already taken and return."""
    check_address(host, token)
    with _bind(host, port) as door, returning_memory():
        harness.check()
        if harness.judge.profile.name.startswith("local:"):
            listener(Note(f"Loading {harness.judge.profile.name}"))
            _warm_up(harness)
        app = create_app(harness, token=token, limits=limits)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=_KEEP_ALIVE_SECONDS)
        )
        # uvicorn raises the signal again once it has drained, which would turn a clean stop into a kill.
        before = {stop: signal.signal(stop, server.handle_exit) for stop in (signal.SIGTERM, signal.SIGINT)}
        try:
            name = f"[{host}]" if ":" in host else host
            listener(Note(f"Serving library {harness.library.hash} at http://{name}:{door.getsockname()[1]}"))
            server.run([door])
        finally:
            for stop, handler in before.items():
                signal.signal(stop, handler)


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a taken port is reported at once."""
    try:
        door = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # asyncio leaves Nagle's algorithm on for a socket that it did not open: 40 ms on every answer.
    door.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return door


def _warm_up(harness: Harness) -> None:
    """Load the weights now, and not within a trainer's timeout. Noise is never in the cache."""
    source, *edits = (Image.frombytes("RGB", (64, 64), os.urandom(64 * 64 * 3)) for _ in range(3))
    harness.score("Change the colours.", source, edits)
