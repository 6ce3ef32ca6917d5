"""Answers and measurements on disk, in SQLite, shared safely between threads and processes."""

import hashlib
import json
import logging
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import platformdirs
from filelock import FileLock

from editharness.data import Picture
from editharness.errors import BadInput

T = TypeVar("T")
# A cache, its folder, True for the user's cache folder, or False for memory only.
CacheLike: TypeAlias = "Cache | str | os.PathLike[str] | bool"

_FILE = "findings-v1.sqlite"
_ROWS_IN_MEMORY = 200_000
_log = logging.getLogger(__name__)


class Cache:
    """JSON values under hashed keys. Damage or a full disk costs time, never a result."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        try:
            self._database = self._connect()
        except OSError as error:
            raise BadInput(
                f"cannot keep a cache in {folder}: {error.strerror}; use --cache DIR or --no-cache"
            ) from error
        except sqlite3.DatabaseError as error:
            self._recover(error)

    @classmethod
    def of(cls, cache: CacheLike) -> "Cache":
        if isinstance(cache, bool):
            default = os.environ.get("EDITHARNESS_CACHE") or platformdirs.user_cache_dir("editharness")
            return cls(Path(default) if cache else None)
        return cache if isinstance(cache, Cache) else cls(Path(cache))

    @staticmethod
    def key(*parts: object) -> bytes:
        """A key for JSON-like parts. A picture stands for its content."""
        return hashlib.sha256(json.dumps(parts, default=_by_content).encode()).digest()

    def get(self, key: bytes) -> Any:
        """The value, or None when there is no sound one."""
        row = self._execute("SELECT CAST(value AS BLOB), checksum FROM answers WHERE key = ?", key)
        return json.loads(row[0]) if row and row[0] and zlib.crc32(key + row[0]) == row[1] else None

    def put(self, key: bytes, value: object) -> None:
        encoded = json.dumps(value, allow_nan=False).encode()
        self._execute("REPLACE INTO answers VALUES (?, ?, ?)", key, encoded, zlib.crc32(key + encoded))
        if self.folder is None:
            self._execute("DELETE FROM answers WHERE rowid <= last_insert_rowid() - ?", _ROWS_IN_MEMORY)

    def remember(self, key: bytes, compute: Callable[[], T]) -> T:
        """The stored value, or else `compute()`, which must give plain lists, dicts, strings and numbers."""
        if (value := self.get(key)) is None:
            self.put(key, value := compute())
        return cast(T, value)

    def _execute(self, statement: str, *values: object) -> Any:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchone()
            except sqlite3.DatabaseError as error:
                self._database.close()
                self._recover(error)
                return None

    def _connect(self) -> sqlite3.Connection:
        if self.folder is None:
            return _open(":memory:")
        self.folder.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process that is switching a new file to write-ahead logging.
        with FileLock(self.folder / f"{_FILE}.lock"):
            return _open(self.folder / _FILE)

    def _recover(self, error: sqlite3.DatabaseError) -> None:
        _log.warning("The cache in %s failed (%s); going on with one in memory.", self.folder, error)
        if self.folder and error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            for suffix in ("", "-wal", "-shm"):
                (self.folder / f"{_FILE}{suffix}").unlink(missing_ok=True)
        self.folder = None
        self._database = self._connect()


def _open(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)"
    )
    return database


def _by_content(value: object) -> object:
    return {"picture": value.digest} if isinstance(value, Picture) else vars(value)
