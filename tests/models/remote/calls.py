"""Small requests, shared by the tests of remote models."""

from functools import cache

from pydantic import Field

from editharness.data import Picture
from editharness.models import Question, Reply, Request
from tests.fakes import marked, photo

PRICED = {
    "openai": "openai:gpt-4o",
    "anthropic": "anthropic:claude-haiku-4-5",
    "google": "google:gemini-2.5-flash",
}


class Verdict(Reply):
    score: int = Field(ge=1, le=5)


@cache
def pair(source=0, quality=1.0):
    original = photo(0, 32).rotate(source)
    return Picture(original), Picture(marked(original, quality))


def request(text="Rate it.", source=0, **options):
    return Request((*pair(source), text), Verdict, **options)


def question(text="Is it good?", source=0, quality=1.0):
    return Question(pair(source, quality), text)


def ready(server, name="openai:judge", **options):
    """A model that has already found out what the server can do."""
    model = server.model(name, **options)
    assert model.profile.name == name
    server.seen.clear()
    server.looks.clear()
    return model
