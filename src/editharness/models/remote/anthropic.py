"""Claude, through the Messages API."""

from typing import Any

import anthropic
import httpx2
from anthropic.types import ImageBlockParam, Message, TextBlockParam

from editharness.models.remote.adapter import CUT_OFF, REFUSED, Adapter, Call, Completion
from editharness.models.remote.addresses import Address, Home
from editharness.models.remote.faults import HttpError
from editharness.models.remote.schemas import adapt

_PROBLEMS = {
    "end_turn": None,
    "max_tokens": CUT_OFF,
    "model_context_window_exceeded": "the reply was cut off at the end of the model's context",
    "refusal": REFUSED,
}
_NEEDED_HEADERS = ("host", "accept", "content-type", "content-length", "anthropic-version")


class Anthropic(Adapter):
    home = Home(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    )
    options = frozenset({"breakpoints"})

    def __init__(self, model: str, address: Address, http: httpx2.Client, *, hosted: bool) -> None:
        self._model = model
        self._client = anthropic.Anthropic(
            base_url=address.url, api_key=address.credential(), http_client=http, max_retries=0
        )
        if not address.at_home:
            http.event_hooks["request"] = [self._strip_custom_headers]

    def _strip_custom_headers(self, request: httpx2.Request) -> None:
        """The SDK adds those of ANTHROPIC_CUSTOM_HEADERS for any host, and they may replace the key."""
        needed = {name: value for name, value in request.headers.items() if name in _NEEDED_HEADERS}
        request.headers = httpx2.Headers(needed | self._client.auth_headers)

    def send(self, call: Call) -> Completion:
        content = [_block(part) for part in call.parts]
        if call.breakpoint is not None:
            content[call.breakpoint]["cache_control"] = {"type": "ephemeral"}
        output: Any = {}
        thinking: Any = {"type": "disabled" if call.thinking == "off" else "adaptive"}
        if call.thinking not in (None, "off"):
            output["effort"] = call.thinking
        if call.schema:
            output["format"] = {"type": "json_schema", "schema": adapt(call.schema, frozenset())}
        try:
            message = self._client.messages.create(
                model=self._model,
                max_tokens=call.max_tokens,
                messages=[{"role": "user", "content": content}],
                output_config=output or anthropic.omit,
                thinking=thinking if call.thinking else anthropic.omit,
            )
        except anthropic.APIStatusError as error:
            raise HttpError(error.status_code, error.body, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise error.__cause__ or error from None
        return _read(message)


def _block(part: str | bytes) -> TextBlockParam | ImageBlockParam:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": part.decode()}}


def _read(message: Message) -> Completion:
    usage = message.usage
    cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Completion(
        text="".join(block.text for block in message.content if block.type == "text"),
        problem=_PROBLEMS.get(message.stop_reason or "", f"the reply stopped early: {message.stop_reason}"),
        model=message.model,
        input_tokens=usage.input_tokens + cached + written,
        cached_tokens=cached,
        written_tokens=written,
        output_tokens=usage.output_tokens,
    )
