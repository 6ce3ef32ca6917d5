"""What the protocols share: lists, images in base64, and the body of an error."""

import base64
from collections.abc import Sequence
from typing import Annotated, TypeAlias, TypeVar

from pydantic import BaseModel, Field

from editharness.data import Picture

T = TypeVar("T")
# One wrong item is enough to report; a million would each cost memory.
Items: TypeAlias = Annotated[list[T], Field(fail_fast=True)]
Base64: TypeAlias = Annotated[str, Field(description="The bytes of an image file, in base64.")]


class Error(BaseModel):
    error: str


def picture(text: str, name: str) -> Picture:
    """Always from bytes, so that no text is ever taken for a path. Bad text is a bad image."""
    try:
        return Picture(base64.b64decode(text), name)
    except ValueError:
        return Picture(b"", f"{name}, which is not base64,")


def pictures(texts: Sequence[str], name: str) -> list[Picture]:
    return [picture(text, f"{name} {index}") for index, text in enumerate(texts)]
