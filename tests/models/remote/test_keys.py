import logging
import re
import sys

import google.auth
import pytest
from google.oauth2.credentials import Credentials

from editharness.errors import BadInput
from editharness.models import Cache, Client, open_model
from editharness.models.remote.addresses import Address
from editharness.models.remote.openai import OpenAI
from tests.loopback import Loopback, Status
from tests.models.remote.calls import request

KEY = "sk-not-a-real-key-0123"
KEYS = "OPENAI_API_KEY OPENAI_ADMIN_KEY ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN GOOGLE_API_KEY GEMINI_API_KEY"
HOMES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "google": "GOOGLE_GEMINI_BASE_URL"}


@pytest.fixture
def hosted_keys(monkeypatch):
    for variable in KEYS.split():
        monkeypatch.setenv(variable, KEY)


@pytest.fixture
def vertex(monkeypatch, server):
    """Google Cloud credentials that are given, never looked up."""
    monkeypatch.setattr(
        google.auth, "default", lambda **options: (Credentials(token="cloud-token"), "studio")
    )
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "studio")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.origin)


def test_a_hosted_key_does_not_follow_a_url_option(server, name, hosted_keys):
    assert server.model(name).generate([request()]) == ['{"score": 5}']
    assert KEY not in repr(server.seen)


@pytest.fixture
def headers_and_ids(monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Team: studio\nAuthorization: Bearer studio")
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"):
        monkeypatch.setenv(variable, "studio")


def test_headers_and_ids_do_not_follow_a_url_option(server, name, headers_and_ids, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_KEY_127_0_0_1", "its-own")
    server.key = "its-own"
    assert server.model(name).generate([request()]) == ['{"score": 5}']
    assert "studio" not in repr(server.looks + server.seen)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_headers_and_ids_go_to_the_providers_home(server, provider, headers_and_ids, monkeypatch):
    monkeypatch.setenv(HOMES[provider], server.url_for(provider))
    open_model(f"{provider}:judge").generate([request()])
    headers = server.seen[-1].headers
    assert headers["x-team"] == "studio"
    assert provider != "openai" or headers["openai-organization"] == headers["openai-project"] == "studio"


@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_azure_takes_its_api_version_and_its_own_header(server, ending, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_KEY_127_0_0_1", KEY)
    url = f"{server.origin}/openai/deployments/mine{ending}?api-version=2025-04-01-preview"
    assert open_model("openai:gpt-4o", urls=[url]).generate([request()]) == ['{"score": 5}']
    assert server.seen[-1].path == "/openai/deployments/mine/chat/completions?api-version=2025-04-01-preview"
    assert server.seen[-1].headers["api-key"] == KEY and "authorization" not in server.seen[-1].headers


def test_a_hosted_key_goes_to_its_home_and_nowhere_else(
    server, name, hosted_keys, monkeypatch, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(HOMES[name.partition(":")[0]], server.url_for(name))
    server.key = KEY
    server.fault = lambda seen: Status(400, f"bad request from {KEY}") if seen.text == "bad" else None
    client = Client(open_model(name, cache=tmp_path), Cache(tmp_path))
    good, bad = client.generate([request(), request("bad")])
    assert good.score == 5 and "bad request from [key]" in str(bad)
    assert KEY not in caplog.text
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_a_redirect_is_not_followed(server, name):
    with Loopback() as elsewhere:
        server.fault = lambda seen: Status(307, headers={"Location": elsewhere.origin + seen.path})
        with pytest.raises(BadInput, match="307"):
            _ = server.model(name).profile
        assert not elsewhere.seen


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", "EDITHARNESS_KEY_API_OPENAI_COM"),
        ("https://api.openai.com.example/v1", "EDITHARNESS_KEY_API_OPENAI_COM_EXAMPLE"),
        ("http://gpu-1:8000/v1", "EDITHARNESS_KEY_GPU_1"),
    ],
)
def test_each_host_has_its_own_variable(url, variable):
    assert Address(url, OpenAI.home).key_variable == variable


@pytest.mark.parametrize("key", ["", f"{KEY}\n{KEY}"])
def test_a_missing_or_mangled_key_is_named(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(BadInput, match="OPENAI_API_KEY") as caught:
        Address(OpenAI.home.url, OpenAI.home).credential()
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        f"http://me:{KEY}@127.0.0.1/v1",
        f"http://127.0.0.1/v1?key={KEY}",
        f"http://127.0.0.1/v1?api-version=1&key={KEY}",
        "127.0.0.1:8000",
        "http://[::1",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput, match="URL") as caught:
        open_model("openai:judge", urls=[url])
    assert KEY not in str(caught.value)


def test_vertex_uses_the_projects_credentials(server, vertex):
    assert open_model("google:judge").generate([request()]) == ['{"score": 5}']
    assert "/projects/studio/locations/europe-west4/publishers/google/models/judge:" in server.seen[-1].path
    assert server.seen[-1].key == "cloud-token"


def test_vertex_credentials_do_not_follow_a_url_option(vertex):
    with Loopback() as elsewhere:
        assert elsewhere.model("google:judge").profile.sees
        assert not re.search("cloud-token|studio", repr(elsewhere.looks + elsewhere.seen))


def test_vertex_without_credentials_says_how_to_get_them(vertex, monkeypatch):
    def none(**options):
        raise google.auth.exceptions.DefaultCredentialsError

    monkeypatch.setattr(google.auth, "default", none)
    with pytest.raises(BadInput, match="gcloud auth"):
        _ = open_model("google:judge").profile


def test_a_missing_sdk_names_its_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.delitem(sys.modules, "editharness.models.remote.anthropic", raising=False)
    with pytest.raises(BadInput, match=r"\[anthropic\]"):
        server.model("anthropic:judge")


@pytest.mark.parametrize("name", ["gpt-4o", "openai:", "azure:judge"])
def test_a_name_needs_a_provider(name):
    with pytest.raises(BadInput, match="unknown model"):
        open_model(name)
