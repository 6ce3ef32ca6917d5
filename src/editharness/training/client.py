"""The client of the reward server, with a harness's methods and our own types."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from editharness import editharness_client as wire
from editharness.data import ImageLike, Picture, Task
from editharness.data.outside import OutsideLike, outside_columns, outside_scores
from editharness.errors import BadInput, EditHarnessError, Failure
from editharness.judging import Judgement


class RewardClient:
    """Scores on `editharness serve` as a harness does in process. Safe from several threads.

    `token` defaults to EDITHARNESS_TOKEN. An answer may take `timeout` seconds. A server that is busy, away
    or without its judge is tried again for `patience` seconds, after which its tasks come back unscored.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        timeout: float = wire.TIMEOUT_SECONDS,
        patience: float = wire.PATIENCE_SECONDS,
    ) -> None:
        token = token or os.environ.get("EDITHARNESS_TOKEN")
        with our_errors():
            self._client = wire.Client(url, token, timeout, patience, encode=Picture.encoded)
        self.url = self._client.url

    @property
    def library_hash(self) -> str | None:
        """The library behind the first answer. An answer from another one is an error."""
        return self._client.library

    def check(self) -> None:
        """Raise `BadInput` now for a wrong address or token."""
        with our_errors():
            self._client.check()

    def score(
        self,
        instruction: str,
        source: "ImageLike | Sequence[ImageLike]",
        candidates: Iterable[ImageLike],
        outside: OutsideLike = None,
    ) -> Judgement:
        task = Task.of(instruction, source, candidates, columns=outside_columns(outside))
        return self.score_batch([task])[0]

    def score_batch(self, tasks: Sequence[Task]) -> list[Judgement]:
        sent = [wire.Task(t.instruction, t.sources, t.candidates, t.id, outside_scores(t)) for t in tasks]
        with our_errors():
            return list(map(_judgement, tasks, self._client.judge(sent)))


@contextmanager
def our_errors() -> Iterator[None]:
    """The client file cannot import our kinds of error, so it has its own."""
    try:
        yield
    except wire.BadCall as error:
        raise BadInput(str(error)) from error
    except wire.Unscored as error:
        raise Failure(str(error)) from error
    except wire.RewardError as error:
        raise EditHarnessError(str(error)) from error


def _judgement(task: Task, answer: dict[str, Any]) -> Judgement:
    if "ranking" in answer:
        return Judgement.model_validate(answer)
    return Judgement.unscored(task.id, answer["error"], candidates=len(task.candidates))
