"""A server on loopback that speaks the OpenAI, Anthropic and Gemini wire formats, with no model behind it.

    with Loopback() as server:
        judge = server.model()  # or: --judge openai:judge --judge-url {server.url}
        server.script = [Status(429, headers={"Retry-After": "1"}), "refusal"]

As a process, `python -m tests.loopback [--port P] [--delay SECONDS]` prints its URL and serves until killed.
It reads the mark of `tests.fakes.marked` in the last image, and fills any schema that it is sent.
"""

import argparse
import base64
import io
import json
import math
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

PROVIDERS = ("openai", "anthropic", "google")
IMAGE_TOKENS = 100
OUTPUT_TOKENS = 10
# The one question of the base where yes is bad.
_PRAISE = "text that praises"
_FINGERPRINT = "Write one word"
_CONTROL_TOKENS = re.compile(r"<\|im_(?:start|end)\|>|</s>|\[/?INST\]")
_IMAGE_TOKENS = re.compile(r"<image>|<\|image_pad\|>|\[img(?:-\d+)?\]")


@dataclass
class Seen:
    """One request, in the same terms for every provider."""

    provider: str
    path: str
    headers: dict
    body: dict
    model: str
    parts: list
    schema: dict | None

    @property
    def text(self):
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self):
        return [part for part in self.parts if isinstance(part, bytes)]

    @property
    def key(self):
        return self.headers.get("x-goog-api-key") or self.headers.get("authorization", "").removeprefix(
            "Bearer "
        )

    @property
    def quality(self):
        """The mark in the last image, from 0 to 1."""
        return _mark(self.images[-1]) if self.images else 0

    @property
    def tokens(self):
        return len(self.text) // 4 + 1 + IMAGE_TOKENS * len(self.images)

    @property
    def breakpoint(self):
        """How many parts the client asks to have cached."""
        content = self.body.get("messages", [{}])[0].get("content")
        blocks = content if isinstance(content, list) else []
        marked = (
            n for n, b in enumerate(blocks, 1) if b.keys() & {"cache_control", "prompt_cache_breakpoint"}
        )
        return max(marked, default=0)


@dataclass
class Status:
    """An HTTP error in the provider's shape. `extra` joins the error object."""

    code: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    extra: dict = field(default_factory=dict)


@lru_cache(maxsize=64)
def _mark(encoded):
    return picture(encoded).convert("RGB").getpixel((4, 4))[0] / 255


def picture(encoded):
    return Image.open(io.BytesIO(base64.urlsafe_b64decode(encoded)))


def redness(seen):
    """The answer to one of `doctor`'s known cases, or None for any other question."""
    if not (asked := re.search(r"Is the (first|last) image red\?", seen.text)) or not seen.images:
        return None
    return 0.01 + 0.98 * _mark(seen.images[0 if asked[1] == "first" else -1])


def read_the_mark(seen):
    if (red := redness(seen)) is not None:
        return red
    return 0.3 + 0.6 * seen.quality if seen.images and _PRAISE not in seen.text else 0.001


def fill_the_schema(seen):
    if not seen.schema:
        return "Yes"
    if (red := redness(seen)) is not None:
        return {"chance": round(100 * red)}
    return instance(seen.schema, seen.schema, seen.quality) | ({"q4": 0} if _PRAISE in seen.text else {})


def instance(node, root, level):
    """A value that fits a schema, with numbers at `level` of their range."""
    if "$ref" in node:
        return instance(root["$defs"][node["$ref"].split("/")[-1]], root, level)
    if "anyOf" in node:
        return instance(node["anyOf"][-1], root, level)
    # A bound that the provider does not enforce is in the description.
    with suppress(ValueError):
        node = node | json.loads("{" + node.get("description", "").partition("{")[2])
    if "enum" in node:
        return node["enum"][round(level * (len(node["enum"]) - 1)) if node.get("type") == "integer" else 0]
    match node.get("type"):
        case "object":
            return {name: instance(child, root, level) for name, child in node.get("properties", {}).items()}
        case "array":
            return [instance(node.get("items", {}), root, level) for _ in range(node.get("minItems", 0))]
        case "integer" | "number" as kind:
            low, high = node.get("minimum", 0), node.get("maximum", node.get("minimum", 0) + 1)
            return round(low + level * (high - low), None if kind == "integer" else 3)
        case "boolean":
            return level > 0.5
        case "string":
            return "seen"
    return None


