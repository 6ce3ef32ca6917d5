"""The cache answers only for the model that gave the answers."""

import pytest

from editharness.errors import BadInput
from editharness.models import Cache, Client, open_model
from tests.loopback import Loopback
from tests.models.remote.calls import Verdict, question, ready, request


def yes(cache, *servers):
    """What a new command is told."""
    model = open_model("openai:judge", urls=[server.url for server in servers], cache=cache)
    return round(Client(model, cache).ask([question()])[0][0], 3)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("vllm", {"reports": "another.gguf"}),
        ("vllm", {"path": "/models/fine-tuned"}),
        ("sglang", {"weights": "second"}),
        ("ollama", {"path": "pulled again"}),
    ],
)
def test_another_model_at_the_same_url_is_asked_afresh_and_the_first_keeps_its_answers(server, kind, change):
    cache, server.kind, server.yes = Cache(), kind, lambda seen: 0.2
    before = {name: getattr(server, name) for name in change}
    assert yes(cache, server) == 0.2
    server.yes = lambda seen: 0.7
    assert [yes(cache, server) for _ in range(3)] == [0.2] * 3
    vars(server).update(change)
    assert yes(cache, server) == 0.7
    vars(server).update(before)
    assert yes(cache, server) == 0.2


def test_a_hosted_name_that_moves_to_a_new_model_is_asked_afresh(server, name):
    cache = Cache()
    for score, server.reports in ((2, "judge-2026"), (4, "judge-2027")):
        server.reply = lambda seen, score=score: {"score": score}
        assert Client(server.model(name, cache=cache), cache).generate([request()]) == [Verdict(score=score)]


def test_the_same_name_at_another_url_is_another_model(server):
    cache, server.yes = Cache(), lambda seen: 0.2
    with Loopback(yes=lambda seen: 0.7) as other:
        assert [yes(cache, server), yes(cache, other), yes(cache, server)] == [0.2, 0.7, 0.2]


def test_replicas_come_and_go_without_losing_the_cache(server):
    cache, server.yes = Cache(), lambda seen: 0.2
    assert yes(cache, server) == 0.2
    server.yes = lambda seen: 0.7
    with Loopback(yes=server.yes, path="/elsewhere/judge") as replica:
        assert [yes(cache, server, replica), yes(cache, replica)] == [0.2, 0.2]


def test_endpoints_with_different_models_are_refused(server):
    with Loopback(weights="second") as other, pytest.raises(BadInput, match="different models"):
        yes(Cache(), server, other)


def test_a_warm_cache_needs_no_server_but_takes_no_answer_from_its_successor(server):
    cache, server.yes = Cache(), lambda seen: 0.2
    assert yes(cache, server) == 0.2
    server.stop()
    client = Client(server.model(cache=cache), cache)
    assert client.ask([question()])[0][0] == pytest.approx(0.2)
    server.weights = "second"
    server.start()
    with pytest.raises(BadInput, match="has changed"):
        client.ask([question("Is it new?")])


def test_a_new_name_in_the_middle_of_a_command_stops_it(server):
    client = Client(ready(server), Cache())
    server.reports = "another.gguf"
    with pytest.raises(BadInput, match="has changed"):
        client.ask([question()])


def test_the_revision_is_the_same_without_a_cache(server):
    assert len({server.model().profile.revision for _ in range(2)}) == 1
