"""Chat Completions: OpenAI, and servers such as vLLM, SGLang, llama-server and Ollama."""

from typing import Any

import httpx2
import openai
from pydantic_core import from_json, to_json

from editharness.models.remote.adapter import CUT_OFF, FILTERED, REFUSED, Adapter, Call, Completion
from editharness.models.remote.addresses import Address, Home
from editharness.models.remote.faults import HttpError
from editharness.models.remote.schemas import adapt

_HOSTED_BOUNDS = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems"}
)
_PROBLEMS = {"length": CUT_OFF, "content_filter": FILTERED, "abort": "the server abandoned the reply"}
_TOP_LOGPROBS = 20


class OpenAI(Adapter):
    home = Home("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), takes_api_version=True)
    options = frozenset({"temperature", "seed", "logprobs", "breakpoints", "cache key"})
    always_hosted = False

    def __init__(self, model: str, address: Address, http: httpx2.Client, *, hosted: bool) -> None:
        self._model = model
        self._hosted = hosted
        self._http = http
        # Azure's portal shows the whole URL of a deployment's chat completions.
        self._base = address.base.rstrip("/").removesuffix("/chat/completions")
        version = address.url.removeprefix(address.base)
        self._url = httpx2.URL(f"{self._base}/chat/completions{version}")
        key = address.credential()
        http.headers.update({"Content-Type": "application/json", "Authorization": f"Bearer {key}"})
        if address.at_home:
            # The SDK settles the headers from its own variables. Sending through it would double the CPU time
            # of a request, and a judge with log-probabilities is sent one for each question.
            sdk = openai.OpenAI(base_url=self._base, api_key=key, admin_api_key="", http_client=http)
            http.headers.update({name: v for name, v in sdk.default_headers.items() if isinstance(v, str)})
        if version:
            http.headers["api-key"] = key
            del http.headers["Authorization"]

    def send(self, call: Call) -> Completion:
        session = {"X-Session-ID": call.session} if call.session and not self._hosted else {}
        response = self._http.post(self._url, content=to_json(self._body(call)), headers=session)
        if response.is_success:
            return _read(from_json(response.content))
        try:
            body = response.json()
        except ValueError:
            body = response.text
        raise HttpError(response.status_code, body, response.headers)

    def describe(self, reply: Completion) -> str:
        response = self._http.get(f"{self._base}/models")
        try:
            names = (reply.model, self._model, f"{self._model}:latest")
            entry = next(entry for entry in response.json()["data"] if entry["id"] in names)
        except (ValueError, LookupError, TypeError, StopIteration):
            return ""
        # vLLM gives a path, llama-server a size, and Ollama a date. The others' date is that of the request.
        size = (entry.get("meta") or {}).get("size")
        return repr((entry.get("root"), size, entry.get("created") if reply.from_ollama else None))

    def _body(self, call: Call) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": "user", "content": _content(call)}],
            # OpenAI's reasoning models reject the older name, and Ollama ignores the newer one.
            "max_completion_tokens" if self._hosted else "max_tokens": call.max_tokens,
            "temperature": call.temperature,
            "seed": call.seed,
            "prompt_cache_key": call.session if call.caching else None,
            "prompt_cache_options": {"mode": "explicit"} if call.caching == "breakpoints" else None,
        }
        if call.thinking and call.thinking != "off in the template":
            body["reasoning_effort"] = "none" if call.thinking == "off" else call.thinking
        if call.thinking and call.thinking != "off" and not self._hosted:
            # Model families differ in the name of the switch.
            on = call.thinking != "off in the template"
            body["chat_template_kwargs"] = {"enable_thinking": on, "thinking": on}
        if call.logprobs:
            body |= {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        if call.schema:
            schema = adapt(call.schema, _HOSTED_BOUNDS if self._hosted else None)
            bound = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": bound}
        return {name: value for name, value in body.items() if value is not None}


def _content(call: Call) -> str | list[dict[str, Any]]:
    # The chat template of a text-only model may not take a list.
    if len(call.parts) == 1 and isinstance(call.parts[0], str) and call.breakpoint is None:
        return call.parts[0]
    content: list[dict[str, Any]] = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{part.decode()}"}}
        for part in call.parts
    ]
    if call.breakpoint is not None:
        content[call.breakpoint]["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return content


def _read(reply: dict[str, Any]) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    message = choice["message"]
    # A server without a reasoning parser leaves the reasoning in the text.
    reasoning, _, text = (message.get("content") or "").rpartition("</think>")
    parsed_reasoning = message.get("reasoning") or message.get("reasoning_content")
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    details = usage.get("prompt_tokens_details") or {}
    return Completion(
        text=text,
        problem=REFUSED if message.get("refusal") else _PROBLEMS.get(choice.get("finish_reason")),
        logprobs=[
            (top["token"], top["logprob"])
            for top in tokens[0].get("top_logprobs") or []
            if top["logprob"] is not None
        ],
        thought=bool(reasoning or parsed_reasoning) or "<think>" in text,
        model=reply.get("model") or "",
        from_ollama=reply.get("system_fingerprint") == "fp_ollama",
        input_tokens=usage.get("prompt_tokens") or 0,
        cached_tokens=details.get("cached_tokens") or 0,
        written_tokens=details.get("cache_write_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or 0,
    )
