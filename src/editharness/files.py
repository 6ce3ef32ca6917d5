"""Writes that leave either the old content or the new, whenever the process dies."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path


def write_file(path: Path, content: str | bytes) -> None:
    """Replace one file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, path.name)
        _write_through(draft, content)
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


def remove_drafts(folder: Path) -> None:
    """Clear what killed writes left under a folder that this process owns."""
    for draft in list(folder.rglob(".writing-*")):
        shutil.rmtree(draft, ignore_errors=True)


def _write_through(path: Path, content: str | bytes) -> None:
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
