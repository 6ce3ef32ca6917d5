"""A library on disk: `library.json`, and a `SKILL.md` folder for each entry."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from editharness.errors import BadInput
from editharness.library import format_1
from editharness.library.entries import Entry, Tool
from editharness.library.entry_file import entry_text, parse_entry
from editharness.library.library import Library
from editharness.support.files import reading, write_folder

FORMAT = 2
MANIFEST = "library.json"
MAX_FILE_BYTES = 4_000_000
VECTOR = "vector.json"
_log = logging.getLogger(__name__)


def read_library(folder: str | os.PathLike[str], *, strict: bool = False) -> Library:
    """Read a library as it stands, hand edits included, or say what is wrong in each of its files.

    What only looks like a slip, such as an unknown metadata key, is logged; with `strict`, it is refused.
    """
    folder = Path(folder)
    if not any((folder / name).exists() for name in (MANIFEST, "skills", "tools")):
        hint = f"; did you mean {folder / 'library'}?" if (folder / "library").is_dir() else ""
        raise BadInput(f"{folder} is not a library: it has no {MANIFEST}, skills/ or tools/{hint}")
    if (folder / "registry.json").exists() and not (folder / MANIFEST).exists():
        raise BadInput(
            f"{folder} is a RewardHarness library; run: editharness library import {folder} --out NEW"
        )
    entries, causes = [], []
    for path in sorted([*folder.glob("skills/[!.]*"), *folder.glob("tools/[!.]*")]):
        try:
            if path.is_dir() or path.suffix.lower() == ".md":
                entries.append(_read_entry(path, strict))
        except BadInput as error:
            causes.append(str(error))
    if causes:
        raise BadInput.listing(causes)
    settings = _read_manifest(folder / MANIFEST)
    with reading(folder / MANIFEST if settings else folder):
        version = settings.pop("format", FORMAT)
        library = Library.model_validate(settings | {"entries": entries})
        return format_1.upgrade(library) if version == 1 else library


def write_library(library: Library, folder: str | os.PathLike[str]) -> None:
    """Write a library to a new or empty folder."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not empty; choose a new folder")
    write_folder(folder, library_files(library))


def library_files(library: Library) -> dict[str, str]:
    """The text of each of a library's files, by its path inside the folder."""
    manifest = {"format": FORMAT} | library.model_dump(mode="json", exclude={"entries"})
    files = {MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"}
    for entry in library.entries:
        files[f"{entry.kind}s/{entry.name}/SKILL.md"] = entry_text(entry)
        if isinstance(entry, Tool) and entry.vector is not None:
            files[f"tools/{entry.name}/{VECTOR}"] = json.dumps(entry.vector) + "\n"
    return files


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    return path.read_text(encoding="utf-8-sig")


def stored_hash(folder: Path) -> str:
    """The hash that a library had when it was written. A run names its versions by it."""
    library = read_library(folder)
    manifest = _read_manifest(folder / MANIFEST)
    return format_1.original_hash(library, manifest) if manifest.get("format") == 1 else library.hash


def _read_manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    with reading(path):
        manifest = json.loads(read_text(path))
        version = manifest.get("format") if isinstance(manifest, dict) else None
        if version not in (1, FORMAT):
            raise ValueError(
                f"its format is {version!r}, and this version of editharness reads formats 1 and {FORMAT}"
            )
        return dict(manifest)


def _read_entry(folder: Path, strict: bool) -> Entry:
    if not folder.is_dir():
        raise BadInput(f"{folder}: an entry is a folder; move this to {folder.with_suffix('') / 'SKILL.md'}")
    path = next(folder.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), folder / "SKILL.md")
    with reading(path):
        entry, slips = parse_entry(read_text(path), folder.parent.name.removesuffix("s"))
        if entry.name != folder.name:
            raise ValueError(f"its name, {entry.name}, must equal its folder's")
        if slips and strict:
            raise ValueError("; ".join(slips))
        for slip in slips:
            _log.warning("%s: %s", path, slip)
    if not (isinstance(entry, Tool) and (folder / VECTOR).exists()):
        return entry
    with reading(folder / VECTOR):
        return Tool(**entry.model_dump() | {"vector": json.loads(read_text(folder / VECTOR))})
