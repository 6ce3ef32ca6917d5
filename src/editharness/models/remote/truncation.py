"""Noticing a server that drops the start of a long prompt without a word, as Ollama does."""

from collections.abc import Sequence
from dataclasses import replace

from editharness.data import Picture
from editharness.data.encoding import shrunk
from editharness.errors import Failure
from editharness.models.protocol import Part
from editharness.models.remote.abilities import Send
from editharness.models.remote.adapter import Call, Completion

_OPENING = "Look closely at all that follows."


class Truncation:
    """Only a prompt that is larger in some way than all that were read whole costs a second request."""

    def __init__(self, resolution: int) -> None:
        self._resolution = resolution
        self._read_whole: list[tuple[int, int, int]] = []

    def check(self, parts: Sequence[Part], call: Call, completion: Completion, send: Send) -> None:
        """Raise `Failure` if words put before the prompt add nothing to the server's count of tokens."""
        size = self._size(parts)
        if not completion.input_tokens or any(_within(size, whole) for whole in self._read_whole):
            return
        longer = send(replace(call, parts=(_OPENING, *call.parts), max_tokens=1))
        if longer.input_tokens <= completion.input_tokens:
            raise Failure(
                f"the server read only the last {completion.input_tokens} tokens of the prompt; give it a "
                "longer context, such as OLLAMA_CONTEXT_LENGTH=32768, or smaller images, as with NAME@512"
            )
        self._read_whole = [size, *(whole for whole in self._read_whole if not _within(whole, size))]

    def _size(self, parts: Sequence[Part]) -> tuple[int, int, int]:
        """Its images, their pixels, and its bytes of text."""
        shapes = [shrunk(p.pixels().size, self._resolution) for p in parts if isinstance(p, Picture)]
        text = sum(len(part.encode()) for part in parts if isinstance(part, str))
        return len(shapes), sum(width * height for width, height in shapes), text


def _within(size: tuple[int, ...], limit: tuple[int, ...]) -> bool:
    return all(amount <= most for amount, most in zip(size, limit, strict=True))
