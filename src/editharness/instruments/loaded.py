"""The instruments' models, each loaded once and kept until the memory is wanted for something else."""

from collections.abc import Callable
from functools import cache
from typing import Any

_forgetters: list[Callable[[], None]] = []


def kept_loaded(load: Callable[..., Any]) -> Callable[..., Any]:
    kept = cache(load)
    _forgetters.append(kept.cache_clear)
    return kept


def unload_instruments() -> None:
    """Each model is loaded again when it is next needed."""
    for forget in _forgetters:
        forget()
