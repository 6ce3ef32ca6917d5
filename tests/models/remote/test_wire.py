"""What each SDK sends and reads, and the stand-in's replies held to the SDKs' own types."""

import base64
import io
from typing import Annotated, Literal

import anthropic
import httpx2
import openai
import pytest
from google.genai import types
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import Field, TypeAdapter

from editharness.data import Picture
from editharness.errors import BadImage, BadInput
from editharness.models import Cache, Client, Question, Reply, Request
from editharness.models.remote.images import upload
from tests.fakes import photo
from tests.loopback import Status, picture
from tests.models.remote.calls import PRICED, Verdict, pair, question, ready, request


class Crop(Reply):
    kind: Literal["crop"]
    side: Annotated[float, Field(gt=0, le=1)] = 0.5


class Stop(Reply):
    kind: Literal["stop"]


class Step(Reply):
    title: str = Field("", json_schema_extra={"maxLength": 80, "pattern": "^[a-z ]*$"})
    default: Crop = Field(description="A field named like a keyword.")
    actions: list[Annotated[Crop | Stop, Field(discriminator="kind")]] = Field(min_length=2, max_length=3)
    mark: int | None = Field(None, ge=1, le=5)


def nodes(schema):
    yield schema
    children = [*schema.get("$defs", {}).values(), *schema.get("properties", {}).values()]
    for child in [*children, *schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from nodes(child)


def test_a_reply_makes_the_round_trip(server, name):
    model = ready(server, name)
    assert Client(model, Cache()).generate([request()]) == [Verdict(score=5)]
    (seen,) = server.seen
    assert (seen.provider, seen.model) == tuple(name.split(":"))
    assert [type(part) for part in seen.parts] == [bytes, bytes, str]
    assert picture(seen.images[0]).format == "JPEG"


@pytest.mark.parametrize("fault", [None, "refusal", "cut-off", "filtered", "empty"])
def test_the_stand_in_speaks_as_the_sdks_declare(server, fault):
    server.fault = lambda seen: fault
    chat = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "logprobs": True}
    with httpx2.Client(base_url=server.origin) as http:
        completion = http.post("/v1/chat/completions", json=chat).json()
        message = http.post("/v1/messages", json=chat).json()
        turn = {"contents": [{"parts": [{"text": "Hello"}]}]}
        response = http.post("/v1beta/models/m:generateContent", json=turn).json()
    assert openai.types.chat.ChatCompletion.model_validate(completion, extra="forbid").usage.prompt_tokens
    assert anthropic.types.Message.model_validate(message, extra="forbid").usage.input_tokens
    assert types.GenerateContentResponse.model_validate(response).usage_metadata.prompt_token_count


def test_openai_bodies_fit_the_sdks_declared_parameters(server):
    model, hosted = ready(server), ready(server, PRICED["openai"])
    model.ask([question()])
    model.generate([request(seed=3)])
    hosted.generate([request()])
    declared = TypeAdapter(openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming)
    for seen in server.seen:
        checked = declared.validate_python(seen.body)
        (turn,) = checked["messages"]
        assert checked.keys() == seen.body.keys()
        assert list(turn["content"]) == seen.body["messages"][0]["content"]
    assert [seen.body.keys() - {"model", "messages"} for seen in server.seen] == [
        {"max_tokens", "temperature", "logprobs", "top_logprobs"},
        {"max_tokens", "temperature", "seed", "response_format"},
        {
            "max_completion_tokens",
            "temperature",
            "response_format",
            "prompt_cache_key",
            "prompt_cache_options",
        },
    ]


def test_claude_is_sent_only_what_it_accepts(server):
    ready(server, "anthropic:judge").generate([Request((" ", pair()[0], "Rate ", "it."), Verdict, seed=1)])
    assert server.seen[0].body.keys() == {"model", "max_tokens", "messages", "output_config"}
    assert server.seen[0].parts[1:] == ["Rate it."]


