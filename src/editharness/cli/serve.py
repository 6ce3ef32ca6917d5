"""`editharness serve`."""

from typing import Annotated

import typer

from editharness.cli.console import progress
from editharness.cli.options import LibraryOption, ModelOptions, with_models


@with_models
def command(
    models: ModelOptions,
    library: LibraryOption = None,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs a token.", envvar="EDITHARNESS_HOST")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(help="0 picks a free one.", envvar="EDITHARNESS_PORT", min=0, max=65535)
    ] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            help="What clients must send. Prefer the variable: other users can see a command line.",
            envvar="EDITHARNESS_TOKEN",
        ),
    ] = None,
    max_body: Annotated[int, typer.Option(help="The largest request, in MiB.", metavar="MIB", min=1)] = 256,
    max_queue: Annotated[
        int, typer.Option(help="Candidates that may wait before /v1/score answers 503.", metavar="N", min=1)
    ] = 4096,
    max_megapixels: Annotated[
        int, typer.Option(help="The images that are scored at once; the rest wait.", metavar="N", min=1)
    ] = 128,
    patience: Annotated[
        float,
        typer.Option(
            help="How long a trainer waits for a judge that is out of reach.", metavar="SECONDS", min=0
        ),
    ] = 300,
) -> None:
    """Serve a library as a reward over HTTP, to our client, Flow-Factory and UniRL."""
    from editharness.serving.limits import MIB, ServerLimits
    from editharness.serving.server import serve

    limits = ServerLimits(
        body_bytes=max_body * MIB,
        candidates=max_queue,
        pixels=max_megapixels * 10**6,
        outage_seconds=patience,
    )
    with progress() as listener:
        serve(models.harness(library), host, port, token=token, limits=limits, listener=listener)
