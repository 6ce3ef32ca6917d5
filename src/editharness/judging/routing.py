"""Which entries apply to a task. Only names and descriptions are read; full text follows for those chosen."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import Field, create_model

from editharness.data import Task
from editharness.errors import Failure
from editharness.judging.asking import Sheet, ask
from editharness.judging.models import Models
from editharness.judging.showing import name_images, show
from editharness.library import Entry, Library, Skill
from editharness.models import Reply, Request
from editharness.support.templates import render

# Leaving out an entry that applies changes the score, and running one that does not only costs time.
# A small judge is seldom sure either way, so an entry is left out only on a sure no.
_SURE_NO = 0.05


def route(models: Models, library: Library, tasks: Sequence[Task]) -> list[list[Entry] | Failure]:
    """The entries for each task. Its candidates play no part, so they all get the same ones."""
    optional = [entry for entry in library.entries if not entry.always]
    router = _by_orchestrator if library.router == "orchestrator" and optional else _by_judge
    routes: list[list[Entry] | Failure] = []
    for applies in router(models, optional, tasks):
        if isinstance(applies, Failure):
            routes.append(type(applies)(f"routing failed: {applies}"))
            continue
        skipped = {entry.name for entry, chosen in zip(optional, applies, strict=True) if not chosen}
        for skill in library.entries:
            if isinstance(skill, Skill) and skill.name not in skipped:
                skipped -= set(skill.requires)
        routes.append([entry for entry in library.entries if entry.name not in skipped])
    return routes


def _by_judge(models: Models, entries: list[Entry], tasks: Sequence[Task]) -> list[list[bool] | Failure]:
    sections = [("", [render(__package__, "route_by_judge", entry=entry) for entry in entries])]
    sheets = [Sheet((f'An image editing request: "{task.instruction}"\n',), sections) for task in tasks]
    return [
        answers if isinstance(answers, Failure) else [chance > _SURE_NO for chance in answers.chances]
        for answers in ask(models, sheets)
    ]


def _by_orchestrator(
    models: Models, entries: list[Entry], tasks: Sequence[Task]
) -> list[list[bool] | Failure]:
    requests = []
    for task in tasks:
        images = show(name_images(task.sources, [])) if models.orchestrator.model.profile.sees else ()
        text = render(__package__, "route_by_orchestrator", instruction=task.instruction, entries=entries)
        schema = _choice_schema(tuple(entry.name for entry in entries))
        requests.append(Request((*images, f"\n{text}"), schema, 2048 + 32 * len(entries)))
    return [
        reply if isinstance(reply, Failure) else [chosen for _, chosen in reply]
        for reply in models.orchestrator.generate(requests)
    ]


@lru_cache(64)
def _choice_schema(names: tuple[str, ...]) -> type[Reply]:
    fields: dict[str, Any] = {f"guide_{index}": (bool, Field(alias=name)) for index, name in enumerate(names)}
    return create_model("Guides", __base__=Reply, **fields)
