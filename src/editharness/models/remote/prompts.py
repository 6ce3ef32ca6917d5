"""A prompt as it is sent, and the start that it shares with others."""

import re
from collections.abc import Sequence
from itertools import takewhile

from editharness.data import Picture
from editharness.models.protocol import Part, merged

# The tokenizer is not known, so this goes by shape: <|im_end|>, <image>, </s>, [INST], and Ollama's [img-0].
_CONTROL_TOKEN = re.compile(r"<(?=[^\s<>]{1,80}>)|\[(?=(?:/?[A-Z_]{3,}|[gs]MASK|img(?:-\d+)?)\])")


def blocks(parts: Sequence[Part]) -> list[Part]:
    """Servers put a line break between two texts, and Anthropic rejects a blank one."""
    return [part for part in merged(parts) if not isinstance(part, str) or part.strip()]


def escape(text: str) -> str:
    """Break up what a server would read as a control token, so that users' text stays text."""
    return _CONTROL_TOKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def by_content(parts: Sequence[Part]) -> tuple[str, ...]:
    return tuple(part.identity if isinstance(part, Picture) else part for part in parts)


def through_image(parts: Sequence[Part], place: int) -> tuple[str, ...]:
    """A key for the parts up to the first image (0) or the last (-1), or for all when there is none."""
    ends = [index + 1 for index, part in enumerate(parts) if isinstance(part, Picture)]
    return by_content(parts[: ends[place]] if ends else parts)


def shared_blocks(prompts: Sequence[Sequence[Part]]) -> int:
    """How many blocks all the prompts start with."""
    columns = zip(*(by_content(blocks(parts)) for parts in prompts), strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
