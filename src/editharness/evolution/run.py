"""The run folder. Every write is atomic, and a round counts once it is in the log."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from editharness.errors import BadInput
from editharness.evolution.records import Result, Round, Setup
from editharness.library import Library, read_library
from editharness.library.folder import library_files, stored_hash
from editharness.models import Usage
from editharness.support.files import lock_out, reading, remove_drafts, write_file, write_folder

_SETUP, _ROUNDS, _RESULT, _LOCK = "run.json", "rounds.jsonl", "result.json", ".lock"


class Run:
    """A run as it stands on disk, finished or not."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / _SETUP).is_file():
            raise BadInput(f"{folder} is not a run: it has no {_SETUP}")
        with reading(path := self.folder / _SETUP):
            self.setup = Setup.model_validate(_upgraded(json.loads(path.read_bytes())))
        with reading(path := self.folder / _ROUNDS):
            self.rounds = list(
                map(Round.model_validate_json, path.read_bytes().splitlines() if path.exists() else [])
            )
        with reading(path := self.folder / _RESULT):
            self.result = Result.model_validate_json(path.read_bytes()) if path.exists() else None

    @classmethod
    @contextmanager
    def claim(cls, folder: Path, setup: Setup) -> Iterator[Self]:
        """Start a run in `folder`, or resume the one that is there, and keep other processes out."""
        started = (folder / _SETUP).exists()
        if folder.is_file() or (not started and any(folder.glob("[!.]*"))):
            raise BadInput(f"{folder} exists and is not a run; choose a new folder for --out")
        with lock_out(folder / _LOCK, busy=f"another process is writing the run {folder}"):
            remove_drafts(folder)
            if (folder / _SETUP).exists():
                old = cls(folder)
                # An upgraded library has another hash than it was stored under.
                if old.rounds and old.version(old.setup.start).hash == setup.start:
                    setup = setup.model_copy(update={"start": old.setup.start})
                old._check_resumes(setup)
            write_file(folder / _SETUP, setup.model_dump_json(indent=2) + "\n")
            run = cls(folder)
            run._publish()
            yield run

    @property
    def library(self) -> Library:
        """The best so far."""
        if not self.rounds:
            raise BadInput(f"{self.folder} has no library yet; run evolve again to resume it")
        return self.version(self.rounds[-1].best)

    @property
    def seconds(self) -> float:
        return sum(record.seconds for record in self._records)

    @property
    def usage(self) -> dict[str, Usage]:
        """What the whole run cost, for `judge` and `orchestrator`."""
        totals: dict[str, Usage] = {}
        for role, used in (item for record in self._records for item in record.usage.items()):
            totals.setdefault(role, Usage()).add(used)
        return totals

    @property
    def _records(self) -> list[Round | Result]:
        return [*self.rounds, *filter(None, [self.result])]

    def version(self, hash: str) -> Library:
        """The library that the run started from, or one that it accepted."""
        if not hash.isalnum():
            raise BadInput(f"{self.folder}: {hash!r} is not a library's hash")
        if stored_hash(folder := self.folder / "versions" / hash) != hash:
            raise BadInput(f"{folder} was changed after it was written; copy it, and evolve --from the copy")
        return read_library(folder)

    def transcript(self, round: int) -> Path:
        """What the orchestrator was sent in a round, and what it replied."""
        return self.folder / "transcripts" / f"round-{round}.md"

    def commit(self, round: Round, versions: Sequence[Library]) -> None:
        for library in versions:
            if not (folder := self.folder / "versions" / library.hash).exists():
                write_folder(folder, library_files(library))
        (self.folder / _RESULT).unlink(missing_ok=True)
        self.result = None
        write_file(self.folder / _ROUNDS, "".join(f"{r.model_dump_json()}\n" for r in [*self.rounds, round]))
        self.rounds.append(round)
        self._publish()

    def finish(self, result: Result) -> None:
        write_file(self.folder / _RESULT, result.model_dump_json(indent=2) + "\n")
        self.result = result

    def _publish(self) -> None:
        """Bring `library/` up to the log. Edits made there by hand are never overwritten."""
        if not self.rounds:
            return
        folder = self.folder / "library"
        published = stored_hash(folder) if folder.exists() else None
        if published and published not in {round.best for round in self.rounds}:
            raise BadInput(
                f"{folder} was edited by hand, and going on would overwrite it; "
                f"to evolve it further, pass --from {folder} and a new --out"
            )
        if published != self.rounds[-1].best:
            ours = library_files(self.version(published)) if published else {}
            files = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
            if other := next((name for name in files if name not in ours and ".DS_Store" not in name), None):
                raise BadInput(
                    f"{folder} holds files that the run did not write, such as {other}, and going on would "
                    "replace it; move the folder elsewhere, and run the same command again"
                )
            best = self.folder / "versions" / self.rounds[-1].best
            write_folder(folder, {name: (best / name).read_bytes() for name in library_files(self.library)})

    def _check_resumes(self, new: Setup) -> None:
        before, now = (
            {**dict(setup.settings), "demos": setup.demos, "starting library": setup.start}
            | {"judge": setup.judge, "orchestrator": setup.orchestrator, "rounds": None}
            for setup in (self.setup, new)
        )
        if changed := [
            f"{name} was {before[name]}, now {now[name]}" for name in now if now[name] != before[name] != ""
        ]:
            raise BadInput(
                f"{self.folder} holds a different run ({'; '.join(changed)}). Choose a new --out, "
                f"with --from {self.folder / 'library'} to build on it."
            )
        if new.settings.rounds < len(self.rounds) - 1:
            raise BadInput(
                f"{self.folder} already has {len(self.rounds) - 1} rounds; ask for at least as many"
            )


def _upgraded(setup: Any) -> Any:
    """Format 1 gated proposals one by one, and its presets had the only proposer that there was."""
    if not isinstance(setup, dict) or setup.get("format") != 1:
        return setup
    settings = dict(setup.get("settings", {}))
    if settings.get("apply") == "separately":
        settings["apply"] = "together"
    if settings.get("gate") == "accuracy":
        settings["proposer"] = "reflective"
    return setup | {"format": 2, "settings": settings}
