"""The options that mean the same in every command."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from editharness.judging import Harness
    from editharness.models import Budget, Cache, Model


def _shared(flag: str, help: str, **settings: Any) -> Any:
    variable = "EDITHARNESS_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, rich_help_panel="Models", **settings)


LibraryOption = Annotated[
    Path | None, _shared("--library", "A library, such as RUN/library. Empty by default.", metavar="DIR")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
_Thinking = Literal["off", "minimal", "low", "medium", "high"] | None


@dataclass(frozen=True)
class ModelOptions:
    """Which models a command uses, and where their answers are kept."""

    judge: Annotated[
        str | None,
        _shared(
            "--judge", "local:, openai:, anthropic:, google: or files:. Embedded by default.", metavar="MODEL"
        ),
    ] = None
    judge_url: Annotated[
        list[str] | None, _shared("--judge-url", "A server of the judge. Repeatable.", metavar="URL")
    ] = None
    orchestrator: Annotated[
        str | None, _shared("--orchestrator", "Named like the judge. Embedded by default.", metavar="MODEL")
    ] = None
    orchestrator_url: Annotated[
        list[str] | None, _shared("--orchestrator-url", "A server of the orchestrator.", metavar="URL")
    ] = None
    judge_thinking: Annotated[
        _Thinking, _shared("--judge-thinking", "Before a written reply. The model's own choice by default.")
    ] = None
    orchestrator_thinking: Annotated[
        _Thinking, _shared("--orchestrator-thinking", "The same for the orchestrator.")
    ] = None
    device: Annotated[
        str | None,
        _shared(
            "--device", "For models in this process: cpu, mps, cuda:1 or cuda:0,cuda:1.", metavar="DEVICE"
        ),
    ] = None
    number_type: Annotated[
        Literal["bfloat16", "float16", "float32"] | None,
        _shared("--number-type", "Of a local judge and orchestrator. The fastest safe one by default."),
    ] = None
    mode: Annotated[
        Literal["direct", "reasoned", "joint", "pairwise"] | None,
        _shared("--mode", "How findings are gathered. By default, as the library says."),
    ] = None
    cache: Annotated[
        Path | None,
        _shared("--cache", "Where answers are kept. Your cache folder by default.", metavar="DIR"),
    ] = None
    no_cache: Annotated[bool, _shared("--no-cache", "Read and write no cache.")] = False
    max_cost: Annotated[
        float | None, _shared("--max-cost", "Stop after spending this much.", metavar="DOLLARS", min=0)
    ] = None
    max_reply_tokens: Annotated[
        int | None, _shared("--max-reply-tokens", "Cap each reply of the judge.", metavar="N", min=64)
    ] = None

    @property
    def reply_tokens(self) -> int:
        from editharness.judging.models import REPLY_TOKENS

        return self.max_reply_tokens or REPLY_TOKENS

    @cached_property
    def store(self) -> "Cache":
        from editharness.models import Cache

        return Cache.of(False if self.no_cache else self.cache or True)

    @cached_property
    def budget(self) -> "Budget | None":
        from editharness.models import Budget

        return None if self.max_cost is None else Budget(self.max_cost)

    @cached_property
    def judge_model(self) -> "Model":
        from editharness.models import EMBEDDED_JUDGE

        return self._open(self.judge or EMBEDDED_JUDGE, self.judge_url, self.judge_thinking)

    @cached_property
    def orchestrator_model(self) -> "Model":
        from editharness.models import EMBEDDED_ORCHESTRATOR

        return self._open(
            self.orchestrator or EMBEDDED_ORCHESTRATOR, self.orchestrator_url, self.orchestrator_thinking
        )

    def harness(self, library: Path | None) -> "Harness":
        from editharness.judging import Harness

        return Harness(
            library,
            judge=self.judge_model,
            orchestrator=self.orchestrator_model,
            mode=self.mode,
            cache=self.store,
            reply_tokens=self.reply_tokens,
        )

    def _open(self, name: str, urls: list[str] | None, thinking: _Thinking) -> "Model":
        from editharness.models import open_model

        return open_model(
            name,
            urls=urls or (),
            cache=self.store,
            budget=self.budget,
            thinking=thinking,
            device=self.device,
            number_type=self.number_type,
        )


def with_models(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `ModelOptions`, which it receives as its parameter `models`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "models"]
    shared = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(ModelOptions).parameters.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        models = ModelOptions(**{option.name: given.pop(option.name) for option in shared})
        if models.device:
            # The instruments' models follow the variable.
            os.environ["EDITHARNESS_DEVICE"] = models.device
        command(models=models, **given)

    run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run
