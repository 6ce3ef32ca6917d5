"""A loaded transformers model that answers questions and writes replies."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import Any, TypeVar

import llguidance.hf
import torch
import transformers
from cachetools import LRUCache

from editharness.errors import EditHarnessError, Failure, Outage
from editharness.models.local.chat import Chat, pictures_in
from editharness.models.local.decoding import Steering
from editharness.models.local.hardware import is_out_of_memory
from editharness.models.local.prefixes import FAMILIES, SharedPrefixes
from editharness.models.local.vision import Encoded, Vision, encoder_outputs
from editharness.models.probes import QUESTION
from editharness.models.protocol import YES_NO, Outcome, Question, Reply, Request
from editharness.models.usage import Usage

T = TypeVar("T")
U = TypeVar("U")
_SAMPLES_AT_ONCE = 8
_QUESTIONS_AT_ONCE = 256


class Engine:
    def __init__(
        self, model: Any, chat: Chat, usage: Usage, images: LRUCache[str, Encoded] | None = None
    ) -> None:
        self.model = model
        self.chat = chat
        self._usage = usage
        self._rows = cache(self._head_rows)
        self._text = model.config.get_text_config()
        self._context: int = getattr(self._text, "max_position_embeddings", 2**17)
        fast = model.config.model_type in FAMILIES and not getattr(self._text, "use_sliding_window", False)
        self._vision = Vision(model, chat, images) if fast else None
        self._prefixes = self._vision and SharedPrefixes(model, chat, self._vision)

    @cached_property
    def answer_mass(self) -> float:
        """How much of the first token's probability goes to Yes and No, when they are asked for."""
        [mass] = self._within_memory(lambda texts: [self._answer_mass(texts[0])], [QUESTION])
        if isinstance(mass, EditHarnessError):
            raise mass
        return mass

    def prepared(self, questions: Sequence[Question]) -> AbstractContextManager[None]:
        """The one call that is safe while another thread has the model."""
        pictures = [picture for question in questions for picture in pictures_in(question.context)]
        return self._vision.prepared(pictures) if self._vision else nullcontext()

    @torch.inference_mode()
    def ask(self, questions: Sequence[Question]) -> list[Outcome[list[float]]]:
        outcomes: list[Outcome[list[float]]] = []
        for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
            outcomes += self._within_memory(self._ask, questions[start : start + _QUESTIONS_AT_ONCE])
        return outcomes

    @torch.inference_mode()
    def generate(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        # Padding changes the rounding, and so sometimes the words. Only samples may vary with their batch.
        samples = all(request.seed is not None and not pictures_in(request.parts) for request in requests)
        size = _SAMPLES_AT_ONCE if samples else 1
        batches = (requests[start : start + size] for start in range(0, len(requests), size))
        return [text for batch in batches for text in self._within_memory(self._generate, batch)]

    def _within_memory(
        self, work: Callable[[Sequence[T]], list[Outcome[U]]], items: Sequence[T]
    ) -> list[Outcome[U]]:
        """When memory runs out, keep less, and go on in smaller passes."""
        try:
            return work(items)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Out here the error is gone, and with it the tensors that its frames held.
        freed = [part.shrink() for part in (self._vision, self._prefixes) if part]
        if half := len(items) // 2:
            return self._within_memory(work, items[:half]) + self._within_memory(work, items[half:])
        if any(freed):
            return self._within_memory(work, items)
        advice = "free some, or choose a lower resolution, a smaller model or another --device"
        return [Outage(f"{self.model.device} has too little memory for one prompt: {advice}")]

    @torch.inference_mode()
    def _answer_mass(self, text: str) -> float:
        inputs = self._placed(self.chat.inputs(self.chat.render([text])))
        chances = self.model(**inputs, use_cache=False).logits[0, -1].float().softmax(dim=0)
        return float(sum(chances[self.chat.answer_tokens(answer)].sum() for answer in YES_NO))

    def _ask(self, questions: Sequence[Question]) -> list[Outcome[list[float]]]:
        if self._prefixes:
            return self._ask_shared(questions, self._prefixes)
        return [self._ask_plain(question) for question in questions]

    def _ask_shared(
        self, questions: Sequence[Question], prefixes: SharedPrefixes
    ) -> list[Outcome[list[float]]]:
        before = prefixes.tokens_run
        states = prefixes.last_states(questions)
        self._usage.add(Usage(input_tokens=prefixes.tokens_run - before))
        return [
            state
            if isinstance(state, Failure)
            else _probabilities([self._rows(a) @ state for a in question.answers])
            for question, state in zip(questions, states, strict=True)
        ]

    def _head_rows(self, answer: str) -> torch.Tensor:
        """Only the answers' logits are computed, and in full: bfloat16 would round them to steps of 0.125."""
        rows: torch.Tensor = self.model.lm_head.weight[self.chat.answer_tokens(answer)]
        return rows.cpu().double()

    def _ask_plain(self, question: Question) -> Outcome[list[float]]:
        parts = (*question.context, question.text)
        inputs = self.chat.inputs(self.chat.render(parts), pictures_in(parts))
        if inputs["input_ids"].shape[1] > self._context:
            return self._too_long()
        logits = self.model(**self._placed(inputs), use_cache=False).logits[0, -1].float()
        self._usage.add(Usage(input_tokens=inputs["input_ids"].shape[1]))
        return _probabilities([logits[self.chat.answer_tokens(answer)] for answer in question.answers])

    def _generate(self, requests: Sequence[Request[Reply]]) -> list[Outcome[str]]:
        inputs = self._generation_inputs(requests)
        length = inputs["input_ids"].shape[1]
        if length >= self._context:
            return [self._too_long()] * len(requests)
        most = min(max(request.max_tokens for request in requests), self._context - length)
        settings = transformers.GenerationConfig(
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=most,
            eos_token_id=self._ends,
            pad_token_id=self._ends[0],
        )
        steering = transformers.LogitsProcessorList([Steering(requests, self._vocabulary, self._ends)])
        rows = self.model.generate(
            **self._placed(inputs), generation_config=settings, logits_processor=steering
        )
        self._usage.add(Usage(input_tokens=int(inputs["attention_mask"].sum())))
        return [
            self._text_of(row[length:].tolist(), min(r.max_tokens, most))
            for row, r in zip(rows, requests, strict=True)
        ]

    def _generation_inputs(self, requests: Sequence[Request[Reply]]) -> dict[str, Any]:
        prompts = [self.chat.inputs(self.chat.render(r.parts), pictures_in(r.parts)) for r in requests]
        if len(prompts) > 1:
            return {
                name: torch.nn.utils.rnn.pad_sequence(
                    [p[name][0] for p in prompts], True, padding_side="left"
                )
                for name in ("input_ids", "attention_mask")
            }
        if not (self._vision and (pictures := pictures_in(requests[0].parts))):
            return prompts[0]
        images = self._vision.encode(pictures)
        inputs = {name: value for name, value in prompts[0].items() if not name.startswith("pixel")}
        return inputs | {"mm_encoder_outputs": encoder_outputs([images[p.digest] for p in pictures])}

    def _text_of(self, tokens: list[int], most: int) -> Outcome[str]:
        end = next((index for index, token in enumerate(tokens[:most]) if token in self._ends), None)
        self._usage.add(Usage(output_tokens=most if end is None else end))
        if end is None:
            return Failure(f"the reply was cut off at {most} tokens")
        text: str = self.chat.tokenizer.decode(tokens[:end], skip_special_tokens=True).strip()
        return text or Failure("the reply was empty")

    def _too_long(self) -> Failure:
        return Failure(f"the prompt is longer than {self._context} tokens")

    def _placed(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return dict(transformers.BatchFeature(inputs).to(self.model.device, dtype=self.model.dtype))

    @cached_property
    def _ends(self) -> list[int]:
        ends = self.model.generation_config.eos_token_id or []
        return list(
            dict.fromkeys([self.chat.tokenizer.eos_token_id, *([ends] if isinstance(ends, int) else ends)])
        )

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        size = max(self._text.vocab_size, len(self.chat.tokenizer))
        return llguidance.hf.from_tokenizer(self.chat.tokenizer, n_vocab=size, eos_token=self._ends[0])


def _probabilities(logits: list[torch.Tensor]) -> Outcome[list[float]]:
    """From the logits of each answer's spellings."""
    totals = torch.stack([spelled.logsumexp(dim=0) for spelled in logits]).cpu().double()
    if not totals.isfinite().all():
        return Failure("the model gave no finite probability for an answer; float16 can overflow")
    return totals.softmax(dim=0).tolist()