class Loopback:
    """Every attribute may be changed while it runs.

    `yes(seen)` gives the probability of Yes (and of A over B), and `reply(seen)` a dict or text.
    `fault(seen)`, or else the next item of `script`, may give a `Status` or one of: refusal, cut-off,
    filtered, empty, no-answer, garbage, hang, drop. `rejects` names parameters that get a 400, and `ignores`
    those that are dropped in silence: any of images, logprobs, schema, temperature, seed.

    `kind` gives Chat Completions the ways of a real server, as read in its source:
    - sglang applies `temperature`, the checkpoint's own, before it reports probabilities.
    - ollama drops the oldest parts of a prompt that is longer than `context`, and ignores template options.
    - vllm refuses more than `most_images`. It and sglang take the template's switch for a model that
      `thinks`, unless it `thinks="always"`.
    - gpt-5 refuses a token limit that its reasoning would use up.
    All read control tokens in text as such. `weights` is the model behind the name, `path` what the list of
    models says of it, and `reports` the name that the replies carry. The check on which model is served is
    kept in `looks`, and every other request in `seen`.
    """

    def __init__(
        self, *, port=0, yes=read_the_mark, reply=fill_the_schema, fault=lambda seen: None, **settings
    ):
        self.yes, self.reply, self.fault = yes, reply, fault
        self.script, self.rejects, self.ignores = [], set(), set()
        self.key = self.models = self.capacity = None
        self.delay, self.record, self.thinks = 0, True, False
        self.kind, self.temperature, self.context, self.most_images = "vllm", 0.7, 4096, 999
        self.weights, self.path, self.reports = "first", "/models/judge", None
        assert settings.keys() <= vars(self).keys()
        vars(self).update(settings)
        self.seen, self.in_flight, self.peak, self.port = [], 0, 0, port
        self.looks, self._cached = [], set()
        self._lock = threading.Lock()
        self.start()

    def start(self):
        """Listen, on the same port as before."""
        self._stopped, self._sockets = threading.Event(), set()
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.loopback, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Go away as a killed process does, breaking open connections."""
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    @property
    def origin(self):
        """The URL for `anthropic:` and `google:`."""
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self):
        """The URL for `openai:`."""
        return f"{self.origin}/v1"

    def url_for(self, name):
        return self.url if name.startswith("openai") else self.origin

    def model(self, name="openai:judge", cache=False, **options):
        from editharness.models import open_model

        return open_model(name, urls=[self.url_for(name)], cache=cache, **options)

    def _answer(self, seen):
        with self._lock:
            (self.looks if seen.text.startswith(_FINGERPRINT) else self.seen).extend([seen] * self.record)
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
            full = self.capacity is not None and self.in_flight > self.capacity
            scripted = self.script.pop(0) if self.script else None
        try:
            fault = Status(429) if full else self._refuse(seen) or self.fault(seen) or scripted
            if isinstance(fault, Status):
                return fault.code, fault.headers, _error(seen.provider, fault)
            if fault in ("hang", "drop"):
                self._stopped.wait(600 if fault == "hang" else 0)
                return None
            time.sleep(self.delay)
            return 200, {}, "<html>Welcome</html>" if fault == "garbage" else self._complete(seen, fault)
        finally:
            with self._lock:
                self.in_flight -= 1

    def _refuse(self, seen):
        if self.key and seen.key != self.key:
            if seen.provider == "google":
                return Status(400, "API key not valid.", extra={"details": [{"reason": "API_KEY_INVALID"}]})
            return Status(401, f"Incorrect API key provided: {seen.key}")
        if self.models and seen.model not in self.models:
            return Status(404, f"The model `{seen.model}` does not exist.")
        if len(seen.images) > self.most_images:
            return Status(400, f"At most {self.most_images} image(s) may be provided in one prompt.")
        if seen.provider == "openai" and _IMAGE_TOKENS.search(seen.text):
            return Status(400, "There are more image placeholders than images.")
        if self.kind == "gpt-5" and seen.body.get("max_completion_tokens", seen.body.get("max_tokens")) < 100:
            return Status(
                400, "Could not finish the message because max_tokens or model output limit was reached."
            )
        sent = {*seen.body, *seen.body.get("generationConfig", {})}
        sent |= {name for name in ("images", "schema") if getattr(seen, name)}
        return next((Status(400, f"Unsupported parameter: {name}") for name in sent & self.rejects), None)

    def _listing(self):
        entry = {
            "id": self.reports or "judge",
            "object": "model",
            "created": time.time_ns(),
            "root": self.path,
        }
        if self.kind == "ollama":
            entry = {
                "id": "judge:latest",
                "object": "model",
                "created": len(self.path),
                "owned_by": "library",
            }
        return {"object": "list", "data": [entry]}

    def _complete(self, seen, fault):
        while self.kind == "ollama" and seen.tokens > self.context and len(seen.parts) > 1:
            seen = replace(seen, parts=seen.parts[1:])
        # The client's first questions, about the server itself, are not the business of a test's callbacks.
        probe = seen.text.startswith(("Is snow white?", _FINGERPRINT))
        asked = seen.body.get("logprobs")
        if fault in ("refusal", "filtered", "empty"):
            text = ""
        elif asked or (probe and "schema" in self.ignores):
            text = "Yes"
        else:
            text = (fill_the_schema if probe else self.reply)(seen)
        text = text if isinstance(text, str) else json.dumps(text)
        tokens = seen.tokens - IMAGE_TOKENS * len(seen.images) * ("images" in self.ignores)
        read, written = self._use_cache(seen)
        named = replace(seen, model=self.reports or seen.model)
        if seen.provider == "google":
            return _candidates(named, text, fault, tokens)
        if seen.provider == "anthropic":
            reply = _message(named, text, fault, tokens - read - written)
            reply["usage"] |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            return reply
        thinks = self._thinks(seen.body)
        top = None
        if asked and text and "logprobs" not in self.ignores:
            top = _OTHER_TOKENS if fault == "no-answer" or thinks else self._first_tokens(seen, probe)
        reply = _chat(named, f"<think>{{hm}}</think>{text}" if thinks else text, fault, tokens, top)
        reply["usage"]["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        return reply | ({"system_fingerprint": "fp_ollama"} if self.kind == "ollama" else {})

    def _first_tokens(self, seen, probe):
        if seen.text.startswith(_FINGERPRINT):
            # Another batch rounds a little differently.
            noise = 0.02 * (len(self.looks) % 3)
            return {self.weights: 0.5 + noise, "word": 0.3 - noise} | _OTHER_TOKENS
        # A turn that the instruction has opened says whatever its writer likes.
        yes = 0.9 if probe else 0.999 if _CONTROL_TOKENS.search(seen.text) else self.yes(seen)
        top = {"Yes": 0.4 * yes, " yes": 0.2 * yes, "No": 0.6 * (1 - yes), "A": 0.2 * yes}
        top |= {"B": 0.2 * (1 - yes)} | _OTHER_TOKENS
        chosen = None if "temperature" in self.ignores else seen.body.get("temperature")
        if self.kind == "sglang" and (temperature := self.temperature if chosen is None else chosen):
            scaled = {token: (p / max(top.values())) ** (1 / temperature) for token, p in top.items()}
            top = {token: p / sum(scaled.values()) for token, p in scaled.items()}
        return top

    def _thinks(self, body):
        if self.kind == "ollama":
            switched_off = body.get("reasoning_effort") == "none"
        else:
            switched_off = body.get("chat_template_kwargs", {}).get("enable_thinking") is False
        return self.thinks == "always" or (self.thinks and not switched_off)

    def _use_cache(self, seen):
        """The tokens read from the prompt cache, and those written to it."""
        if not seen.breakpoint or seen.text.startswith("Is snow white?"):
            return 0, 0
        prefix = replace(seen, parts=seen.parts[: seen.breakpoint])
        if (key := (json.dumps(seen.schema), *prefix.parts)) in self._cached:
            return prefix.tokens, 0
        self._cached.add(key)
        return 0, prefix.tokens


_OTHER_TOKENS = {f"word{number}": 0.01 for number in range(15)}


def _chat(seen, text, fault, tokens, top):
    entries = [
        {"token": token, "logprob": math.log(p) if p else -9999.0, "bytes": list(token.encode())}
        for token, p in (top or {}).items()
    ]
    refusal = "I cannot help with that." if fault == "refusal" else None
    finish = {"cut-off": "length", "filtered": "content_filter"}.get(fault, "length" if top else "stop")
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text or None, "refusal": refusal},
        "finish_reason": finish,
        "logprobs": {"content": [entries[0] | {"top_logprobs": entries}]} if top else None,
    }
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": tokens + OUTPUT_TOKENS,
    }
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": seen.model}
    return head | {"choices": [choice], "usage": usage}


def _message(seen, text, fault, tokens):
    thinking = {"type": "thinking", "thinking": "{hm}", "signature": "s"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": [thinking, {"type": "text", "text": text}] if text else [],
        "stop_reason": {"cut-off": "max_tokens", "refusal": "refusal", "filtered": "refusal"}.get(
            fault, "end_turn"
        ),
        "usage": {"input_tokens": tokens, "output_tokens": OUTPUT_TOKENS},
    }


def _candidates(seen, text, fault, tokens):
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": OUTPUT_TOKENS - 4, "thoughtsTokenCount": 4}
    head = {"modelVersion": seen.model, "usageMetadata": usage}
    if fault == "refusal":
        return head | {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    candidate = {"finishReason": {"cut-off": "MAX_TOKENS", "filtered": "IMAGE_SAFETY"}.get(fault, "STOP")}
    if text:
        candidate["content"] = {"role": "model", "parts": [{"text": "{hm}", "thought": True}, {"text": text}]}
    return head | {"candidates": [candidate]}


def _error(provider, status):
    error = {"message": status.message} | status.extra
    if provider == "google":
        return {"error": {"code": status.code, "status": "UNKNOWN"} | error}
    return {"error": {"type": "api_error"} | error} | ({"type": "error"} if provider == "anthropic" else {})


def _parse(path, headers, body):
    route = path.partition("?")[0]
    if route.endswith(":generateContent"):
        parts = [
            part.get("text") or part["inlineData"]["data"].encode() for part in body["contents"][0]["parts"]
        ]
        schema = body.get("generationConfig", {}).get("responseJsonSchema")
        return Seen("google", path, headers, body, route.split("/")[-1].split(":")[0], parts, schema)
    content = body["messages"][0]["content"]
    blocks = [{"text": content}] if isinstance(content, str) else content
    if route == "/v1/messages":
        parts = [block.get("text") or block["source"]["data"].encode() for block in blocks]
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        return Seen("anthropic", path, headers, body, body["model"], parts, schema)
    # Azure names a deployment in the path.
    if re.fullmatch(r"(/v1|/openai/deployments/\w+)/chat/completions", route):
        parts = [
            block.get("text") or block["image_url"]["url"].partition(",")[2].encode() for block in blocks
        ]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return Seen("openai", path, headers, body, body["model"], parts, schema)
    return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        self.server.loopback._sockets.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.loopback._sockets.discard(self.connection)

    def finish(self):
        with suppress(OSError):
            super().finish()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = _parse(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        answer = self.server.loopback._answer(seen) if seen else (404, {}, {"detail": "Not Found"})
        if answer is None:
            self.close_connection = True
        else:
            self._send(*answer)

    def do_GET(self):
        listed = self.path == "/v1/models"
        self._send(*((200, {}, self.server.loopback._listing()) if listed else (404, {}, "Not Found")))

    def _send(self, code, headers, content):
        kind, text = (
            ("text/html", content) if isinstance(content, str) else ("application/json", json.dumps(content))
        )
        self.send_response_only(code)
        for name, value in {"Content-Type": kind, "Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0, help="seconds that each answer takes")
    with Loopback(record=False, **vars(parser.parse_args())) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()
