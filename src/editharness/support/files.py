"""Reads that name their file, writes that leave the old content or the new, and one writer at a time."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pydantic_core import ValidationError

from editharness.errors import BadInput, explain


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong while it is read."""
    try:
        yield
    except ValidationError as error:
        raise BadInput(f"{path}: {explain(error)}") from error
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from error


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_file(path: Path, content: str | bytes) -> None:
    """Replace one file. It keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, path.name)
        _write_through(draft, content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Replace a folder by one holding `files`. A kill between the two renames leaves no folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            _write_through(draft / name, content)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)


def lock_out(lock: Path, *, busy: str) -> AbstractContextManager[object]:
    """Hold the file `lock` against other processes, or refuse at once with the message `busy`."""
    from filelock import FileLock, Timeout

    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise BadInput(busy) from None
    except OSError as error:
        raise BadInput(f"cannot write to {lock.parent}: {error.strerror}") from error


def remove_drafts(folder: Path) -> None:
    """Clear what killed writes left under a folder that this process owns."""
    for draft in list(folder.rglob(".writing-*")):
        shutil.rmtree(draft, ignore_errors=True)


def _write_through(path: Path, content: str | bytes) -> None:
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
