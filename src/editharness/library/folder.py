"""A library on disk: `library.json`, and a `SKILL.md` folder for each entry."""

import json
import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict

from editharness.errors import BadInput
from editharness.files import reading, write_folder
from editharness.library.entries import Entry, Skill, Tool
from editharness.library.library import Library

FORMAT = 1
MANIFEST = "library.json"
MAX_FILE_BYTES = 4_000_000
_VECTOR = "vector.json"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


class _FrontMatter(BaseModel):
    """The keys that the Agent Skills specification allows."""

    model_config = ConfigDict(extra="forbid", alias_generator=lambda name: name.replace("_", "-"))

    name: str
    description: str
    metadata: dict[str, str] = {}
    license: str = ""
    compatibility: str = ""
    allowed_tools: str = ""


def read_library(folder: str | os.PathLike[str]) -> Library:
    """Read a library as it stands, hand edits included, or say what is wrong in each of its files."""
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
                entries.append(_read_entry(path))
        except BadInput as error:
            causes.append(str(error))
    if causes:
        raise BadInput.listing(causes)
    settings = _read_manifest(folder / MANIFEST)
    with reading(folder / MANIFEST if settings else folder):
        return Library.model_validate(settings | {"entries": entries})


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
            files[f"tools/{entry.name}/{_VECTOR}"] = json.dumps(entry.vector) + "\n"
    return files


def entry_text(entry: Entry) -> str:
    """An entry's `SKILL.md`."""
    metadata = {"kind": entry.kind, "applies": "always" if entry.always else "when routed"}
    if isinstance(entry, Tool):
        metadata |= {"runs": entry.runs, "instrument": entry.instrument or ""}
    else:
        metadata["requires"] = ", ".join(entry.requires)
    front = {
        "name": entry.name,
        "description": entry.description,
        "metadata": {key: value for key, value in metadata.items() if value},
    }
    return (
        f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=2000)}---\n\n{entry.body}\n"
    )


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    return path.read_text(encoding="utf-8-sig")


def split_front_matter(text: str) -> tuple[Any, str]:
    """The YAML header, with every scalar as text, and the Markdown under it."""
    if not (match := _FRONT_MATTER.match(text)):
        raise ValueError("it must start with YAML front matter between two lines of ---")
    try:
        return yaml.load(match[1], Loader=yaml.BaseLoader), match[2]
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _read_manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    with reading(path):
        settings = json.loads(read_text(path))
        version = settings.pop("format", None) if isinstance(settings, dict) else None
        if version != FORMAT:
            raise ValueError(
                f"its format is {version!r}, and this version of editharness reads format {FORMAT}"
            )
        return dict(settings)


def _read_entry(folder: Path) -> Entry:
    if not folder.is_dir():
        raise BadInput(f"{folder}: an entry is a folder; move this to {folder.with_suffix('') / 'SKILL.md'}")
    path = next(folder.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), folder / "SKILL.md")
    with reading(path):
        header, body = split_front_matter(read_text(path))
        front = _FrontMatter.model_validate(header)
        if front.name != folder.name:
            raise ValueError(f"its name, {front.name}, must equal its folder's")
        metadata = {key.lower(): value.strip().lower() for key, value in front.metadata.items()}
        applies = metadata.get("applies", "when routed")
        if applies not in ("always", "when routed"):
            raise ValueError(f"`applies` is `always` or `when routed`, not {applies!r}")
        fields: dict[str, Any] = {"name": front.name, "description": front.description, "body": body}
        fields |= {"always": applies == "always", "kind": metadata.get("kind", folder.parent.name[:-1])}
        if folder.parent.name == "skills":
            return Skill(**fields, requires=tuple(re.findall(r"[^,\s]+", metadata.get("requires", ""))))
        instrument = metadata.get("instrument")
        fields |= {
            "instrument": instrument,
            "runs": metadata.get("runs", "instrument" if instrument else "inline"),
        }
        if (folder / _VECTOR).exists():
            with reading(folder / _VECTOR):
                fields["vector"] = json.loads(read_text(folder / _VECTOR))
        return Tool(**fields)
