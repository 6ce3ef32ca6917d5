"""The judgements of a long job, kept beside its output so that it resumes where it stopped."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from editharness.data import Task
from editharness.errors import BadInput
from editharness.judging.judgement import Judgement

_FORMAT = "1"


class Journal:
    """Judgements by the content of their task, so a changed row or image is never given an old score."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # Only earlier runs are consulted, so every pass over the data agrees on what is left to do.
        (self._earlier,) = database.execute("SELECT coalesce(max(rowid), 0) FROM judgements").fetchone()

    def recall(self, task: Task) -> Judgement | None:
        if not self._earlier:
            return None
        query = "SELECT judgement FROM judgements WHERE task = ? AND rowid <= ?"
        found = self._database.execute(query, (_key(task), self._earlier)).fetchone()
        if found is None:
            return None
        return Judgement.model_validate_json(zlib.decompress(found[0])).model_copy(update={"id": task.id})

    def record(self, task: Task, judgement: Judgement) -> None:
        """A task with a failure is not recorded, so the next run tries it again."""
        if judgement.error is None:
            packed = zlib.compress(judgement.model_dump_json().encode(), 1)
            self._database.execute("INSERT OR IGNORE INTO judgements VALUES (?, ?)", (_key(task), packed))


@contextmanager
def open_journal(out: Path, job: Mapping[str, str], overwrite: bool) -> Iterator[Journal]:
    """The journal of `out`. `job` names all else that the scores depend on; `out` belongs to one job."""
    path = out.with_name(out.name + ".resume")
    occupied = out.exists() and out.stat().st_size > 0
    if occupied and not path.exists() and not overwrite:
        raise BadInput(f"{out} exists, and {path.name} does not: choose another --out, or add --overwrite")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"cannot write {out}: {error}") from error
    with closing(database):
        before, job = _claim(database, path), {**job, "format": _FORMAT}
        changed = [f"{k} ({before.get(k)}, now {v})" for k, v in job.items() if before.get(k) != v]
        if changed and occupied and not overwrite:
            raise BadInput(
                f"{out} was written with another {' and '.join(changed)}: "
                "choose another --out, or add --overwrite"
            )
        if changed or overwrite:
            out.unlink(missing_ok=True)
            database.executescript("DELETE FROM judgements; DELETE FROM job")
            database.executemany("INSERT INTO job VALUES (?, ?)", job.items())
        yield Journal(database)


def _claim(database: sqlite3.Connection, path: Path) -> dict[str, str]:
    """Lock out other runs, and read which job was begun."""
    try:
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS job (name TEXT, value TEXT);"
            "CREATE TABLE IF NOT EXISTS judgements (task BLOB UNIQUE, judgement BLOB); COMMIT"
        )
        return dict(database.execute("SELECT name, value FROM job"))
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise BadInput(f"another run is writing {path.with_suffix('')}") from error
        raise BadInput(f"cannot use {path} ({error}): delete it to score afresh") from error


def _key(task: Task) -> bytes:
    images = [[picture.identity for picture in side] for side in (task.sources, task.candidates)]
    return hashlib.sha256(json.dumps([task.instruction, images]).encode()).digest()
