import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from editharness.errors import BadInput, Outage
from editharness.models import Cache, open_model
from tests.loopback import Loopback, Status
from tests.models.remote.calls import question, ready, request

SOURCES = range(0, 360, 10)


@pytest.fixture
def servers():
    with Loopback() as first, Loopback() as second, Loopback() as third:
        yield first, second, third


def pooled(servers):
    model = open_model("openai:judge", urls=[server.url for server in servers], cache=False)
    assert model.profile.sees
    return model


def placement(model, servers, quality=1.0):
    """The sources that each server is shown, when every source is asked about."""
    for server in servers:
        server.seen.clear()
    answers = model.ask([question(source=source, quality=quality) for source in SOURCES])
    assert all(isinstance(answer, list) for answer in answers)
    return [{seen.headers["x-session-id"] for seen in server.seen} for server in servers]


def test_endpoints_share_the_load_and_a_source_stays_on_one(servers):
    model = pooled(servers)
    places = placement(model, servers)
    assert all(places) and sum(map(len, places)) == len(SOURCES)
    assert placement(model, servers, quality=0.5) == places
    assert placement(pooled(servers[::-1]), servers) == places


def test_a_dead_endpoint_moves_only_its_own_sources_and_gets_them_back(servers):
    model = pooled(servers)
    before = placement(model, servers)
    servers[0].stop()
    during = placement(model, servers)
    assert not during[0] and during[1] >= before[1] and during[2] >= before[2]
    servers[0].start()
    assert any(placement(model, servers) == before for _ in range(20))


def test_a_failing_endpoint_is_left_out(servers, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "600")
    model = pooled(servers)
    servers[0].fault = lambda seen: Status(503)
    assert placement(model, servers)[0]
    assert not placement(model, servers)[0]


def test_once_all_are_dead_nothing_more_is_sent(server, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "600")
    monkeypatch.setenv("EDITHARNESS_RETRIES", "0")
    model = ready(server)
    server.fault = lambda seen: Status(503, "no backend")
    outcomes = [model.generate([request()])[0] for _ in range(20)]
    assert all(isinstance(outcome, Outage) and "no backend" in str(outcome) for outcome in outcomes)
    assert len(server.seen) == 3


def test_a_queue_behind_a_hung_server_is_let_go(server, monkeypatch):
    cache = Cache()
    ready(server, cache=cache)
    monkeypatch.setenv("EDITHARNESS_TIMEOUT", "0.1")
    monkeypatch.setenv("EDITHARNESS_BACKOFF", "0.1")
    server.fault = lambda seen: "hang" if seen.images else None
    outcomes = server.model(cache=cache).generate([request(str(number)) for number in range(200)])
    assert all(isinstance(outcome, Outage) for outcome in outcomes)
    assert len(server.seen) < 200


def test_the_only_endpoint_is_used_again_when_it_returns(server, name):
    model = ready(server, name)
    server.stop()
    assert "no connection" in str(model.generate([request()])[0])
    server.start()
    while isinstance(outcome := model.generate([request()])[0], Outage):
        time.sleep(0.01)
    assert outcome == '{"score": 5}'


def test_a_request_that_breaks_the_server_does_not_fail_the_others(server):
    model = ready(server)
    server.fault = lambda seen: Status(500) if seen.quality < 0.5 else None
    poisoned = model.ask([question(text, quality=0) for text in "abcd"])
    assert all(isinstance(outcome, Outage) for outcome in poisoned) and len(server.seen) == 6
    assert model.ask([question()])[0][0] > 0.8


def test_concurrency_shrinks_to_what_the_server_takes(server):
    model = ready(server)
    server.capacity, server.delay = 2, 0.01
    assert all(isinstance(each, str) for each in model.generate([request(str(n)) for n in range(80)]))
    # Held at its first window of eight, it would be refused several times for each answer.
    assert len(server.seen) < 80 * 1.6


def test_concurrency_grows_to_its_limit_and_no_further(server, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_CONCURRENCY", "12")
    model, full = ready(server), threading.Event()

    def hold(seen):
        if server.in_flight >= 12:
            full.set()
        full.wait(0.3)

    server.fault = hold
    with ThreadPoolExecutor(4) as callers:
        list(callers.map(model.generate, [[request(str(n)) for n in range(25)]] * 4))
    assert server.peak == 12


def test_the_first_question_of_a_context_is_answered_before_its_siblings(server):
    model, events = ready(server), []
    server.fault = lambda seen: events.append(("asked", seen.quality > 0.5, seen.text))
    server.yes = lambda seen: events.append(("answered", seen.quality > 0.5, seen.text)) or seen.quality
    server.delay = 0.02
    answers = model.ask([question(text, quality=quality) for text in "abc" for quality in (0.2, 0.8)])
    assert [yes for yes, _ in answers] == pytest.approx([0.2, 0.8] * 3, abs=0.03)
    for good in (False, True):
        assert all(
            events.index(("answered", good, "a")) < events.index(("asked", good, text)) for text in "bc"
        )


@pytest.mark.parametrize("setting", ["CONCURRENCY=0", "TIMEOUT=soon", "RETRIES=-1", "PRICES={"])
def test_a_bad_setting_is_named(server, monkeypatch, setting):
    variable, value = f"EDITHARNESS_{setting}".split("=")
    monkeypatch.setenv(variable, value)
    with pytest.raises(BadInput, match=variable):
        server.model()
