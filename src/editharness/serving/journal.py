"""The judgements of a long job, kept beside its output so that it resumes where it stopped."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from editharness.data import Task
from editharness.data.outside import outside_scores
from editharness.errors import BadInput, EditHarnessError
from editharness.events import Listener, Note
from editharness.judging.judgement import Judgement
from editharness.support.files import digest_of

# Format 1 had no `output` table.
_FORMAT = "2"


class Journal:
    """Judgements by the content of their task, so a changed row or image is never given an old score."""

    def __init__(self, database: sqlite3.Connection, out: Path) -> None:
        self._database, self._out = database, out
        # Only earlier runs are consulted, so every pass over the data agrees on what is left to do.
        (self._earlier,) = database.execute("SELECT coalesce(max(rowid), 0) FROM judgements").fetchone()

    def recall(self, task: Task) -> Judgement | None:
        if not self._earlier:
            return None
        query = "SELECT judgement FROM judgements WHERE task = ? AND rowid <= ?"
        found = self._database.execute(query, (key_of(task), self._earlier)).fetchone()
        if found is None:
            return None
        return Judgement.model_validate_json(zlib.decompress(found[0])).model_copy(update={"id": task.id})

    def record(self, key: bytes, judgement: Judgement) -> None:
        """A task with a failure is not recorded, so the next run tries it again."""
        if judgement.error is None:
            packed = zlib.compress(judgement.model_dump_json().encode(), 1)
            self._database.execute("INSERT OR IGNORE INTO judgements VALUES (?, ?)", (key, packed))

    def expect_output(self, digest: str) -> None:
        """The output is about to hold this. A kill may leave it as it was, so that is remembered too."""
        self._database.execute("UPDATE output SET before = after, after = ?", (digest,))

    def check_output(self) -> None:
        """Refuse an output that is not as this job left it."""
        if _is_occupied(self._out):
            digest = digest_of(self._out)
            if digest not in self._database.execute("SELECT before, after FROM output").fetchone():
                raise BadInput(
                    f"{self._out} has changed since it was written. Move it away and run this again, which "
                    "keeps the scores so far, or add --overwrite to start afresh"
                )
            self.expect_output(digest)


@contextmanager
def open_journal(out: Path, job: Mapping[str, str], overwrite: bool, listener: Listener) -> Iterator[Journal]:
    """The journal of `out`. `job` names all else that the scores depend on; `out` belongs to one job."""
    path = out.with_name(out.name + ".resume")
    if _is_occupied(out) and not path.exists() and not overwrite:
        raise BadInput(f"{out} exists, and {path.name} does not: choose another --out, or add --overwrite")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"cannot write {out}: {error}") from error
    try:
        with closing(database):
            _begin(database, out, job, overwrite, listener)
            journal = Journal(database, out)
            journal.check_output()
            yield journal
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            raise BadInput(f"another run is writing {out}") from error
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise BadInput(f"cannot use {path} ({error}): delete it to score afresh") from error
        raise EditHarnessError(
            f"cannot write {path}: {error}. If the disk is full, make room; the same command resumes"
        ) from error


def key_of(task: Task) -> bytes:
    images = [[picture.identity for picture in side] for side in (task.sources, task.candidates)]
    outside = sorted(outside_scores(task).items())
    return hashlib.sha256(json.dumps([task.instruction, images, *outside]).encode()).digest()


def _begin(
    database: sqlite3.Connection, out: Path, job: Mapping[str, str], overwrite: bool, listener: Listener
) -> None:
    """Lock out other runs, and keep the judgements only if they are this job's."""
    database.executescript(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS job (name TEXT, value TEXT);"
        "CREATE TABLE IF NOT EXISTS judgements (task BLOB UNIQUE, judgement BLOB);"
        "CREATE TABLE IF NOT EXISTS output AS SELECT '' AS before, '' AS after; COMMIT"
    )
    before = dict(database.execute("SELECT name, value FROM job"))
    version = before.get("format", _FORMAT)
    if version not in ("1", _FORMAT) and not overwrite:
        raise BadInput(f"{out} was written by a later version: upgrade, or choose another --out")
    changed = [
        f"{name} ({before.get(name)}, now {now})" for name, now in job.items() if before.get(name) != now
    ]
    if changed and _is_occupied(out) and not overwrite:
        raise BadInput(
            f"{out} was written with another {' and '.join(changed)}: "
            "choose another --out, or add --overwrite"
        )
    if changed or overwrite:
        out.unlink(missing_ok=True)
        database.execute("DELETE FROM judgements")
    elif version == "1" and _is_occupied(out):
        _set_aside(out, listener)
    with database:
        database.execute("BEGIN")
        database.execute("DELETE FROM job")
        database.executemany("INSERT INTO job VALUES (?, ?)", {**job, "format": _FORMAT}.items())


def _set_aside(out: Path, listener: Listener) -> None:
    aside = out.with_stem(f"{out.stem}.earlier")
    if aside.exists():
        raise BadInput(f"{out} may have been edited, and {aside.name} is taken: move one of them away")
    out.rename(aside)
    listener(Note(f"An earlier version wrote {out}, so edits to it would go unseen. It is kept as {aside}."))


def _is_occupied(out: Path) -> bool:
    return out.exists() and out.stat().st_size > 0
