"""Models that run in this process, on transformers."""

from editharness.models.local.model import LocalModel

__all__ = ["LocalModel"]
