"""The socket that a server listens on."""

import socket

from editharness.errors import BadInput


def listen(host: str, port: int) -> socket.socket:
    """Port 0 picks a free one. A client that connects now is answered once the server runs."""
    try:
        door = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadInput(
            f"cannot listen on {host}, port {port}: {error.strerror}; choose another --port"
        ) from error
    # asyncio leaves Nagle's algorithm on for a socket that it did not open: 40 ms on every answer.
    door.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return door


def url_of(host: str, door: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{door.getsockname()[1]}"
