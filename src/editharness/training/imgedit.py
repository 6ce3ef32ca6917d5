"""ImgEdit-Bench: make an editor's edits, then have a judge rate them."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, computed_field

from editharness.data import Picture
from editharness.data.encoding import encode
from editharness.errors import BadInput, Failure
from editharness.events import Listener, ignore, track
from editharness.models import Client, Request
from editharness.support.files import reading, write_file
from editharness.support.threads import in_order
from editharness.training.config import EditorSettings, Sampling
from editharness.training.prompts import Instruction, Prompt, checked

SLOT = "<edit_prompt>"
_RATING = re.compile(r"[^:]+: ?(\d+(?:\.\d+)?)(?: ?/ ?5)?\.?")
# A key names a file, so it may hold nothing that leads out of a folder.
_Key = Annotated[str, Field(pattern=r"^\w[\w.-]{0,99}$")]


class _Row(BaseModel):
    id: str
    prompt: Instruction
    edit_type: str


@dataclass(frozen=True)
class BenchmarkItem:
    key: str
    type: str
    prompt: Prompt
    question: str
    """The benchmark's text for the judge, with the instruction in its slot."""

    def edit_in(self, folder: Path) -> Path:
        return folder / f"{self.key}.png"


class Rating(BaseModel):
    """An item's score, or why it has none."""

    key: str
    type: str
    score: float | None = None
    reply: str = ""
    error: str | None = None


class TypeScore(BaseModel):
    score: float | None
    rated: int
    items: int


class BenchmarkResult(BaseModel):
    version: int = 1
    judge: str
    ratings: list[Rating]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def types(self) -> dict[str, TypeScore]:
        by_type = defaultdict(list)
        for rating in self.ratings:
            by_type[rating.type].append(rating)
        return {name: _mean(by_type[name]) for name in sorted(by_type)}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def overall(self) -> float | None:
        """The plain mean of the types, when every type has a score."""
        scores = [kind.score for kind in self.types.values() if kind.score is not None]
        return fmean(scores) if len(scores) == len(self.types) else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def over_items(self) -> TypeScore:
        return _mean(self.ratings)


def _mean(ratings: Sequence[Rating]) -> TypeScore:
    scores = [rating.score for rating in ratings if rating.score is not None]
    return TypeScore(score=fmean(scores) if scores else None, rated=len(scores), items=len(ratings))


def read_items(items: Path, images: Path, prompts: Path) -> list[BenchmarkItem]:
    """From the benchmark's `basic_edit.json`, its folder of sources, and its judge's prompts by type."""
    with reading(items):
        rows = TypeAdapter(dict[_Key, _Row]).validate_json(items.read_text("utf-8-sig"))
    with reading(prompts):
        questions = TypeAdapter(dict[str, str]).validate_json(prompts.read_text("utf-8-sig"))
    types = sorted({row.edit_type for row in rows.values()})
    causes = [
        f"{prompts} has no prompt with {SLOT} in it for the type {name!r}"
        for name in types
        if SLOT not in questions.get(name, "")
    ]
    found = []
    for key, row in rows.items():
        question = questions.get(row.edit_type, "").replace(SLOT, row.prompt)
        try:
            prompt = Prompt(row.prompt, (checked(Picture(images / row.id)),))
            found.append(BenchmarkItem(key, row.edit_type, prompt, question))
        except BadInput as error:
            causes.append(f"{items}, item {key}: {error}")
    if causes or not found:
        raise BadInput.listing(causes or [f"{items} holds no items"])
    return found


class Recipe(BaseModel):
    """How a folder's edits were made. It is kept beside them, so that two editors' edits never mix."""

    version: int = 1
    editor: EditorSettings
    sampling: Sampling
    seed: int = 0
    adapter: str | None = None
    """A hash of its files."""


def generate(
    items: Sequence[BenchmarkItem],
    folder: Path,
    editor: EditorSettings,
    sampling: Sampling,
    *,
    adapter: Path | None = None,
    seed: int = 0,
    listener: Listener = ignore,
) -> None:
    """Write `KEY.png` for each item that has none yet."""
    recipe = Recipe(editor=editor, sampling=sampling, seed=seed, adapter=adapter and _digest(adapter))
    record, written = folder / "editor.json", recipe.model_dump_json(indent=2).encode()
    missing = [item for item in items if not item.edit_in(folder).exists()]
    is_same_recipe = record.exists() and record.read_bytes() == written
    if any(folder.glob("*.png")) and not is_same_recipe:
        raise BadInput(f"{folder} holds edits that another editor, adapter or setting made; choose another")
    if not missing:
        return

    import torch

    from editharness.training import grpo
    from editharness.training.klein import Klein

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    klein = Klein.load(editor, device)
    if adapter:
        klein.load_adapter(adapter)
    write_file(record, written)
    for item in track(missing, "Editing", len(missing), listener):
        # Seeded by key, so that an item has the same noise with an adapter as without.
        noise = zlib.crc32(f"{seed} {item.key}".encode())
        write_file(item.edit_in(folder), encode(grpo.edit(klein.flow(item.prompt, sampling), noise), "PNG"))


def _digest(adapter: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(adapter.glob("*.safetensors")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def rate(
    items: Sequence[BenchmarkItem], folder: Path, judge: Client, listener: Listener = ignore
) -> BenchmarkResult:
    """Rate the edits in `folder`, and write the ratings beside them."""
    if not any(item.edit_in(folder).exists() for item in items):
        raise BadInput(f"{folder} holds no edits named KEY.png; to make them, name an editor with --editor")
    rated = in_order(lambda item: _rate(item, folder, judge), items, judge.model.concurrency)
    ratings = list(track(rated, "Rating", len(items), listener))
    result = BenchmarkResult(judge=judge.model.profile.name, ratings=ratings)
    write_file(folder / "ratings.json", result.model_dump_json(indent=2))
    return result


def _rate(item: BenchmarkItem, folder: Path, judge: Client) -> Rating:
    rating = Rating(key=item.key, type=item.type)
    try:
        images = (*item.prompt.sources, Picture(item.edit_in(folder)))
        for image in images:
            image.pixels()
        # A reply in the wrong form stays in the cache, so asking again takes another seed.
        for seed in (None, 1, 2):
            (reply,) = judge.write([Request((item.question, *images), seed=seed)])
            if isinstance(reply, Failure):
                raise reply
            rating.reply, rating.score = reply, read_score(reply)
            if rating.score is not None:
                return rating
        rating.error = "the reply does not hold three ratings from 1 to 5"
    except Failure as failure:
        rating.error = str(failure)
    return rating


def read_score(reply: str) -> float | None:
    """The mean of a reply's three `Label: N` lines, or None when it has any other number of them."""
    lines = (" ".join(line.replace("*", "").split()) for line in reply.splitlines())
    ratings = [float(match[1]) for line in lines if (match := _RATING.fullmatch(line))]
    return fmean(ratings) if len(ratings) == 3 and all(1 <= rating <= 5 for rating in ratings) else None
