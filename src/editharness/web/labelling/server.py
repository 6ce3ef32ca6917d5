"""Where the labelling page listens: on loopback, and nowhere else."""

import socket

import uvicorn

from editharness.support import sockets
from editharness.web.labelling.app import create_app
from editharness.web.labelling.label_queue import LabelQueue

_LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    return sockets.listen(_LOOPBACK, port)


def address(listening: socket.socket) -> str:
    return f"{sockets.url_of(_LOOPBACK, listening)}/"


def server_for(queue: LabelQueue) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(create_app(queue), log_level="warning", ws="none", lifespan="off"))
