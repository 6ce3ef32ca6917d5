"""The manual's examples run, its commands exist, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest
import typer
from skills_ref import validate

from editharness import Harness, read_library
from editharness.cli.app import app
from tests.evolution.scripted import answer, scripted, taste_demos
from tests.fakes import FakeModel, marked, photo

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(language, pages=PAGES):
    fenced = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(code, id=page.name)
        for page in pages
        for _, kind, code in fenced.findall(page.read_text())
        if re.fullmatch(language, kind)
    ]


def save(demos, path):
    rows = []
    for demo in demos:
        names = [f"{picture.digest[:12]}.png" for picture in demo.sources + demo.candidates]
        for name, picture in zip(names, demo.sources + demo.candidates, strict=True):
            picture.pixels().save(name)
        rows.append(
            {
                "instruction": demo.instruction,
                "source": names[0],
                "candidates": names[1:],
                "scores": demo.scores,
            }
        )
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("code", blocks("python", [ROOT / "README.md", ROOT / "docs/python.md"]))
def test_python_examples_run(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "editharness.judging.harness.open_model", lambda *_, **__: FakeModel(answer, scripted())
    )
    monkeypatch.setattr("editharness.evolution.proposers.instruments.instrument_names", list)
    save(taste_demos(range(8), 2), "demos.jsonl")
    save(taste_demos(range(20, 23), 1), "test.jsonl")
    for name, image in {"cup.jpg": photo(), "a.png": marked(photo(), 1), "b.png": marked(photo(), 0)}.items():
        image.save(name)
    exec(code, {})
    assert re.search(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("text", blocks("markdown", [ROOT / "docs/libraries.md"]))
def test_example_entries_are_valid_and_give_findings(text, tmp_path):
    name = re.search(r"name: (.*)", text)[1]
    folder = tmp_path / ("tools" if "runs:" in text else "skills") / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(text)
    judge = FakeModel(lambda question: 0.7, lambda request: {"malformed": 1, "notes": "six fingers"})
    [findings] = Harness(tmp_path, judge=judge).score("Fix it.", photo(), [marked(photo(), 1)]).findings
    assert validate(folder) == []
    assert any(finding.entry == name and finding.effect for finding in findings)


@pytest.mark.parametrize(
    "code", [b for b in blocks("|sh|console|bash") if re.search(r"(?m)^(\$ )?editharness ", b.values[0])]
)
def test_commands_and_their_options_exist(code):
    for line in re.findall(r"(?m)^(?:\$ )?editharness (.*)", code.replace("\\\n", " ")):
        words, command = shlex.split(line, comments=True), typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else []
        anchors = ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)]
        if not target.exists() or anchor not in anchors:
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_example_library_is_valid():
    library = read_library(ROOT / "examples/natural-edits", strict=True)
    assert [validate(ROOT / "examples/natural-edits/skills" / skill.name) for skill in library.skills] == [
        [],
        [],
    ]