@pytest.mark.parametrize("name", ["openai:judge", PRICED["google"]])
def test_no_seed_asks_for_the_likeliest_reply(server, name):
    model = ready(server, name)
    for seed in (None, 2**40 + 7):
        model.generate([request(seed=seed)])
    likeliest, sample = (seen.body.get("generationConfig", seen.body) for seen in server.seen)
    assert likeliest["temperature"] == 0 and "seed" not in likeliest
    assert sample["temperature"] > 0 and sample["seed"] == 7


def test_spellings_of_an_answer_add_up(server):
    server.yes = lambda seen: 0.25
    assert ready(server).ask([question()]) == [pytest.approx([0.25, 0.75])]


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        (
            "openai:judge",
            {"minimum", "exclusiveMinimum", "maximum", "minItems", "maxItems", "maxLength", "pattern"},
        ),
        (PRICED["openai"], {"minimum", "exclusiveMinimum", "maximum", "minItems", "maxItems"}),
        ("google:judge", {"minimum", "maximum", "minItems", "maxItems"}),
        ("anthropic:judge", set()),
    ],
)
def test_schemas_are_cut_to_what_the_provider_accepts(server, name, bounds):
    (step,) = Client(ready(server, name), Cache()).generate([Request(request().parts, Step)])
    assert len(step.actions) == 2
    schema = server.seen[0].schema
    structure = {"$defs", "$ref", "type", "properties", "required", "additionalProperties", "items"}
    used = {keyword for node in nodes(schema) for keyword in node}
    assert used - structure - {"anyOf", "enum", "description"} == bounds
    assert list(schema["properties"]) == list(Step.model_fields)
    assert "80" in str(schema["properties"]["title"])
    for node in nodes(schema):
        assert "$ref" not in node or len(node) == 1
        if "properties" in node:
            assert node["required"] == list(node["properties"]) and node["additionalProperties"] is False


def test_a_schema_too_large_for_the_provider_is_left_to_the_prompt(server, name, caplog):
    model = ready(server, name)
    server.fault = lambda seen: seen.schema and Status(400, "Schema is too complex")
    server.reply = lambda seen: {"score": 2}
    assert model.generate([request()]) == model.generate([request()]) == ['{"score": 2}']
    assert [bool(seen.schema) for seen in server.seen] == [True, False, False]
    assert "too complex" in caplog.text


@pytest.mark.parametrize(("suffix", "size"), [("", (1024, 256)), ("@400", (400, 100))])
def test_images_are_sent_at_the_recorded_resolution(server, suffix, size):
    model = ready(server, f"openai:judge{suffix}")
    model.ask([Question((Picture(Image.new("RGB", (2000, 500))),), "Good?")])
    assert picture(server.seen[0].images[0]).size == size
    assert (model.profile.resolution, server.seen[0].model) == (size[0], "judge")


def test_a_version_is_not_a_resolution(server):
    assert server.model("openai:judge@001").profile.revision.startswith("judge@001 ")
    with pytest.raises(BadInput, match="32 to 4096"):
        server.model("openai:judge@9000")


@given(st.integers(1, 300), st.integers(1, 300), st.integers(32, 200))
def test_an_image_of_any_shape_fits_and_is_never_enlarged(width, height, side):
    sent = picture(upload(Picture(Image.new("RGB", (width, height))), side))
    assert max(sent.size) == min(side, max(width, height))
    assert sent.width <= width and sent.height <= height


@pytest.mark.parametrize(
    ("options", "trailer", "as_it_is"),
    [
        ({}, b"", True),
        ({"comment": b"secret"}, b"", False),
        ({"exif": b"Exif\0\0secret"}, b"", False),
        ({"xmp": b"secret"}, b"", False),
        ({}, b"secret\xff\xd9", False),
    ],
)
def test_only_a_jpeg_with_nothing_but_its_pixels_is_sent_as_it_is(options, trailer, as_it_is):
    photo(0).save(file := io.BytesIO(), "JPEG", **options)
    sent = base64.b64decode(upload(Picture(file.getvalue() + trailer), 1024))
    assert b"secret" not in sent
    assert (sent == file.getvalue()) == as_it_is


def test_a_broken_image_fails_only_its_own_request(server):
    broken, sound = ready(server).ask([Question((Picture(b"not an image"),), "Good?"), question()])
    assert isinstance(broken, BadImage) and sound[0] > 0.8
