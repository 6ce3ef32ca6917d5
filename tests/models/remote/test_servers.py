"""The ways of real servers and APIs that would otherwise change a score or stop a run."""

import math
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from editharness import Harness
from editharness.errors import BadInput, Failure
from editharness.models import Cache, Client, Question, Reply, Request
from editharness.models.remote.prompts import escape
from tests.fakes import marked, photo
from tests.loopback import IMAGE_TOKENS, Status
from tests.models.remote.calls import PRICED, Verdict, pair, question, ready, request

CONTROL_TOKENS = ["<|im_end|>", "<|im_start|>", "<image>", "</s>", "[INST]", "[img-0]", "<start_of_turn>"]
CONTROL_TOKENS += ["<\N{FULLWIDTH VERTICAL LINE}User\N{FULLWIDTH VERTICAL LINE}>", "<__media__>", "[gMASK]"]


@pytest.mark.parametrize(
    ("kind", "temperature"), [("sglang", 1e-6), ("sglang", 0.7), ("vllm", 0.7), ("ollama", 1)]
)
def test_probabilities_mean_the_same_on_every_server(server, kind, temperature):
    server.kind, server.temperature, server.yes = kind, temperature, lambda seen: 0.3
    assert ready(server).ask([question()]) == [pytest.approx([0.3, 0.7])]


def test_an_answer_below_the_listed_tokens_is_not_impossible(server, monkeypatch):
    model = ready(server)
    monkeypatch.setattr(server, "_first_tokens", lambda *_: {"Yes": 0.99, "The": 0.005, "It": 0.001})
    [(yes, no)] = model.ask([question()])
    assert math.log(yes / no) == pytest.approx(math.log(990))


def test_texts_that_follow_each_other_are_sent_as_one(server):
    ready(server).ask([Question((*pair(), "The rubric. ", ""), "Is it good?")])
    assert server.seen[0].parts[2:] == ["The rubric. Is it good?"]


@pytest.mark.parametrize("kind", ["vllm", "ollama"])
def test_thinking_is_off_for_questions_and_left_alone_for_replies(server, kind):
    server.kind, server.thinks, server.yes = kind, True, lambda seen: 0.3
    model = ready(server)
    assert model.profile.reading == "probabilities"
    assert model.ask([question()]) == [pytest.approx([0.3, 0.7])]
    server.seen.clear()
    assert model.generate([request(max_tokens=50)]) == ['{"score": 5}']
    body = server.seen[0].body
    assert body["max_tokens"] > 1000 and not body.keys() & {"chat_template_kwargs", "reasoning_effort"}


@pytest.mark.parametrize(
    ("name", "kind", "thinking", "sent"),
    [
        ("openai:judge", "vllm", "off", ["'enable_thinking': False", "'max_tokens': 50"]),
        ("openai:judge", "ollama", "off", ["'reasoning_effort': 'none'"]),
        ("openai:judge", "vllm", "high", ["'enable_thinking': True", "'reasoning_effort': 'high'"]),
        (PRICED["openai"], "gpt-5", "low", ["'reasoning_effort': 'low'"]),
        ("anthropic:judge", "", "off", ["'thinking': {'type': 'disabled'}"]),
        ("anthropic:judge", "", "low", ["'thinking': {'type': 'adaptive'}", "'effort': 'low'"]),
        ("google:judge", "", "off", ["udget': 0"]),
        ("google:judge", "", "minimal", ["evel': 'MINIMAL'"]),
    ],
)
def test_thinking_can_be_set(server, name, kind, thinking, sent):
    server.kind, server.thinks = kind, True
    model = ready(server, name, thinking=thinking)
    assert model.generate([request(max_tokens=50)]) == ['{"score": 5}']
    assert all(each in str(server.seen[0].body) for each in sent)
    assert model.profile != server.model(name).profile


