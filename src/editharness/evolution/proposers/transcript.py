"""Calls to the orchestrator, each written down in the run folder with its reply."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from editharness.errors import Failure
from editharness.evolution.conclusion import small_copy
from editharness.evolution.scorer import unless_outage
from editharness.models import Client, Part, Reply, Request
from editharness.support.files import write_file

R = TypeVar("R", bound=Reply)


class Transcript:
    def __init__(self, orchestrator: Client, path: Path) -> None:
        self._orchestrator = orchestrator
        self._path = path
        self._sections: list[str] = []

    def generate(self, requests: Sequence[Request[R]]) -> list[R | Failure]:
        replies = unless_outage(self._orchestrator.generate(requests))
        for request, reply in zip(requests, replies, strict=True):
            number = len(self._sections) + 1
            prompt = "\n\n".join(self._shown(part) for part in request.parts if part != "")
            text = f"It failed: {reply}" if isinstance(reply, Failure) else reply.model_dump_json(indent=2)
            self._sections.append(f"## Prompt {number}\n\n{prompt}\n\n## Reply {number}\n\n{_fenced(text)}\n")
        write_file(self._path, "\n".join(self._sections))
        return replies

    def _shown(self, part: Part) -> str:
        if isinstance(part, str):
            return _fenced(part.strip())
        name, content = small_copy(part)
        write_file(self._path.parent / "images" / name, content)
        return f"![](images/{name})"


def _fenced(text: str) -> str:
    """In a fence longer than any inside it, so that it stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
