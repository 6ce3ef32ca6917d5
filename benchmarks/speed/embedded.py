"""The embedded judge against plain transformers, and against the least that its answers could cost."""

from benchmarks.speed.material import THREE_CRITERIA, new_tasks
from benchmarks.timing import seconds, seconds_to_score
from editharness import Harness, Library
from editharness.judging.base import DONE, QUESTIONS
from editharness.judging.showing import name_images, show
from editharness.models import EMBEDDED_JUDGE, Question

MODEL = EMBEDDED_JUDGE.removeprefix("local:")
CANDIDATES = 16


def plain(task):
    """One question a candidate, in whichever stock number type answers a first one sooner."""
    import torch
    import transformers

    from editharness.models.local.chat import Chat
    from editharness.models.local.hardware import pick_device
    from tests.models.local.builds import plain_yes

    transformers.logging.disable_progress_bar()
    processor = Chat.load(MODEL, 512).processor
    text = f'\nThe instruction was: "{task.instruction}". {QUESTIONS[DONE]} Answer yes or no.'
    questions = [Question(show(name_images(task.sources, [each])), text) for each in task.candidates]

    @torch.inference_mode()
    def ask(model, some):
        return seconds(lambda: [plain_yes(model, processor, question) for question in some])

    load = transformers.AutoModelForImageTextToText.from_pretrained
    models = [load(MODEL, dtype=kind).to(pick_device()) for kind in ("bfloat16", "float32")]
    fastest = min(models, key=lambda model: min(ask(model, questions[:1]) for _ in range(2)))
    return ask(fastest, questions), str(fastest.dtype).removeprefix("torch.")


def floor(engine, task, tokens):
    """With our kernels: the tower on each prepared image, and as many tokens as we ran, a candidate a row."""
    import torch

    model, pictures = engine.model.model, task.sources + task.candidates
    pixels = [engine.chat.inputs(engine.chat.processor.image_token, [p])["pixel_values"] for p in pictures]
    text = torch.randint(1000, (CANDIDATES, tokens // CANDIDATES), device=model.device)

    @torch.inference_mode()
    def run():
        for image in pixels:
            model.get_image_features(image.to(model.device, model.dtype))
        for rows in text.split(CANDIDATES // 4):
            model.text_model(input_ids=rows, use_cache=False).last_hidden_state.cpu()

    return seconds(run)


def seven_criteria(seed):
    [first], [task] = new_tasks(seed + 1, 1, 4), new_tasks(seed, 1, CANDIDATES)
    # First, since loading our model changes how this process allocates memory.
    one_question, number_type = plain(task)
    harness = Harness(Library(entries=[THREE_CRITERIA]), cache=False)
    harness.score_batch([first])
    before = harness.judge.usage.input_tokens
    ours = seconds_to_score(harness, [first, task])
    least = floor(harness.judge.engine, task, harness.judge.usage.input_tokens - before)
    return (
        f"seven criteria on {CANDIDATES} candidates in {ours:.1f} s ({harness.judge.profile.number_type}). "
        f"Plain transformers asks one in {one_question:.1f} s ({number_type}): {one_question / ours:.2f} "
        f"times as fast. The floor is {least:.1f} s: {ours / least:.2f} times its time"
    )
