import genai_prices
import pytest

from editharness.errors import BadInput, BudgetSpent
from editharness.models import Budget, Cache, Client, Request
from editharness.models.remote.adapter import Completion
from editharness.models.remote.billing import Billing
from tests.loopback import OUTPUT_TOKENS
from tests.models.remote.calls import PRICED, Verdict, pair, question, ready, request


@pytest.mark.parametrize("name", PRICED.values())
def test_tokens_and_cost_are_counted_for_failed_replies_too(server, name):
    budget = Budget(1)
    model = server.model(name, budget=budget)
    server.fault = lambda seen: "cut-off" if seen.text == "long" else None
    model.generate([request(), request("long", source=90)])
    usage, sent = model.usage, server.seen + server.looks
    assert (usage.requests, usage.output_tokens) == (len(sent), OUTPUT_TOKENS * len(sent))
    assert usage.input_tokens == sum(seen.tokens for seen in sent)
    tokens = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    price = float(genai_prices.calc_price(tokens, name.partition(":")[2]).total_price)
    assert price > 0 and [usage.dollars, budget.spent] == pytest.approx([price, price])


def test_a_spent_budget_stops_the_run_and_it_resumes_with_nothing_paid_twice(server, name, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_CONCURRENCY", "2")
    monkeypatch.setenv("EDITHARNESS_PRICES", f'{{"{name}": [0, 100000]}}')  # a dollar a request or look
    cache, requests = Cache(), [request(str(number)) for number in range(8)]
    ready(server, name, cache=cache)

    def run(limit):
        return Client(server.model(name, cache=cache, budget=Budget(limit)), cache).generate(requests)

    with pytest.raises(BudgetSpent):
        run(1 + 3)
    assert len(server.seen) in (3, 4)
    assert run(1 + 6) == [Verdict(score=5)] * 8
    assert len(server.seen) == 8


def test_a_limit_on_a_hosted_model_of_unknown_price_is_refused():
    with pytest.raises(BadInput, match="EDITHARNESS_PRICES"):
        Billing("openai:unheard-of", "https://api.openai.com/v1", Budget(1)).check()


def test_a_limit_says_once_that_it_counts_your_own_server_as_free(server, caplog):
    model = server.model(budget=Budget(0))
    assert all(isinstance(each, list) for each in model.ask([question("a"), question("b")]))
    assert caplog.text.count("counts openai:judge as free") == 1


def test_a_price_of_zero_marks_a_model_as_your_own(server, monkeypatch, caplog):
    monkeypatch.setenv("EDITHARNESS_PRICES", '{"openai:gpt-4o": [0, 0]}')
    model = server.model("openai:gpt-4o", budget=Budget(0))
    assert (model.profile.reading, model.usage.dollars, caplog.text) == ("probabilities", 0, "")


def group(count):
    return [Request(("Original:", *pair(0, n / 10), "Rate it."), Verdict) for n in range(count)]


@pytest.mark.parametrize("name", [PRICED["anthropic"], PRICED["openai"]])
def test_a_groups_source_is_paid_for_once(server, name):
    model, alone = ready(server, name), ready(server, name)
    before, in_flight = model.usage.dollars, []
    server.delay, server.fault = 0.05, lambda seen: in_flight.append(server.in_flight)
    assert model.generate(group(8)) == [alone.generate([each])[0] for each in group(8)]
    assert [seen.breakpoint for seen in server.seen] == [2] * 8 + [0] * 8
    assert in_flight[:2] == [1, 1] and max(in_flight) > 1
    assert model.usage.dollars - before < 0.9 * (alone.usage.dollars - before)


def test_an_older_openai_model_is_given_only_a_cache_key(server):
    server.rejects = {"prompt_cache_options"}
    assert all(isinstance(reply, str) for reply in ready(server, PRICED["openai"]).generate(group(2)))
    assert len({seen.body["prompt_cache_key"] for seen in server.seen}) == 1


def test_writing_to_claudes_cache_is_counted_at_its_higher_price():
    billing = Billing(PRICED["anthropic"], "https://api.anthropic.com", None)
    plain = billing.price(Completion(text="", input_tokens=1000))
    assert billing.price(Completion(text="", input_tokens=1000, written_tokens=1000)) == pytest.approx(
        1.25 * plain
    )
