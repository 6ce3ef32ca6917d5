"""A request as a Markdown page."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pydantic import ConfigDict
from pydantic.json_schema import GenerateJsonSchema

from editharness.data import Picture
from editharness.models.protocol import Reply, Request
from editharness.models.remote.prompts import blocks
from editharness.support.templates import render


class TextReply(Reply):
    # The title is part of the name of a request, by which its stored answer is found.
    model_config = ConfigDict(title="Text")

    text: str


@dataclass(frozen=True)
class Page:
    """`resolution` is the longest side of the images that it shows."""

    request: Request[Reply]
    resolution: int

    @property
    def schema(self) -> type[Reply]:
        return self.request.schema or TextReply

    @property
    def images(self) -> dict[str, Picture]:
        """By their paths in the folder."""
        return {self._path(part): part for part in self.request.parts if isinstance(part, Picture)}

    @cached_property
    def name(self) -> str:
        """From the content alone. Requests of one kind about one source sort together."""
        content = json.dumps([self._blocks(), _schema_block(self.schema), self.request.seed])
        title = self.schema.model_config.get("title") or self.schema.__name__
        kind = re.sub(r"[^a-z0-9]", "", title.lower())[:24]
        source = next((picture.digest[:4] for picture in self.images.values()), "text")
        return f"{kind}-{source}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"

    def markdown(self) -> str:
        text = render(
            __package__,
            "request",
            name=self.name,
            seed=self.request.seed,
            blocks=self._blocks(),
            free_text=self.request.schema is None,
            schema=_schema_block(self.schema),
        )
        return text + "\n"

    def _blocks(self) -> list[str]:
        return [
            _fenced(part.strip(), "text") if isinstance(part, str) else f"![image](../{self._path(part)})"
            for part in blocks(self.request.parts)
        ]

    def _path(self, picture: Picture) -> str:
        return f"images/{picture.digest[:16]}-{self.resolution}.jpg"


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@lru_cache(256)
def _schema_block(schema: type[Reply]) -> str:
    described = schema.model_json_schema(schema_generator=_WithoutTitles)
    indented = json.dumps(described, indent=2, ensure_ascii=False)
    # An innermost object or list fits on one line.
    compact = re.sub(r"[{\[][^{}\[\]]*[}\]]", lambda inner: re.sub(r"\n *", " ", inner[0]), indented)
    return _fenced(compact, "json")


def _fenced(text: str, language: str) -> str:
    """In a fence that the text cannot close, so that it never passes for a part of the page."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
