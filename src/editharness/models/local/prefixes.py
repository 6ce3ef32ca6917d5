"""The fast path: many questions in few passes, with what they share computed once and kept."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import torch
from cachetools import LRUCache

from editharness.errors import Failure
from editharness.models.local.chat import Chat, pictures_in
from editharness.models.local.tree import ATTENTION, Pass, Segment
from editharness.models.local.vision import Encoded, Vision, encoder_outputs
from editharness.models.protocol import Question

# These attend in full in every layer. Sliding or linear attention cannot share a prefix this way.
FAMILIES = ("idefics3", "smolvlm", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe")
_BYTES_KEPT = 2 * 2**30
_LEAST_BYTES_KEPT = 2**28
_LEAST_TOKENS_A_PASS = 256
_END_OF_CONTEXT = "\N{INVISIBLE SEPARATOR}end of context\N{INVISIBLE SEPARATOR}"

# Text tokens, then the digest of the image that follows them, if one does.
_Piece = tuple[tuple[int, ...], str | None]


def _size_of(segment: Segment) -> int:
    return sum(layer.nbytes for layer in segment.states)


class SharedPrefixes:
    def __init__(self, model: Any, chat: Chat, vision: Vision) -> None:
        self._model = model
        self._chat = chat
        self._vision = vision
        self._text = model.config.get_text_config()
        self._tokens_a_pass = 2048 if model.device.type == "cpu" else 8192
        self._kept: LRUCache[tuple[_Piece, ...], Segment] = LRUCache(_BYTES_KEPT, _size_of)
        self.tokens_run = 0

    def shrink(self) -> bool:
        """Free what is kept, and from now on keep and run half as much. False when it can do neither."""
        gave = bool(self._kept) or self._tokens_a_pass > _LEAST_TOKENS_A_PASS
        self._tokens_a_pass = max(self._tokens_a_pass // 2, _LEAST_TOKENS_A_PASS)
        self._kept = LRUCache(max(self._kept.maxsize // 2, _LEAST_BYTES_KEPT), _size_of)
        return gave

    def last_states(self, questions: Sequence[Question]) -> list[torch.Tensor | Failure]:
        """The hidden state from which the model answers each question."""
        images = self._vision.encode([p for question in questions for p in pictures_in(question.context)])
        tree: dict[tuple[_Piece, ...], Segment] = {}
        leaves = [self._grow(tree, self._pieces(question), images) for question in questions]
        limit = self._text.max_position_embeddings
        fitting = [leaf for leaf in leaves if leaf.end <= limit]
        states: dict[Segment, torch.Tensor] = {}
        for segments in self._passes(list({s: None for leaf in fitting for s in leaf.path if not s.states})):
            states |= self._run(segments)
        # Children first, so that a parent outlives the children that hold on to it.
        for key, segment in reversed(tree.items()):
            if segment.states and _size_of(segment) <= self._kept.maxsize:
                self._kept[key] = segment
        return [states.get(leaf, Failure(f"the prompt is longer than {limit} tokens")) for leaf in leaves]

    def _pieces(self, question: Question) -> list[_Piece]:
        """A prompt cut where others may branch from it: around its last image, and after its context."""
        prompt = self._chat.render([*question.context, _END_OF_CONTEXT + question.text])
        *leads, tail = prompt.split(self._chat.processor.image_token)
        digests = [picture.digest for picture in pictures_in(question.context)]
        pieces: list[_Piece] = [
            (self._chat.tokens(t), digest) for t, digest in zip(leads, digests, strict=True)
        ]
        if pieces:
            pieces[-1:] = [(pieces[-1][0], None), ((), pieces[-1][1])]
        whole = self._chat.tokens(tail.replace(_END_OF_CONTEXT, ""))
        context = self._chat.tokens(tail.partition(_END_OF_CONTEXT)[0])
        common = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(context, whole, strict=False)))
        return [piece for piece in [*pieces, (whole[:common], None), (whole[common:], None)] if any(piece)]

    def _grow(
        self, tree: dict[tuple[_Piece, ...], Segment], pieces: list[_Piece], images: dict[str, Encoded]
    ) -> Segment:
        parent = None
        for depth, (tokens, digest) in enumerate(pieces[:-1], 1):
            key = tuple(pieces[:depth])
            if key not in tree:
                image = images[digest] if digest else None
                tree[key] = self._kept.get(key) or self._segment(parent, tokens, image, shared=True)
            parent = tree[key]
        return self._segment(parent, pieces[-1][0], None, shared=False)

    def _segment(
        self, parent: Segment | None, tokens: tuple[int, ...], image: Encoded | None, *, shared: bool
    ) -> Segment:
        offsets = torch.arange(len(tokens)).expand(self._vision.axes, -1)
        if image:
            offsets = torch.cat([offsets, image.offsets + len(tokens)], dim=1)
            tokens += image.tokens
        start = int(parent.positions.max()) + 1 if parent else 0
        return Segment(parent, tokens, offsets + start, image, shared)

    def _passes(self, segments: list[Segment]) -> Iterator[list[Segment]]:
        batch: list[Segment] = []
        size = 0
        for segment in segments:
            if batch and size + len(segment.tokens) > self._tokens_a_pass:
                yield batch
                batch, size = [], 0
            batch.append(segment)
            size += len(segment.tokens)
        if batch:
            yield batch

    def _run(self, segments: list[Segment]) -> dict[Segment, torch.Tensor]:
        tree = Pass(segments, like=self._model.lm_head.weight)
        tokens = torch.tensor([[token for segment in segments for token in segment.tokens]])
        positions = torch.cat([segment.positions for segment in segments], dim=1)
        usual, self._text._attn_implementation = self._text._attn_implementation, ATTENTION
        try:
            hidden = self._model.model(
                input_ids=tokens.to(self._model.device),
                position_ids=(positions if self._vision.axes == 1 else positions[:, None]).to(
                    self._model.device
                ),
                mm_encoder_outputs=encoder_outputs([segment.image for segment in segments if segment.image]),
                use_cache=False,
                tree=tree,
            ).last_hidden_state[0]
        finally:
            self._text._attn_implementation = usual
        tree.finish()
        self.tokens_run += tokens.shape[1]
        leaves = [segment for segment in segments if not segment.shared]
        return dict(
            zip(leaves, hidden[[int(tree.spans[leaf][-1]) for leaf in leaves]].cpu().double(), strict=True)
        )
