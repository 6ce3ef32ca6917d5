"""Where the labelling page listens: on loopback, and nowhere else."""

import socket

import uvicorn

from editharness import sockets
from editharness.web.labelling.app import create_app
from editharness.web.labelling.desk import Desk

_LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    return sockets.listen(_LOOPBACK, port)


def address(door: socket.socket) -> str:
    return f"{sockets.url_of(_LOOPBACK, door)}/"


def server_for(desk: Desk) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(create_app(desk), log_level="warning", ws="none", lifespan="off"))