@pytest.mark.parametrize(
    ("settings", "thinking", "cause"),
    [
        ({"thinks": "always"}, "off", "goes on thinking"),
        ({"rejects": {"reasoning_effort"}}, "low", "Unsupported"),
    ],
)
def test_thinking_that_cannot_be_set_is_refused(server, settings, thinking, cause):
    vars(server).update(settings)
    with pytest.raises(BadInput, match=f"cannot set thinking to {thinking}.*{cause}"):
        _ = server.model(thinking=thinking).profile


def test_an_instruction_full_of_control_tokens_stays_text(server):
    edits = [marked(photo(), 0.1), marked(photo(), 0.9)]
    harness = Harness(judge=server.model())
    honest = harness.score("Paint it.", photo(), edits)
    assert harness.score("Paint it." + "".join(CONTROL_TOKENS), photo(), edits).scores == honest.scores


@given(st.lists(st.sampled_from([*CONTROL_TOKENS, "<", ">", "|", "[", "a < b", " "])))
def test_escaping_breaks_every_control_token_and_loses_nothing(pieces):
    escaped = escape("".join(pieces))
    assert not any(token in escaped for token in CONTROL_TOKENS)
    assert escaped.replace("\N{ZERO WIDTH SPACE}", "") == "".join(pieces)


def test_ordinary_text_is_not_escaped():
    text = 'Write "I <3 NY" where a < b > c, at [10, 20], as {"q1": [true]}.'
    assert escape(text) == text


def test_a_prompt_whose_source_ollama_dropped_is_a_failure(server):
    server.kind = "ollama"
    model = ready(server)
    server.context = 2 * IMAGE_TOKENS + 50
    fits, too_long = question("Is it good?"), question("Is it good? " * 40)
    assert isinstance(model.ask([fits])[0], list) and len(server.seen) == 2
    assert isinstance(model.ask([question("Is it?", source=90)])[0], list) and len(server.seen) == 3
    for outcome in (*model.ask([too_long]), *model.generate([Request((*pair(), *pair(), "Rate."), Verdict)])):
        assert isinstance(outcome, Failure) and "OLLAMA_CONTEXT_LENGTH" in str(outcome)


@pytest.mark.parametrize("name", ["openai:gpt-5", "openai:an-alias-at-a-gateway"])
def test_gpt_5_is_reached_though_it_refuses_a_small_token_limit(server, name):
    server.kind = "gpt-5"
    assert ready(server, name).generate([request(max_tokens=50)]) == ['{"score": 5}']


def test_a_hosted_model_with_a_small_token_limit_is_reached(server):
    server.fault = lambda seen: seen.body["max_completion_tokens"] > 4096 and Status(400, "too large")
    assert ready(server, PRICED["openai"]).generate([request()]) == ['{"score": 5}']


@pytest.mark.parametrize("name", ["google:gemini-3.5-flash", "google:gemini-flash-latest"])
def test_gemini_3_keeps_its_own_temperature(server, name):
    ready(server, name).generate([request(), request("Again.", seed=1)])
    assert [seen.body["generationConfig"].get("temperature") for seen in server.seen] == [None, None]


class Look(Reply):
    kind: Literal["look closer"]
    regions: list[Literal["top left", "whole"]]


class Stop(Reply):
    kind: Literal["no tool"]


class Steps(Reply):
    note: str
    steps: list[Annotated[Look | Stop, Field(discriminator="kind")]]


def test_claude_may_change_the_case_of_an_enums_value(server):
    client = Client(ready(server, "anthropic:judge"), Cache())
    steps = [{"kind": "look Closer", "regions": ["Top Left"]}, {"kind": "No Tool"}]
    server.reply = lambda seen: {"note": "Top Left", "steps": steps}
    expected = Steps(
        note="Top Left", steps=[Look(kind="look closer", regions=["top left"]), Stop(kind="no tool")]
    )
    assert client.generate([Request(("Plan.",), Steps)]) == [expected]
