"""From text and pictures to the tokens and pixels that a model's own template and processor give."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import transformers
from PIL import Image

from editharness.data import Picture
from editharness.data.encoding import shrunk
from editharness.errors import BadInput
from editharness.models.local.hub import load_pretrained
from editharness.models.protocol import Part, merged, spellings

_LONGEST_SHAPE = 200


class Chat:
    """One user turn at a time. `resolution` is None for a model that cannot see."""

    def __init__(self, processor: Any, resolution: int | None) -> None:
        self.processor = processor
        self.tokenizer = processor.tokenizer if resolution else processor
        self._resolution = resolution
        markers = [token for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 2]
        self._markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")
        has_switch = "enable_thinking" in str(processor.chat_template)
        self._no_thinking = {"enable_thinking": False} if has_switch else {}
        self.tokens = lru_cache(4096)(self._tokens)
        self.answer_tokens = lru_cache(64)(self._answer_tokens)

    @classmethod
    def load(cls, name: str, resolution: int | None) -> "Chat":
        if not resolution:
            return cls(load_pretrained(transformers.AutoTokenizer, name), None)
        config = load_pretrained(transformers.AutoConfig, name)
        if type(config) not in transformers.PROCESSOR_MAPPING:
            raise BadInput(f"transformers has no processor of images and text for {name}")
        processor = load_pretrained(without_video(transformers.PROCESSOR_MAPPING[type(config)]), name)
        if tile := getattr(processor.image_processor, "max_image_size", None):
            # Left alone, SmolVLM enlarges every image and cuts it into as many as 17 tiles.
            processor.image_processor.size = type(processor.image_processor.size)(longest_edge=resolution)
            processor.image_processor.do_image_splitting = resolution > tile["longest_edge"]
        return cls(processor, resolution)

    def render(self, parts: Sequence[Part]) -> str:
        """The prompt, with one placeholder for each picture."""
        content = [
            {"type": "text", "text": self.escape(part)} if isinstance(part, str) else {"type": "image"}
            for part in merged(parts)
        ]
        turn = {"role": "user", "content": content if self._resolution else content[0]["text"]}
        prompt = str(
            self.processor.apply_chat_template(
                [turn], add_generation_prompt=True, tokenize=False, **self._no_thinking
            )
        )
        # A template without a switch leaves the reasoning open, and the next token would not be the answer.
        return prompt + "\n</think>\n\n" if prompt.rstrip().endswith("<think>") else prompt

    def escape(self, text: str) -> str:
        """Break up anything that spells a control token, so that users' text stays text."""
        return self._markers.sub(lambda marker: f"{marker[0][0]}\N{ZERO WIDTH SPACE}{marker[0][1:]}", text)

    def inputs(self, text: str, pictures: Sequence[Picture] = ()) -> dict[str, Any]:
        """The model's keyword arguments for a rendered prompt."""
        bos = self.tokenizer.bos_token
        options = {"return_tensors": "pt", "add_special_tokens": not (bos and text.startswith(bos))}
        if pictures:
            options["images"] = [[self._sized(picture) for picture in pictures]]
        return dict(self.processor(text=[text], **options))

    def _tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def _answer_tokens(self, answer: str) -> list[int]:
        return sorted({tokens[0] for tokens in map(self.tokens, spellings(answer)) if len(tokens) == 1})

    def _sized(self, picture: Picture) -> Image.Image:
        image = picture.pixels()
        assert self._resolution
        size = image.size if max(image.size) <= self._resolution else shrunk(image.size, self._resolution, 4)
        if hasattr(self.processor.image_processor, "merge_size"):
            # Qwen's processor refuses a thinner strip, though it would widen it to whole patches anyway.
            size = shrunk(size, self._resolution, math.ceil(max(size) / _LONGEST_SHAPE))
        return image if size == image.size else image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def pictures_in(parts: Sequence[Part]) -> list[Picture]:
    return [part for part in parts if isinstance(part, Picture)]


def without_video(processor: Any) -> Any:
    """A processor class that skips its video part, which we never use and which needs torchvision."""
    parts = [part for part in processor.get_attributes() if part != "video_processor"]
    return type(processor.__name__, (processor,), {"get_attributes": staticmethod(lambda: parts)})
