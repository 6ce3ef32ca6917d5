import pytest

from editharness.errors import BadInput, Outage
from editharness.models import Cache, Client, Request
from tests.loopback import Status
from tests.models.remote.calls import PRICED, Verdict, question, ready, request


@pytest.mark.parametrize(
    ("name", "reading"),
    [("openai:judge", "probabilities"), *((name, "stated") for name in PRICED.values())],
)
def test_only_a_model_that_does_not_bill_each_image_is_read_by_probabilities(server, name, reading):
    profile = server.model(name).profile
    assert (profile.reading, profile.sees, profile.binds_schemas) == (reading, True, True)


def test_a_warm_cache_sends_only_one_look_at_the_model(server, name, tmp_path):
    def run():
        return Client(server.model(name, cache=tmp_path), Cache(tmp_path)).generate([request()])

    server.model(name, cache=tmp_path)
    assert not server.seen
    first = run()
    server.seen.clear()
    assert run() == first and not server.seen
    assert len(server.looks) == 2 and not server.looks[1].images


@pytest.mark.parametrize("how", ["rejects", "ignores"])
def test_a_server_without_log_probabilities_or_schemas_still_works(server, how):
    setattr(server, how, {"logprobs", "schema"})
    server.reply = lambda seen: 'Sure! ```json\n{"score": 3}\n```'
    model = ready(server)
    assert (model.profile.reading, model.profile.binds_schemas) == ("stated", False)
    assert Client(model, Cache()).generate([request()]) == [Verdict(score=3)]


@pytest.mark.parametrize(
    "settings",
    [
        {"rejects": {"images"}},
        {"ignores": {"images"}},
        {"fault": lambda seen: Status(500, "image input is not supported") if seen.images else None},
    ],
)
def test_a_text_only_model_can_orchestrate_and_cannot_judge(server, name, settings):
    vars(server).update(settings)
    client = Client(server.model(name), Cache())
    assert not client.model.profile.sees
    assert client.generate([Request(("Rate it.",), Verdict)]) == [Verdict(score=1)]
    with pytest.raises(BadInput, match="does not see images"):
        client.generate([request()])


def test_a_rejected_parameter_is_not_sent_again(server, name):
    server.rejects = {"temperature", "seed"}
    model = ready(server, name)
    assert model.generate([request(), request(seed=1)]) == ['{"score": 5}'] * 2
    assert len(server.seen) == 2


def test_a_model_that_always_reasons_first_states_its_answers_and_is_given_room(server):
    server.thinks = "always"
    model = ready(server)
    assert model.profile.reading == "stated"
    assert model.generate([request(max_tokens=50)]) == ['{"score": 5}']
    assert server.seen[0].body["max_tokens"] > 1000


def test_a_model_that_does_not_reason_keeps_its_cap(server):
    ready(server).generate([request(max_tokens=50)])
    assert server.seen[0].body["max_tokens"] == 50


def test_an_outage_during_discovery_is_not_remembered_as_a_missing_ability(server, tmp_path):
    server.fault = lambda seen: Status(503) if seen.images else None
    (outcome,) = server.model(cache=tmp_path).ask([question()])
    assert isinstance(outcome, Outage)
    server.fault = lambda seen: None
    assert server.model(cache=tmp_path).profile.sees


def test_a_url_that_is_not_an_api_is_bad_input(server, name):
    server.fault = lambda seen: "garbage"
    with pytest.raises(BadInput, match="did not answer in the format"):
        _ = server.model(name).profile
