import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from editharness.cli.app import app
from editharness.errors import BadInput, Failure
from editharness.models import Cache, Client
from editharness.training import imgedit
from editharness.training.trainer import train
from tests.fakes import FakeModel, marked, photo
from tests.loopback import Loopback
from tests.training.runs import Reward, configured

TYPES = {"1": "add", "2": "add", "3": "style"}


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "images").mkdir()
    rows = {
        key: {"id": f"{key}.jpg", "prompt": f"Edit {key}", "edit_type": kind} for key, kind in TYPES.items()
    }
    for key in rows:
        photo(int(key)).save(tmp_path / "images" / f"{key}.jpg")
    files = tmp_path / "basic_edit.json", tmp_path / "images", tmp_path / "prompts.json"
    files[0].write_text(json.dumps(rows))
    files[2].write_text(json.dumps({kind: f"Rate this {kind}: <edit_prompt>." for kind in TYPES.values()}))
    return files


@pytest.fixture
def edits(tmp_path):
    (tmp_path / "edits").mkdir()
    for key, quality in {"1": 0, "2": 0.5, "3": 1}.items():
        marked(photo(int(key)), quality).save(tmp_path / "edits" / f"{key}.png")
    return tmp_path / "edits"


def rated(quality):
    rating = round(1 + 4 * quality)
    return (
        f"Brief reasoning: it is a 2.\nCompliance: {rating}\nSeamlessness: {rating}\nLight & Detail: {rating}"
    )


@pytest.fixture
def server():
    with Loopback(reply=lambda seen: rated(seen.quality)) as server:
        yield server


@pytest.fixture
def run(bench, server):
    def invoke(*options):
        arguments = ["imgedit", bench[0], "--images", bench[1], "--prompts", bench[2], *options]
        arguments += ["--judge", "openai:judge", "--judge-url", server.url]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke


def test_the_table_is_by_type_and_overall_is_the_mean_of_types(run, edits, server):
    result = run("--edits", edits)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["add", "2.00", "2", "of", "2"] in lines
    assert ["mean", "of", "items", "3.00", "3", "of", "3"] in lines
    assert "Overall 3.50" in result.stdout
    (asked,) = (seen for seen in server.seen if seen.parts[0] == "Rate this style: Edit 3.")
    assert len(asked.images) == 2


def test_a_paid_judge_gets_an_estimate(run, edits, server, monkeypatch):
    monkeypatch.setattr("tests.loopback.IMAGE_TOKENS", 1000)
    monkeypatch.setenv("EDITHARNESS_PRICES", '{"openai:judge": [1000, 0]}')
    dollars = float(re.search(r"roughly \$([\d.]+\d)", run("--edits", edits).stderr)[1])
    ratings = [seen for seen in server.seen if len(seen.images) == 2]
    assert dollars == pytest.approx(sum(seen.tokens for seen in ratings) / 1000, rel=0.25)


def test_files_that_begin_with_a_byte_order_mark_are_read(bench):
    questions = [item.question for item in imgedit.read_items(*bench)]
    for file in (bench[0], bench[2]):
        file.write_text(file.read_text(), encoding="utf-8-sig")
    assert [item.question for item in imgedit.read_items(*bench)] == questions


def test_a_missing_edit_is_unrated_and_its_type_is_not_passed_over(run, edits):
    (edits / "3.png").unlink()
    result = run("--edits", edits, "--json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["overall"], printed["types"]["add"]["score"]) == (1, None, 2)
    assert "3.png" in json.loads((edits / "ratings.json").read_text())["ratings"][2]["error"]


def test_an_unreadable_reply_is_asked_for_again_and_a_failure_is_no_score(bench, edits):
    def reply(request):
        if "Edit 1" in request.parts[0]:
            return rated(0) if request.seed else "Lovely."
        return "Lovely." if "Edit 2" in request.parts[0] else Failure("refused")

    result = imgedit.rate(imgedit.read_items(*bench), edits, Client(FakeModel(reply=reply), Cache.of(False)))
    assert [rating.score for rating in result.ratings] == [1, None, None]
    assert "three ratings" in result.ratings[1].error
    assert result.ratings[2].error == "refused"


def test_edits_are_made_with_and_without_an_adapter_and_never_mixed(
    run, config_file, editor_folder, tmp_path
):
    adapter = train(configured(config_file, epochs=1, grpo={"learning_rate": 1e-2}), reward=Reward())
    editor = ["--editor", editor_folder, "--resolution", 64, "--steps", 2, "--instruction-tokens", 4]
    base, tuned = tmp_path / "base", tmp_path / "tuned"
    assert run("--edits", base, *editor).exit_code == 0
    assert run("--edits", tuned, *editor, "--adapter", adapter).exit_code == 0
    first = (base / "2.png").read_bytes()
    assert first != (tuned / "2.png").read_bytes()

    (base / "2.png").unlink()
    Image.new("RGB", (8, 8)).save(base / "1.png")
    kept = (base / "1.png").read_bytes()
    run("--edits", base, *editor)
    assert ((base / "1.png").read_bytes(), (base / "2.png").read_bytes()) == (kept, first)
    with pytest.raises(BadInput, match="another editor, adapter or setting"):
        run("--edits", base, *editor, "--adapter", adapter)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"../1": {"id": "1.jpg", "prompt": "x", "edit_type": "add"}}, "should match pattern"),
        ({"1": {"id": "9.jpg", "prompt": "x", "edit_type": "add"}}, r"item 1: .*9\.jpg is missing"),
        ({"1": {"id": "1.jpg", "prompt": "x", "edit_type": "melt"}}, "for the type 'melt'"),
        ({}, "holds no items"),
    ],
)
def test_a_wrong_benchmark_file_is_refused(bench, row, cause):
    bench[0].write_text(json.dumps(row))
    with pytest.raises(BadInput, match=cause):
        imgedit.read_items(*bench)


@given(
    st.lists(st.integers(0, 7), max_size=5), st.sampled_from(["{}: {}", "**{}:** {}", "- {}: {}/5", "{}:{}."])
)
def test_a_score_needs_exactly_three_ratings_in_range(ratings, form):
    reply = "\n".join(["Brief reasoning: 3 cups remain", *(form.format("Some Label", n) for n in ratings)])
    valid = len(ratings) == 3 and all(1 <= rating <= 5 for rating in ratings)
    assert imgedit.read_score(reply) == (pytest.approx(sum(ratings) / 3) if valid else None)
