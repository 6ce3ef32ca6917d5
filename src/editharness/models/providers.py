"""From a name such as `local:HuggingFaceTB/SmolVLM-500M-Instruct` to a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

from editharness.errors import BadInput, needs_extra
from editharness.models.cache import Cache, CacheLike
from editharness.models.folder import FolderModel
from editharness.models.protocol import Model, Thinking, split_resolution
from editharness.models.remote.images import DEFAULT_RESOLUTION
from editharness.models.usage import Budget

if TYPE_CHECKING:
    from editharness.models.remote.adapter import Adapter

EMBEDDED_JUDGE = "local:HuggingFaceTB/SmolVLM-500M-Instruct"
EMBEDDED_ORCHESTRATOR = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def open_model(
    name: str,
    *,
    urls: Sequence[str] = (),
    cache: CacheLike = True,
    budget: Budget | None = None,
    thinking: Thinking | None = None,
    device: str | None = None,
    number_type: str | None = None,
) -> Model:
    """Open a model by name. Nothing is loaded and no request is sent until it is used.

    `thinking` is how much a remote model reasons before a written reply. None leaves that to the model.
    `device` and `number_type`, such as `cuda:1` and `bfloat16`, apply to a `local:` model.
    """
    provider, _, model = name.partition(":")
    if thinking not in (None, *get_args(Thinking)):
        raise BadInput(f"thinking must be one of {', '.join(get_args(Thinking))}")
    if provider in ("local", "files") and thinking not in (None, "off"):
        raise BadInput(f"the thinking of {name} cannot be set; that takes a server or a hosted model")
    if provider == "files" and model:
        if urls:
            raise BadInput(f"{name} is a folder and takes no URL")
        return FolderModel(model)
    if provider == "local" and model:
        if urls:
            raise BadInput(f"{name} runs in this process and takes no URL; for a server, use openai:{model}")
        from editharness.models.local import LocalModel

        return LocalModel(model, number_type, device, cache)
    if provider in ("openai", "anthropic", "google") and model:
        with needs_extra(provider):
            adapter = _adapter(provider)
            from editharness.models.remote.model import RemoteModel
            from editharness.models.remote.service import Service

        name, resolution = split_resolution(name, DEFAULT_RESOLUTION)
        return RemoteModel(Service(adapter, name, urls, Cache.of(cache), budget, thinking), resolution)
    raise BadInput(
        f"unknown model {name!r}: write local:HUB_ID_OR_FOLDER, openai:NAME, anthropic:NAME, google:NAME "
        "or files:DIR"
    )


def _adapter(provider: str) -> "type[Adapter]":
    """Imports only the SDK that is needed."""
    if provider == "openai":
        from editharness.models.remote.openai import OpenAI

        return OpenAI
    if provider == "anthropic":
        from editharness.models.remote.anthropic import Anthropic

        return Anthropic
    from editharness.models.remote.google import chosen

    return chosen()
