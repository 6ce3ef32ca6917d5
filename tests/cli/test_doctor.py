import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from editharness import instruments
from editharness.cli.app import app
from editharness.errors import BadInput
from editharness.models import EMBEDDED_ORCHESTRATOR
from tests.fakes import SMALL_JUDGE, SMALL_ORCHESTRATOR
from tests.loopback import IMAGE_TOKENS, PROVIDERS, Loopback, picture, read_the_mark

ALL_WELL = " ".join(["ok"] * 8)


def doctor(*options):
    result = CliRunner().invoke(app, ["doctor", *options], env={"EDITHARNESS_BACKOFF": "0.001"})
    return result.exit_code, result.stdout


def statuses(*options):
    code, output = doctor("--json", *options)
    return code, [" ".join(check["status"] for check in each["checks"]) for each in json.loads(output)]


def at(server, role="judge", name="openai:judge"):
    return f"--{role}", name, f"--{role}-url", server.url_for(name)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_working_model_passes(provider):
    with Loopback() as server:
        expected = ALL_WELL if provider == "openai" else "ok ok missing ok ok ok ok"
        assert statuses(*at(server, name=f"{provider}:judge")) == (0, [expected])


def test_only_a_judge_must_see():
    with Loopback(rejects={"images"}, ignores={"schema"}) as server:
        assert statuses(*at(server, "orchestrator")) == (0, ["ok missing ok missing"])
        code, output = doctor(*at(server))
    assert code == 1 and "--mmproj" in output and "vLLM" in output


def test_a_wrong_key_fails_with_the_variable_to_set():
    with Loopback(key="another") as server:
        code, output = doctor(*at(server))
    assert code == 1 and "EDITHARNESS_KEY_127_0_0_1" in output


def test_every_endpoint_is_checked():
    with Loopback() as working, Loopback() as dead, Loopback(ignores={"logprobs"}) as odd:
        dead.stop()
        code, found = statuses(*at(working), "--judge-url", dead.url)
        assert (code, sorted(found)) == (1, ["failed", ALL_WELL])
        code, output = doctor(*at(working), "--judge-url", odd.url)
        assert code == 1 and "differs from" in output


def test_it_asks_afresh_and_refreshes_the_cache():
    with Loopback(ignores={"images"}) as server:
        assert not server.model(cache=True).profile.sees
        server.ignores = set()
        assert not server.model(cache=True).profile.sees
        assert statuses(*at(server)) == (0, [ALL_WELL])
        server.seen.clear()
        assert server.model(cache=True).profile.sees and not server.seen


def failed(*options):
    code, output = doctor("--json", *options)
    [checkup] = json.loads(output)
    names = {check["name"]: check["advice"] for check in checkup["checks"] if check["status"] == "failed"}
    assert code == bool(names)
    return names


@pytest.mark.parametrize(("mode", "images"), [("direct", 2), ("pairwise", 3), ("joint", 17)])
def test_the_judge_is_shown_as_many_full_images_as_its_mode_sends(mode, images):
    with Loopback() as server:
        assert not failed(*at(server), "--mode", mode)
    assert [picture(image).size for image in server.seen[-1].images] == [(1024, 1024)] * images


def test_a_limit_on_images_is_found():
    with Loopback(most_images=8) as server:
        assert not failed(*at(server))
        for options in ((*at(server), "--mode", "joint"), at(server, "orchestrator")):
            [advice] = failed(*options).values()
            assert "At most 8" in advice and "--limit-mm-per-prompt" in advice


def test_the_manuals_vllm_has_no_limit_on_images():
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text()
    assert "vllm serve" in manual and not re.search(r'limit-mm-per-prompt.*"image"', manual)


def test_a_context_too_short_for_the_source_is_found():
    with Loopback(kind="ollama", context=2 * IMAGE_TOKENS) as server:
        assert "OLLAMA_CONTEXT_LENGTH" in failed(*at(server))["takes 2 images of 1024 pixels"]


def test_probabilities_of_only_0_and_1_are_found():
    with Loopback(kind="sglang", temperature=1e-6, ignores={"temperature"}) as server:
        assert list(failed(*at(server))) == ["graded answers"]


def test_answers_the_wrong_way_round_are_found():
    with Loopback(yes=lambda seen: 1 - read_the_mark(seen)) as server:
        assert "answers the right way round" in failed(*at(server))


def test_a_judge_that_looks_only_at_the_last_image_is_found():
    with Loopback(yes=lambda seen: 0.1 + 0.8 * seen.quality) as server:
        assert list(failed(*at(server))) == ["reads the first image"]


def test_it_names_the_largest_judge_for_this_machine(tmp_path):
    code, output = doctor("--judge", f"files:{tmp_path}")
    assert code == 0 and "largest judge" in output and (tmp_path / "README.md").exists()


def test_it_downloads_every_model_that_a_run_may_need(tmp_path, monkeypatch):
    fetched = []

    def fetch(name, weights):
        fetched.append(name)
        if "dinov2" in name:
            raise BadInput("no network")

    monkeypatch.setattr("editharness.models.local.hub.folder_of", fetch)
    code, output = doctor("--download", "--judge", f"files:{tmp_path}")
    source = "".join(path.read_text() for path in Path(instruments.__file__).parent.rglob("*.py"))
    named = re.findall(r'"([A-Za-z][\w-]+/[\w.]+-[\w.-]+)"', source)
    assert len(named) >= 3 and set(fetched) == {*named, EMBEDDED_ORCHESTRATOR.removeprefix("local:")}
    assert code == 1 and "no network" in output


def test_a_folder_that_is_no_model_fails(tmp_path):
    code, output = doctor("--judge", f"local:{tmp_path}")
    assert code == 1 and "config.json" in output


@pytest.mark.model
def test_local_models_are_really_run():
    found = statuses("--judge", SMALL_JUDGE, "--orchestrator", SMALL_ORCHESTRATOR)
    assert found == (0, [ALL_WELL, "ok missing ok ok"])
