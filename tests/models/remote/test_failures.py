import signal
import subprocess
import sys
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.errors import BadInput, Failure, Outage
from editharness.models import Cache, Client
from editharness.models.remote.addresses import Address
from editharness.models.remote.faults import HttpError, Throttled, diagnose
from editharness.models.remote.openai import OpenAI
from tests.loopback import Status
from tests.models.remote.calls import Verdict, question, ready, request

KEY = "sk-not-a-real-key-0123"


def test_a_wrong_key_stops_at_once_and_is_not_shown(server, name, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_KEY_127_0_0_1", KEY)
    server.key = "another"
    with pytest.raises(BadInput, match=r"refused the key.*EDITHARNESS_KEY_127_0_0_1") as caught:
        Client(server.model(name), Cache()).generate([request()])
    assert [seen.key for seen in server.looks + server.seen] == [KEY]
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_an_unknown_model_stops_at_once(server, name):
    server.models = ["another"]
    with pytest.raises(BadInput, match=f"does not serve {name}"):
        Client(server.model(name), Cache()).generate([request()])
    assert len(server.looks + server.seen) == 1


def test_a_key_revoked_midway_stops_the_batch(server, name, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_CONCURRENCY", "2")
    model = ready(server, name)
    server.key = "another"
    assert all(isinstance(each, BadInput) for each in model.generate([request(str(n)) for n in range(30)]))
    assert len(server.seen) <= 2


def test_no_credit_is_not_a_rate_limit(server):
    model = ready(server)
    server.script = [Status(429, "You exceeded your quota", extra={"code": "insufficient_quota"})]
    (outcome,) = model.generate([request()])
    assert isinstance(outcome, BadInput) and "out of credit" in str(outcome)


@pytest.mark.parametrize("fault", [Status(429), Status(500), Status(503), Status(529), "drop"], ids=str)
def test_a_passing_fault_is_retried(server, name, fault):
    client = Client(ready(server, name), Cache())
    server.script = [fault, fault]
    assert client.generate([request()]) == [Verdict(score=5)]
    assert len(server.seen) == 3


@pytest.mark.parametrize(("status", "tries"), [(500, 6), (429, 12)])
def test_retries_are_bounded_and_the_outage_is_not_cached(server, name, status, tries):
    client = Client(ready(server, name), Cache())
    server.script = [Status(status, "try later")] * tries
    (outcome,) = client.generate([request()])
    assert isinstance(outcome, Outage) and f"HTTP {status}: try later" in str(outcome)
    assert len(server.seen) == tries
    assert client.generate([request()]) == [Verdict(score=5)]


def test_a_timeout_is_retried_within_a_bound(server, name, monkeypatch):
    cache = Cache()
    ready(server, name, cache=cache)
    monkeypatch.setenv("EDITHARNESS_TIMEOUT", "0.1")
    server.fault = lambda seen: "hang" if seen.images else None
    (outcome,) = server.model(name, cache=cache).generate([request()])
    assert isinstance(outcome, Outage) and "timed out after 0.1 s" in str(outcome)
    assert 1 < len(server.seen) <= 6


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("refusal", "refused|filter"),
        ("filtered", "refused|filter"),
        ("cut-off", "cut off"),
        ("empty", "empty"),
        ("garbage", "did not answer in the format"),
        (Status(400, "the prompt is too long"), "too long"),
        (Status(413), "413"),
    ],
    ids=str,
)
def test_a_failed_reply_is_neither_retried_nor_cached_nor_fatal(server, name, fault, cause):
    client = Client(ready(server, name), Cache())
    server.fault = lambda seen: fault if seen.text == "bad" else None
    bad, good = client.generate([request("bad"), request("good")])
    with pytest.raises(Failure, match=cause):
        raise bad
    assert not isinstance(bad, Outage) and good == Verdict(score=5)
    server.fault = lambda seen: None
    assert client.generate([request("bad"), request("good")]) == [good, good]
    assert sorted(seen.text for seen in server.seen) == ["bad", "bad", "good"]


def test_an_unreadable_reply_is_not_cached(server, name):
    client = Client(ready(server, name), Cache())
    server.reply = lambda seen: "It looks nice."
    assert "unreadable" in str(client.generate([request()])[0])
    server.reply = lambda seen: {"score": 4}
    assert client.generate([request()]) == [Verdict(score=4)]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no-answer", "no answer token"),
        ("refusal", "refused"),
        ("filtered", "filter"),
        ("empty", "no log-prob"),
    ],
)
def test_a_question_without_an_answer_is_not_even_odds(server, fault, cause):
    model = ready(server)
    server.script = [fault]
    (outcome,) = model.ask([question()])
    assert isinstance(outcome, Failure) and cause in str(outcome)


def test_after_an_outage_nothing_is_paid_twice(server, name, tmp_path):
    requests = [request(str(number)) for number in range(6)]
    model = ready(server, name, cache=tmp_path)
    server.fault = lambda seen: Status(502) if seen.text > "3" else None
    assert sum(isinstance(each, Outage) for each in Client(model, Cache(tmp_path)).generate(requests)) == 2
    server.fault, server.seen = lambda seen: None, []
    resumed = Client(server.model(name, cache=tmp_path), Cache(tmp_path))
    assert resumed.generate(requests) == [Verdict(score=5)] * 6
    assert sorted(seen.text for seen in server.seen) == ["4", "5"]


def test_retry_after_is_honoured(server, name):
    model, arrivals = ready(server, name), []
    server.fault = lambda seen: arrivals.append(time.monotonic())
    server.script = [Status(429, headers={"Retry-After": "0.2"})]
    assert isinstance(model.generate([request()])[0], str)
    assert arrivals[1] - arrivals[0] >= 0.2


def test_a_pause_of_hours_is_an_outage_and_is_respected(server):
    model = ready(server)
    server.script = [Status(429, headers={"Retry-After": "7200"})]
    for _ in range(2):
        (outcome,) = model.generate([request()])
        assert isinstance(outcome, Outage) and "7200 s" in str(outcome)
    assert len(server.seen) == 1


def throttled(headers, body=""):
    return diagnose(HttpError(429, body, headers), "openai:judge", Address("http://127.0.0.1:1", OpenAI.home))


def test_every_form_of_retry_after_is_read():
    assert throttled({"retry-after": "9", "retry-after-ms": "1500"}).wait == 1.5
    assert throttled({"retry-after": formatdate(time.time() + 3600, usegmt=True)}).wait == pytest.approx(
        3600, 0.1
    )
    assert throttled({}, {"error": {"details": [{"retryDelay": "17s"}]}}).wait == 17
    assert throttled({}).wait is None


@given(st.text() | st.floats().map(str))
def test_no_retry_after_is_an_error(header):
    fault = throttled({"retry-after": header})
    assert isinstance(fault, Throttled) and 0 <= (fault.wait or 0) < float("inf")


def test_ctrl_c_does_not_wait_for_a_hung_server(server):
    waiting = threading.Event()
    server.fault = lambda seen: (waiting.set() or "hang") if seen.text == "wait" else None
    program = (
        "import signal, sys; from editharness.models import Request, open_model;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "open_model('openai:judge', urls=sys.argv[1:]).generate([Request(('wait',))] * 20)"
    )
    with subprocess.Popen([sys.executable, "-c", program, server.url], stderr=subprocess.DEVNULL) as process:
        try:
            assert waiting.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == -signal.SIGINT
        finally:
            process.kill()
