"""A client of the reward server, which scores as a harness does in process."""

import base64
import os
import random
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx2

from editharness.data import ImageLike, Picture, Task
from editharness.errors import BadImage, BadInput, EditHarnessError, Failure, Outage
from editharness.judging import Judgement

_CANDIDATES_IN_A_REQUEST = 64
_REQUESTS_IN_FLIGHT = 4
_PASSING_STATUSES = {408, 429, 502, 503, 504}


class RewardClient:
    """Scores on `editharness serve` as a harness does in process. Safe from several threads.

    `token` defaults to EDITHARNESS_TOKEN. An answer may take `timeout` seconds. A busy or absent
    server is tried again for `patience` seconds, after which its tasks come back unscored.
    """

    def __init__(
        self, url: str, token: str | None = None, *, timeout: float = 3600, patience: float = 300
    ) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise BadInput(f"the reward server's URL is wrong: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise BadInput("the reward server's URL must look like http://127.0.0.1:8000")
        token = (token or os.environ.get("EDITHARNESS_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise BadInput("the token must be printable ASCII")
        self.url = str(address.copy_with(userinfo=b""))
        self.library_hash: str | None = None
        """The library behind the first answer. An answer from another one is an error."""
        self._patience = patience
        self._http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx2.Timeout(timeout, connect=10),
        )

    def check(self) -> None:
        """Raise `BadInput` now for a wrong address or token."""
        try:
            self._post([], patience=0)
        except Outage as error:
            raise BadInput(str(error)) from error

    def score(
        self, instruction: str, source: "ImageLike | Sequence[ImageLike]", candidates: Iterable[ImageLike]
    ) -> Judgement:
        return self.score_batch([Task.of(instruction, source, candidates)])[0]

    def score_batch(self, tasks: Sequence[Task]) -> list[Judgement]:
        widest = max((len(task.candidates) for task in tasks), default=1)
        size = max(1, _CANDIDATES_IN_A_REQUEST // widest)
        parts = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        with ThreadPoolExecutor(_REQUESTS_IN_FLIGHT) as pool:
            return [judgement for part in pool.map(self._score_part, parts) for judgement in part]

    def close(self) -> None:
        self._http.close()

    def _score_part(self, tasks: Sequence[Task]) -> list[Judgement]:
        uploads = [_Upload(task) for task in tasks]
        try:
            judgements = self._post([upload.body for upload in uploads], self._patience)
        except Failure as error:
            if isinstance(error, _TooLarge) and (half := len(tasks) // 2):
                return self._score_part(tasks[:half]) + self._score_part(tasks[half:])
            return [Judgement.unscored(t.id, str(error), candidates=len(t.candidates)) for t in tasks]
        return [upload.explain(judgement) for upload, judgement in zip(uploads, judgements, strict=True)]

    def _post(self, tasks: list[dict[str, Any]], patience: float) -> list[Judgement]:
        deadline = time.monotonic() + patience
        while True:
            try:
                response = self._http.post("/v1/score", json={"tasks": tasks})
            except httpx2.TransportError as error:
                cause, pause = str(error) or type(error).__name__, ""
            else:
                if response.status_code not in _PASSING_STATUSES:
                    return self._read(response)
                cause, pause = _describe(response), response.headers.get("Retry-After", "")
            if (left := deadline - time.monotonic()) <= 0:
                raise Outage(f"no answer from the reward server at {self.url}: {cause}")
            # Jitter, so that the ranks of a trainer do not all come back at once.
            time.sleep(min(left, (int(pause) if pause.isdecimal() else 1) * random.uniform(1, 1.5)))

    def _read(self, response: httpx2.Response) -> list[Judgement]:
        if not response.is_success:
            kind = BadInput if response.status_code < 500 else EditHarnessError
            kind = _TooLarge if response.status_code == 413 else kind
            raise kind(f"the reward server at {self.url} answered {_describe(response)}")
        try:
            body = response.json()
            library, judgements = body["library"], list(map(Judgement.model_validate, body["judgements"]))
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput(f"{self.url} is not an editharness server") from error
        self.library_hash = self.library_hash or library
        if library != self.library_hash:
            raise BadInput(
                f"{self.url} answered from library {self.library_hash} and now from {library}, whose "
                "scores are on another scale; give every replica the same library"
            )
        return judgements


class _TooLarge(Failure):
    """The server refused a request for its size."""


class _Upload:
    """A task as JSON. An image that cannot be read is sent empty, and so fails alone."""

    def __init__(self, task: Task) -> None:
        self._unread: list[str] = []
        self.body = {
            "id": task.id,
            "instruction": task.instruction,
            "source": [self._encode(picture) for picture in task.sources],
            "candidates": [self._encode(picture) for picture in task.candidates],
        }

    def explain(self, judgement: Judgement) -> Judgement:
        """Add the causes that only this side knows."""
        causes = [*self._unread, *filter(None, [judgement.error])]
        return judgement.model_copy(update={"error": "; ".join(causes) or None})

    def _encode(self, picture: Picture) -> str:
        try:
            return base64.b64encode(picture.encoded()).decode()
        except BadImage as error:
            self._unread.append(str(error))
            return ""


def _describe(response: httpx2.Response) -> str:
    return f"{response.status_code} {response.text[:300]}"
