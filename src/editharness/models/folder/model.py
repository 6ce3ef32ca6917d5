"""The `Model` protocol over a folder of requests and answers."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from editharness.errors import BadImage, BadInput, Failure
from editharness.models.folder.answers import WrongAnswer, read_answer
from editharness.models.folder.page import Page
from editharness.models.folder.waiting import Waiting
from editharness.models.protocol import Outcome, Profile, Question, Reply, Request, split_resolution
from editharness.models.remote.images import jpeg
from editharness.models.usage import Usage
from editharness.support.files import write_file
from editharness.support.templates import render

_DEFAULT_RESOLUTION = 768
_SECONDS_BETWEEN_LOOKS = 1.0


class FolderModel:
    """`name` is a folder, made when it is first needed. `NAME@512` sets the longest side of its images."""

    # A task in flight is only a sleeping thread, and whoever answers is best given a whole pass at once.
    concurrency = 1024

    def __init__(self, name: str) -> None:
        folder, self._resolution = split_resolution(name, _DEFAULT_RESOLUTION)
        suffix = "" if self._resolution == _DEFAULT_RESOLUTION else f"@{self._resolution}"
        self.folder = Path(folder).expanduser().absolute()
        self.usage = Usage()
        self.profile = Profile(
            f"files:{Path(folder).as_posix()}{suffix}",
            sees=True,
            reading="stated",
            resolution=self._resolution,
        )
        self._waiting = Waiting(self.folder)

    def ask(self, questions: Sequence[Question]) -> list[Outcome[list[float]]]:
        error = BadInput(f"{self.profile.name} states its answers, and has no probabilities")
        return [error] * len(questions)

    def generate(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        outcomes: dict[str, Outcome[str]] = {}
        asked = [Page(request, self._resolution) for request in requests]
        pages = {page.name: page for page in asked}
        started = time.monotonic()
        try:
            for name, page in pages.items():
                if (outcome := self._collect(page) or self._post(page)) is not None:
                    outcomes[name] = outcome
            posted = len(pages) - len(outcomes)
            while len(outcomes) < len(pages):
                self._waiting.report()
                time.sleep(min(0.02 + (time.monotonic() - started) / 4, _SECONDS_BETWEEN_LOOKS))
                for name in pages.keys() - outcomes.keys():
                    if (outcome := self._collect(pages[name])) is not None:
                        outcomes[name] = outcome
        finally:
            for name in pages:
                self._waiting.close(name)
        if posted:
            self.usage.add(Usage(requests=posted, seconds=time.monotonic() - started))
        return [outcomes[page.name] for page in asked]

    def prepare(self) -> None:
        """Make the folder, with its instructions."""
        try:
            for part in ("requests", "answers", "done"):
                (self.folder / part).mkdir(parents=True, exist_ok=True)
            if not (readme := self.folder / "README.md").exists():
                write_file(readme, render(__package__, "readme") + "\n")
        except OSError as error:
            raise BadInput(f"cannot write requests to {self.folder}: {error.strerror}") from error

    def _post(self, page: Page) -> BadImage | None:
        self.prepare()
        try:
            # Images first, so that a request that can be seen is whole.
            for path, picture in page.images.items():
                if not (self.folder / path).exists():
                    write_file(self.folder / path, jpeg(picture, self._resolution))
        except BadImage as error:
            return error
        if not (request := self.folder / "requests" / f"{page.name}.md").exists():
            write_file(request, page.markdown())
        return None

    def _collect(self, page: Page) -> str | Failure | None:
        """The request's outcome, if it has one by now."""
        name = page.name
        answer = self.folder / "answers" / f"{name}.json"
        complaint = answer.with_suffix(".error.txt")
        try:
            outcome = read_answer(answer.read_bytes(), page)
        except (FileNotFoundError, NotADirectoryError):
            self._waiting.note(name, "unanswered")
            return None
        except WrongAnswer as error:
            self._waiting.note(name, "wrong")
            _write_if_changed(complaint, f"{answer.name} was not accepted. Correct it in place.\n{error}\n")
            return None
        complaint.unlink(missing_ok=True)
        if outcome is None:
            self._waiting.note(name, "half written")
            return None
        self._waiting.close(name)
        # Another thread, or an earlier run, may have moved it.
        with suppress(FileNotFoundError):
            (self.folder / "requests" / f"{name}.md").replace(self.folder / "done" / f"{name}.md")
        return outcome


def _write_if_changed(path: Path, text: str) -> None:
    with suppress(FileNotFoundError):
        if path.read_bytes() == text.encode():
            return
    write_file(path, text)
