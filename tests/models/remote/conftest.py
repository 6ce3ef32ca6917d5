import os

import pytest

from tests.loopback import PROVIDERS, Loopback


@pytest.fixture(autouse=True)
def no_keys_and_short_pauses(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "EDITHARNESS_KEY_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "0.001")


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture(params=PROVIDERS)
def name(request):
    return f"{request.param}:judge"
