"""Gemini, with an API key or on Vertex AI."""

import base64
import os
import re

import httpx2
from google import genai
from google.auth import exceptions as auth
from google.genai import errors, types

from editharness.errors import BadInput
from editharness.models.remote.adapter import CUT_OFF, FILTERED, Adapter, Call, Completion, Switch
from editharness.models.remote.addresses import Address, Home
from editharness.models.remote.faults import HttpError, Unreachable
from editharness.models.remote.schemas import adapt

_BOUNDS = frozenset({"minimum", "maximum", "minItems", "maxItems", "prefixItems"})
_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
# From Gemini 3 on, Google advises the default temperature: a lower one makes replies loop.
_TAKES_A_TEMPERATURE = re.compile(r"gemini-[12]\.|gemma")
_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")


class Gemini(Adapter):
    home = Home("https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", _KEYS)
    options = frozenset({"temperature", "seed"})

    def __init__(self, model: str, address: Address, http: httpx2.Client, *, hosted: bool) -> None:
        self._model = model
        milliseconds = round(1000 * (http.timeout.read or 0))
        self._client = self._connect(address, types.HttpOptions(httpx_client=http, timeout=milliseconds))

    def _connect(self, address: Address, options: types.HttpOptions) -> genai.Client:
        options.base_url = address.url
        return genai.Client(vertexai=False, api_key=address.credential(), http_options=options)

    def send(self, call: Call) -> Completion:
        config = types.GenerateContentConfig(
            max_output_tokens=call.max_tokens,
            temperature=call.temperature if _TAKES_A_TEMPERATURE.search(self._model) else None,
            thinking_config=_thinking(call.thinking) if call.thinking else None,
            seed=call.seed,
            response_mime_type="application/json" if call.schema else None,
            response_json_schema=adapt(call.schema, _BOUNDS) if call.schema else None,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        turn = types.Content(role="user", parts=[_part(part) for part in call.parts])
        try:
            return _read(
                self._client.models.generate_content(model=self._model, contents=turn, config=config)
            )
        except errors.APIError as error:
            raise HttpError(error.code, error.details, error.response.headers) from None
        except auth.TransportError:
            raise Unreachable("no connection to Google's token service") from None
        except auth.GoogleAuthError as error:
            raise BadInput(
                f"Google Cloud's credentials are missing or refused ({type(error).__name__}): "
                "run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS"
            ) from None


class Vertex(Gemini):
    home = Home("https://aiplatform.googleapis.com", "GOOGLE_VERTEX_BASE_URL", _KEYS)

    def _connect(self, address: Address, options: types.HttpOptions) -> genai.Client:
        # At Google's own address, the SDK picks the host of the location.
        options.base_url = None if address.url == self.home.default_url else address.url
        if address.at_home and (project := os.environ.get("GOOGLE_CLOUD_PROJECT")):
            location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
            return genai.Client(vertexai=True, project=project, location=location, http_options=options)
        if address.at_home and not address.key:
            raise BadInput(f"Vertex AI needs GOOGLE_CLOUD_PROJECT, or a key in {address.key_variable}")
        return genai.Client(vertexai=True, api_key=address.credential(), http_options=options)


def chosen() -> type[Gemini]:
    """The backend that the SDK's own variables select."""
    switch = os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    return Vertex if switch.lower() in ("true", "1") else Gemini


def _thinking(level: Switch) -> types.ThinkingConfig:
    if level == "off":
        return types.ThinkingConfig(thinking_budget=0)
    return types.ThinkingConfig(thinking_level=types.ThinkingLevel(level.upper()))


def _part(part: str | bytes) -> types.Part:
    if isinstance(part, str):
        return types.Part(text=part)
    return types.Part.from_bytes(data=base64.b64decode(part), mime_type="image/jpeg")


def _read(response: types.GenerateContentResponse) -> Completion:
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    return Completion(
        text="".join(part.text or "" for part in response.parts or [] if not part.thought),
        problem=_problem(response),
        model=response.model_version or "",
        input_tokens=usage.prompt_token_count or 0,
        cached_tokens=usage.cached_content_token_count or 0,
        output_tokens=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
    )


def _problem(response: types.GenerateContentResponse) -> str | None:
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return f"{FILTERED} ({response.prompt_feedback.block_reason.value})"
    if not response.candidates:
        raise ValueError("neither a reply nor a reason for its absence")
    reason = (response.candidates[0].finish_reason or types.FinishReason.STOP).value
    if reason.endswith(_FILTERS):
        return f"{FILTERED} ({reason})"
    return {"STOP": None, "MAX_TOKENS": CUT_OFF}.get(reason, f"the reply stopped early: {reason}")
