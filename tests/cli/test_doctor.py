import json

import pytest
from typer.testing import CliRunner

from editharness.cli.app import app
from tests.fakes import SMALL_JUDGE, SMALL_ORCHESTRATOR
from tests.loopback import PROVIDERS, Loopback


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
        expected = "ok ok ok ok" if provider == "openai" else "ok ok missing ok"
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
        assert (code, sorted(found)) == (1, ["failed", "ok ok ok ok"])
        code, output = doctor(*at(working), "--judge-url", odd.url)
        assert code == 1 and "differs from" in output


def test_it_asks_afresh_and_refreshes_the_cache():
    with Loopback(ignores={"logprobs"}) as server:
        assert server.model(cache=True).profile.reading == "stated"
        server.ignores = set()
        assert server.model(cache=True).profile.reading == "stated"
        assert statuses(*at(server)) == (0, ["ok ok ok ok"])
        server.seen.clear()
        assert server.model(cache=True).profile.reading == "probabilities" and not server.seen


def test_a_folder_that_is_no_model_fails(tmp_path):
    code, output = doctor("--judge", f"local:{tmp_path}")
    assert code == 1 and "config.json" in output


@pytest.mark.model
def test_local_models_are_really_run():
    found = statuses("--judge", SMALL_JUDGE, "--orchestrator", SMALL_ORCHESTRATOR)
    assert found == (0, ["ok ok ok ok", "ok missing ok ok"])
