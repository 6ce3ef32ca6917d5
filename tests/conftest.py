import os
import signal

import pytest
from hypothesis import settings

# Tests run side by side, and must not spin on each other's cores. Libraries read these when imported.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from tests import fakes

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's cache."""
    monkeypatch.setenv("EDITHARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", autouse=True)
def stand_ins():
    """For the base's own small models, and for the quiz, whose requests would be in every count."""
    with pytest.MonkeyPatch.context() as patch:
        for name, (_, stand_in) in fakes.STAND_INS.items():
            patch.setattr(name, stand_in)
        yield


@pytest.fixture(autouse=True)
def real_models_when_marked(request, stand_ins, monkeypatch):
    if request.node.get_closest_marker("model"):
        for name, (real, _) in fakes.STAND_INS.items():
            monkeypatch.setattr(name, real)


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A suite that is started in the background ignores Ctrl-C, and so would the commands that it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
