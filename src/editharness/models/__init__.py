"""The models that judge and orchestrate, behind one small protocol."""

from editharness.models.cache import Cache, CacheLike
from editharness.models.client import Client
from editharness.models.protocol import YES_NO, Model, Outcome, Part, Profile, Question, Reply, Request
from editharness.models.providers import EMBEDDED_JUDGE, EMBEDDED_ORCHESTRATOR, open_model
from editharness.models.usage import Budget, Usage

__all__ = [
    "EMBEDDED_JUDGE",
    "EMBEDDED_ORCHESTRATOR",
    "YES_NO",
    "Budget",
    "Cache",
    "CacheLike",
    "Client",
    "Model",
    "Outcome",
    "Part",
    "Profile",
    "Question",
    "Reply",
    "Request",
    "Usage",
    "open_model",
]
