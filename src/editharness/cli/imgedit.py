"""`editharness imgedit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from editharness.cli.console import fail, out, plain, progress, say, table
from editharness.cli.estimate import announce_rating
from editharness.cli.options import JsonOption, ModelOptions, with_models
from editharness.errors import BadInput

if TYPE_CHECKING:
    from editharness.training.imgedit import BenchmarkResult


def _editing(help: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Making the edits", **settings)


@with_models
def command(
    items: Annotated[Path, typer.Argument(help="The benchmark's basic_edit.json.")],
    images: Annotated[Path, typer.Option(help="The benchmark's source images.", metavar="DIR")],
    prompts: Annotated[Path, typer.Option(help="The benchmark's prompts for the judge.", metavar="FILE")],
    edits: Annotated[Path, typer.Option(help="Where KEY.png is, or is to be written.", metavar="DIR")],
    models: ModelOptions,
    editor: Annotated[
        str | None, _editing("A FLUX.2-klein hub id or folder. Without it, only rate.", metavar="MODEL")
    ] = None,
    adapter: Annotated[Path | None, _editing("An adapter, such as RUN/adapter.", metavar="DIR")] = None,
    resolution: Annotated[int, _editing("Edits have this side's square as area.", min=64, max=1024)] = 1024,
    steps: Annotated[int, _editing("Denoising steps.", min=2, max=1000)] = 28,
    guidance: Annotated[float, _editing("Classifier-free guidance.", min=1, max=100)] = 4.0,
    instruction_tokens: Annotated[int, _editing("The length that instructions are padded to.", min=1)] = 512,
    seed: Annotated[int, _editing("Seeds the noise.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Rate an editor on ImgEdit-Bench, with or without an adapter."""
    from editharness.models import Client
    from editharness.training import imgedit
    from editharness.training.config import EditorSettings, Sampling

    if adapter and not editor:
        raise BadInput("--adapter needs --editor, the model that it was trained on")
    benchmark = imgedit.read_items(items, images, prompts)
    judge = Client(models.judge_model, models.store)
    if not judge.model.profile.sees:
        raise BadInput(f"{judge.model.profile.name} cannot see images, so it cannot be the judge")
    announce_rating(models, benchmark)
    with progress() as listener:
        if editor:
            settings = EditorSettings(model=editor, instruction_tokens=instruction_tokens)
            sampling = Sampling(resolution=resolution, steps=steps, guidance=guidance)
            imgedit.generate(
                benchmark, edits, settings, sampling, adapter=adapter, seed=seed, listener=listener
            )
        result = imgedit.rate(benchmark, edits, judge, listener)

    if as_json:
        print(result.model_dump_json(exclude={"ratings"}))
    else:
        _print(result)
    if causes := [f"item {rating.key}: {rating.error}" for rating in result.ratings if rating.error]:
        fail(f"unrated, and left out of the means:\n{BadInput.listing(causes)}")


def _print(result: "BenchmarkResult") -> None:
    def shown(score: float | None) -> str:
        return "none" if score is None else f"{score:.2f}"

    rows = table("type", "score", "rated")
    for name, kind in [*result.types.items(), ("mean of items", result.over_items)]:
        rows.add_row(plain(name), shown(kind.score), f"{kind.rated} of {kind.items}")
    out.print(rows)
    say(f"Overall {shown(result.overall)}: the plain mean of the types, rated by {result.judge}.", "bold")
