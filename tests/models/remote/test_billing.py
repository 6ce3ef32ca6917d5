import genai_prices
import pytest

from editharness.errors import BadInput, BudgetSpent
from editharness.models import Budget, Cache, Client
from editharness.models.remote.billing import Meter
from tests.loopback import OUTPUT_TOKENS
from tests.models.remote.calls import PRICED, Verdict, question, ready, request


@pytest.mark.parametrize("name", PRICED.values())
def test_tokens_and_cost_are_counted_for_failed_replies_too(server, name):
    budget = Budget(1)
    model = server.model(name, budget=budget)
    server.fault = lambda seen: "cut-off" if seen.text == "long" else None
    model.generate([request(), request("long")])
    usage = model.usage
    assert (usage.requests, usage.output_tokens) == (len(server.seen), OUTPUT_TOKENS * len(server.seen))
    assert usage.input_tokens == sum(len(seen.text) // 4 + 1 + 100 * len(seen.images) for seen in server.seen)
    tokens = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    price = float(genai_prices.calc_price(tokens, name.partition(":")[2]).total_price)
    assert price > 0 and [usage.dollars, budget.spent] == pytest.approx([price, price])


def test_a_spent_budget_stops_the_run_and_it_resumes_with_nothing_paid_twice(server, name, monkeypatch):
    monkeypatch.setenv("EDITHARNESS_CONCURRENCY", "2")
    monkeypatch.setenv("EDITHARNESS_PRICES", f'{{"{name}": [0, 100000]}}')  # a dollar a request
    cache, requests = Cache(), [request(str(number)) for number in range(8)]
    ready(server, name, cache=cache)

    def run(limit):
        return Client(server.model(name, cache=cache, budget=Budget(limit)), cache).generate(requests)

    with pytest.raises(BudgetSpent):
        run(3)
    assert len(server.seen) in (3, 4)
    assert run(6) == [Verdict(score=5)] * 8
    assert len(server.seen) == 8


def test_a_limit_on_a_hosted_model_of_unknown_price_is_refused():
    with pytest.raises(BadInput, match="EDITHARNESS_PRICES"):
        Meter("openai:unheard-of", "https://api.openai.com/v1", Budget(1)).check()


def test_a_limit_says_once_that_it_counts_your_own_server_as_free(server, caplog):
    model = server.model(budget=Budget(0))
    assert all(isinstance(each, list) for each in model.ask([question("a"), question("b")]))
    assert caplog.text.count("counts openai:judge as free") == 1


def test_a_price_of_zero_marks_a_model_as_your_own(server, monkeypatch, caplog):
    monkeypatch.setenv("EDITHARNESS_PRICES", '{"openai:gpt-4o": [0, 0]}')
    model = server.model("openai:gpt-4o", budget=Budget(0))
    assert (model.profile.reading, model.usage.dollars, caplog.text) == ("probabilities", 0, "")
