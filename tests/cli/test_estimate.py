"""A paid run says beforehand what it is likely to cost."""

import re

import pytest
from typer.testing import CliRunner

from editharness.cli.app import app
from editharness.cli.estimate import announce_evolution
from editharness.cli.options import ModelOptions
from editharness.data import Task
from tests.fakes import marked, photo
from tests.loopback import Loopback

# A dollar for a thousand tokens of input, so that the estimate has digits to compare.
PRICES = '{"openai:paid": [1000, 0]}'


@pytest.fixture(autouse=True)
def images_cost_what_real_ones_do(monkeypatch):
    monkeypatch.setattr("tests.loopback.IMAGE_TOKENS", 1000)
    monkeypatch.setenv("EDITHARNESS_PRICES", PRICES)


def estimate_in(output):
    return [float(dollars.replace(",", "")) for dollars in re.findall(r"roughly \$([\d,.]+\d)", output)]


def write_tasks(folder):
    photo().save(folder / "source.png")
    for name, quality in zip("abc", (0.1, 0.5, 0.9), strict=True):
        marked(photo(), quality).save(folder / f"{name}.png")
    row = '{"instruction": "Paint %d.", "source": "source.png", "candidates": ["a.png", "b.png", "c.png"]}\n'
    (folder / "tasks.jsonl").write_text("".join(row % number for number in range(5)))
    return str(folder / "tasks.jsonl")


def score(server, folder, judge, *options):
    command = ["score", "--data", write_tasks(folder), "--out", str(folder / "out.jsonl"), *options]
    result = CliRunner().invoke(app, [*command, "--judge", judge, "--judge-url", server.url])
    assert result.exit_code == 0
    return estimate_in(result.stderr)


@pytest.mark.parametrize("mode", ["direct", "reasoned", "joint", "pairwise"])
def test_the_estimate_is_near_what_scoring_then_costs(tmp_path, mode):
    with Loopback() as server:
        [dollars] = score(server, tmp_path, "openai:paid", "--mode", mode)
    assert dollars == pytest.approx(sum(seen.tokens for seen in server.seen) / 1000, rel=0.25)


@pytest.mark.parametrize("options", [[], ["--search"], ["--mode", "pairwise"]])
def test_the_estimate_is_near_what_an_audit_then_costs(tmp_path, options):
    with Loopback() as server:
        command = ["audit", write_tasks(tmp_path), "--limit", "2", *options]
        result = CliRunner().invoke(app, [*command, "--judge", "openai:paid", "--judge-url", server.url])
    [dollars] = estimate_in(result.stderr)
    assert dollars == pytest.approx(sum(seen.tokens for seen in server.seen) / 1000, rel=0.25)


def test_a_free_judge_gets_no_estimate(tmp_path):
    with Loopback() as server:
        assert score(server, tmp_path, "openai:free") == []


def test_an_evolution_counts_a_paid_orchestrator_by_the_round(capsys):
    tasks = [Task.of("Paint it.", photo(), [marked(photo(), 1)])]
    with Loopback() as server:
        models = ModelOptions(orchestrator="openai:paid", orchestrator_url=[server.url])
        for rounds in (0, 1, 4):
            announce_evolution(models, tasks, None, rounds)
    one, four = estimate_in(capsys.readouterr().err)
    assert one > 18 and four == pytest.approx(4 * one, rel=0.01)
