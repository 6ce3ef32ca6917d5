"""Claude, through the Messages API."""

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


class Anthropic(Adapter):
    home = Home(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    )
    options = frozenset()

    def __init__(self, model: str, address: Address, http: httpx2.Client, *, hosted: bool) -> None:
        self._model = model
        self._client = anthropic.Anthropic(
            base_url=address.url, api_key=address.credential(), http_client=http, max_retries=0
        )

    def send(self, call: Call) -> Completion:
        try:
            message = self._client.messages.create(
                model=self._model,
                max_tokens=call.max_tokens,
                messages=[{"role": "user", "content": [_block(part) for part in call.parts]}],
                output_config={"format": {"type": "json_schema", "schema": adapt(call.schema, frozenset())}}
                if call.schema
                else anthropic.omit,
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
    cached = usage.cache_read_input_tokens or 0
    return Completion(
        text="".join(block.text for block in message.content if block.type == "text"),
        problem=_PROBLEMS.get(message.stop_reason or "", f"the reply stopped early: {message.stop_reason}"),
        model=message.model,
        input_tokens=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
        cached_tokens=cached,
        output_tokens=usage.output_tokens,
    )
