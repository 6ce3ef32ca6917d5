import subprocess
import sys

import pytest
from typer.testing import CliRunner

from editharness import Library, read_library
from editharness.cli.app import app
from editharness.library import Skill, Tool, Weighing, Weight, write_library
from tests.cli.scoring import run
from tests.library.test_importing import authors_library

SKILL = Skill.compose(
    name="neat", description="[bold]Neat[/] \x1b[2J", criteria=["Is it neat?", "Is it new?"]
)
WEIGHED = Library(entries=[SKILL], weighing=Weighing(weights={"neat": {"Is it neat?": Weight(weight=0.75)}}))


def test_show_gives_weights_and_keeps_text_as_text(tmp_path):
    write_library(WEIGHED, tmp_path)
    status, output, _ = run("library", "show", tmp_path)
    assert status == 0
    assert all(text in output for text in ("+0.75  Is it neat?", "default  Is it new?", "[bold]Neat[/]"))
    assert "\x1b" not in output


def test_diff(tmp_path):
    write_library(Library(), tmp_path / "old")
    write_library(WEIGHED, tmp_path / "new")
    assert "+- Is it neat?" in run("library", "diff", tmp_path / "old", tmp_path / "new")[1]
    assert "the same" in run("library", "diff", tmp_path / "new", tmp_path / "new")[1]


def test_validate(tmp_path):
    write_library(WEIGHED, tmp_path / "good")
    wrong = Tool.compose(
        name="hue", description="x", runs="instrument", instrument="colour", parameters={"traget": 1}
    )
    write_library(Library(entries=[wrong]), tmp_path / "bad")
    assert run("library", "validate", tmp_path / "good")[0] == 0
    status, _, errors = run("library", "validate", tmp_path / "bad")
    assert (status, "tools/hue/SKILL.md" in errors, "traget" in errors) == (1, True, True)
    assert run("library", "validate", tmp_path / "absent")[0] == 2


def test_import(tmp_path):
    theirs = authors_library(tmp_path / "theirs", 2)
    assert "1 skill and 1 tool" in run("library", "import", theirs, "--out", tmp_path / "ours")[1]
    assert run("library", "validate", tmp_path / "ours")[0] == 0
    assert run("library", "import", theirs, "--out", theirs)[0] == 2


def test_help_and_show_import_nothing_heavy(tmp_path):
    write_library(WEIGHED, tmp_path)
    for arguments in (["--help"], ["library", "show", str(tmp_path)]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "editharness", *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert "typer" in imported
        assert not imported & {"numpy", "torch", "transformers", "scipy", "fastapi"}


@pytest.mark.parametrize(
    ("metadata", "body", "message"),
    [
        ("aplies: always", "## Criteria\n- Is it so?", "unknown metadata key aplies; did you mean applies?"),
        (
            "applies: always",
            "## Criterias\n- Is it so?",
            "'Criterias' is not acted on; did you mean 'Criteria'?",
        ),
        (
            "applies: always",
            "## Criteria\n- Is {After} there?",
            "unknown placeholder {After}; did you mean {after}?",
        ),
    ],
)
def test_validate_rejects_a_slip_that_reading_only_warns_of(tmp_path, caplog, metadata, body, message):
    (tmp_path / "skills/mine").mkdir(parents=True)
    (tmp_path / "skills/mine/SKILL.md").write_text(
        f"---\nname: mine\ndescription: Mine.\nmetadata:\n  {metadata}\n---\n{body}"
    )
    result = CliRunner().invoke(app, ["library", "validate", str(tmp_path)])
    assert result.exit_code == 1 and message in " ".join(result.stderr.split())
    assert read_library(tmp_path).get("mine") and message in caplog.text
