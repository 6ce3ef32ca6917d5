"""Where the labelling page listens: on loopback, and nowhere else."""

import socket

import uvicorn

from editharness.errors import BadInput
from editharness.web.labelling.app import create_app
from editharness.web.labelling.desk import Desk

_LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 picks a free one. A browser that connects now is answered once the server runs."""
    try:
        door = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise BadInput(f"cannot listen on port {port}: {error.strerror}; choose another --port") from error
    door.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return door


def address(door: socket.socket) -> str:
    return f"http://{_LOOPBACK}:{door.getsockname()[1]}/"


def server_for(desk: Desk) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(create_app(desk), log_level="warning", ws="none", lifespan="off"))
