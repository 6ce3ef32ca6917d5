"""Real architectures with random weights, saved as model folders."""

import tokenizers
import torch
import transformers

from editharness.models.local.chat import without_video
from editharness.models.probes import QUESTION

_MARKERS = [
    "<|im_end|>",
    "<|im_start|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
]
_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{% for part in turn.content %}"
    "{{ part.text if part.type == 'text' else 'IMAGE' }}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_TEXT = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 4}
_TEXT |= {"num_key_value_heads": 2, "initializer_range": 0.15, "max_position_embeddings": 4096}
_VISION = {"depth": 2, "hidden_size": 32, "intermediate_size": 48, "num_heads": 2, "out_hidden_size": 64}
_VISION |= {"initializer_range": 0.15}


def tokenizer(corpus="Yes No yes no Is the edited image original instruction Answer"):
    core = tokenizers.ByteLevelBPETokenizer()
    words = corpus.split()
    core.train_from_iterator([corpus, *words], 4000, 1, show_progress=False, special_tokens=_MARKERS)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core._tokenizer, eos_token=_MARKERS[0])


def qwen_processor(family, words):
    kind = {"qwen2_5_vl": transformers.Qwen2_5_VLProcessor, "qwen3_vl": transformers.Qwen3VLProcessor}[family]
    images = transformers.Qwen2VLImageProcessorPil(patch_size=14 if family == "qwen2_5_vl" else 16)
    template = _TEMPLATE.replace("IMAGE", "".join(_MARKERS[i] for i in (2, 4, 3)))
    return without_video(kind)(images, words, chat_template=template)


def qwen_config(family, text, vision):
    marks = {"vision_start_token_id": 2, "vision_end_token_id": 3, "image_token_id": 4, "video_token_id": 5}
    text = text | {"bos_token_id": None, "eos_token_id": 0}
    return transformers.AutoConfig.for_model(family, text_config=text, vision_config=vision, **marks)


def build(family, folder, answers=True):
    torch.manual_seed(0)
    words = tokenizer()
    text = _TEXT | {"vocab_size": len(words)}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    if family == "qwen2_5_vl":
        vision = _VISION | {"fullatt_block_indexes": [1], "window_size": 56}
        config, processor = (
            qwen_config(family, text | {"rope_parameters": rope}, vision),
            qwen_processor(family, words),
        )
    elif family == "qwen3_vl":
        vision = _VISION | {"deepstack_visual_indexes": [0, 1], "num_position_embeddings": 64}
        text |= {"head_dim": 16, "rope_parameters": rope | {"mrope_interleaved": True}}
        config, processor = qwen_config(family, text, vision), qwen_processor(family, words)
    else:
        tower = {
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "image_size": 32,
            "patch_size": 8,
        }
        config = transformers.LlavaConfig(
            vision_config=transformers.CLIPVisionConfig(**tower, intermediate_size=48),
            text_config=transformers.LlamaConfig(**text, eos_token_id=0),
            image_token_index=4,
        )
        processor = transformers.LlavaProcessor(
            transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32),
            words,
            patch_size=8,
            vision_feature_select_strategy="default",
            num_additional_image_tokens=1,
            image_token=_MARKERS[4],
            chat_template=_TEMPLATE.replace("IMAGE", _MARKERS[4]),
        )
    model = transformers.AutoModelForImageTextToText.from_config(config)
    if answers:
        _teach_to_answer(model, processor)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    # Loaded again, since transformers resizes with torchvision where that is installed.
    return type(processor).from_pretrained(folder)


@torch.no_grad()
def _teach_to_answer(model, processor):
    """Raise Yes and No alike after the probe, as an Instruct model has them. Their ratio stays random."""
    state = model.model(**plain_inputs(processor, [QUESTION])).last_hidden_state[0, -1]
    for word in ("Yes", "No"):
        [token] = processor.tokenizer.encode(word)
        model.lm_head.weight[token] += 6 * state / state.square().sum()


def plain_inputs(processor, parts):
    content = [{"type": "text", "text": p} if isinstance(p, str) else {"type": "image"} for p in parts]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = [part.pixels() for part in parts if not isinstance(part, str)]
    return processor(text=[text], images=[images] if images else None, return_tensors="pt")


@torch.inference_mode()
def plain_yes(model, processor, question):
    """The reference: stock transformers, one whole prompt at a time."""
    inputs = plain_inputs(processor, [*question.context, question.text]).to(model.device, dtype=model.dtype)
    chances = model(**inputs, logits_to_keep=1).logits[0, -1].double().softmax(0)

    def total(word):
        spelled = [s + w for w in (word, word.lower(), word.upper()) for s in ("", " ")]
        tokens = [processor.tokenizer.encode(text, add_special_tokens=False) for text in spelled]
        return chances[[each[0] for each in tokens if len(each) == 1]].sum()

    return float(total("Yes") / (total("Yes") + total("No")))
