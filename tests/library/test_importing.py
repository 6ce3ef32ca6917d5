import json

import pytest
from skills_ref import validate

from editharness import BadInput, read_library
from editharness.library import write_library
from editharness.library.importing import import_library

TOOL = """---
name: text_reader
{key}: tool
description: Reads text.
system_prompt: Transcribe what you see.
input_schema:
  images: list[base64_str]
output_schema:
  words: list[str]
  legible: bool
  counts: dict[str, int]
  grade: int (1-4)
---
Call it for signs.

## Outputs
Prose that is no schema.
"""


def authors_library(folder, version):
    key = "type" if version == 1 else "kind"
    files = {
        "skills/Realism_Check": "---\nname: Realism_Check\n---\nBe strict.",
        "tools/text_reader": TOOL.format(key=key),
    }
    entries = {}
    for path, text in files.items():
        (folder / path).mkdir(parents=True)
        (folder / path / "SKILL.md").write_text(text)
        kind, name = path.split("s/")
        entries[name] = {key: kind, "description": "Listed.", "path": f"{path}/SKILL.md"}
    registry = entries if version == 1 else {"schema_version": 2, "library": {"id": "x"}, "entries": entries}
    (folder / "registry.json").write_text(json.dumps(registry))
    return folder


@pytest.mark.parametrize("version", [1, 2])
def test_both_versions_import(tmp_path, version):
    library = import_library(authors_library(tmp_path / "theirs", version))
    skill, tool = library.entries

    assert (library.mode, library.base) == ("reasoned", False)
    assert (skill.name, skill.description, skill.body) == ("realism-check", "Listed.", "Be strict.")
    assert {o.name: o.type for o in tool.outputs} == {
        "words": "list",
        "legible": "boolean",
        "counts": "list",
        "grade": "integer",
    }
    assert [o.description for o in tool.outputs] == ["", "", "counts (dict[str, int])", "grade (int (1-4))"]
    assert all(text in tool.usage for text in ("Transcribe what you see.", "Call it for signs.", "Prose"))
    assert tool.procedure == "## Protocol\n\nTranscribe what you see."
    write_library(library, tmp_path / "ours")
    assert read_library(tmp_path / "ours") == library
    assert [validate(entry) for entry in (tmp_path / "ours").glob("*s/*")] == [[], []]


def test_a_tool_without_a_system_prompt_follows_its_body(tmp_path):
    file = authors_library(tmp_path, 2) / "tools/text_reader/SKILL.md"
    file.write_text(file.read_text().replace("system_prompt: Transcribe what you see.\n", ""))
    assert import_library(tmp_path).tools[0].procedure.startswith("Call it for signs.")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tools/text_reader/SKILL.md", "../secret.md", "leads outside"),
        ("tools/text_reader/SKILL.md", "tools/gone.md", "cannot read .*gone.md"),
        ('"schema_version": 2', '"schema_version": 3', "schema_version is 3"),
        ('"text_reader"', '"realism-check"', "two entries are named realism-check"),
    ],
)
def test_a_wrong_registry_is_refused(tmp_path, old, new, cause):
    registry = authors_library(tmp_path / "theirs", 2) / "registry.json"
    registry.write_text(registry.read_text().replace(old, new))
    with pytest.raises(BadInput, match=cause):
        import_library(registry)


def test_reading_it_unimported_names_the_command(tmp_path):
    with pytest.raises(BadInput, match="editharness library import"):
        read_library(authors_library(tmp_path, 1))
