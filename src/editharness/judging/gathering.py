"""Route each task, then gather its candidates' findings in the library's mode."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from editharness.data import Picture, Task
from editharness.errors import BadImage, BadInput, Failure
from editharness.judging.direct import gather_direct
from editharness.judging.observer import Observed, Observer
from editharness.judging.routing import route
from editharness.judging.verdicts import MODES
from editharness.library import Entry, Library
from editharness.models import Cache

Gathered: TypeAlias = list[Observed | Failure]


def gather(observer: Observer, library: Library, tasks: Sequence[Task]) -> list[Gathered]:
    """For each task and each of its candidates, the findings, or why there are none."""
    found: dict[tuple[int, int], Observed | Failure] = {}
    for t, task in enumerate(tasks):
        for c, candidate in enumerate(task.candidates):
            if bad := _bad_image(observer.instruments.cache, *task.sources, candidate):
                found[t, c] = bad
    sound = {t: task for t, task in enumerate(tasks) if any((t, c) not in found for c in _places(task))}
    if sound and needs_judge(library):
        check_judge_sees(observer)

    routed: dict[int, list[Entry]] = {}
    for t, entries in zip(sound, route(observer, library, list(sound.values())), strict=True):
        if isinstance(entries, Failure):
            found = {(t, c): entries for c in _places(tasks[t])} | found
        else:
            routed[t] = entries

    edits = {(t, c): edit for t in routed for c, edit in enumerate(tasks[t].edits) if (t, c) not in found}
    # In the other modes entries act through the verdict, and only the base is asked directly.
    looks = [(edit, routed[t] if library.mode == "direct" else []) for (t, _), edit in edits.items()]
    found |= zip(edits, gather_direct(observer, looks, library.base), strict=True)
    if library.mode != "direct":
        for t, entries in routed.items():
            own = {c: direct for c in _places(tasks[t]) if isinstance(direct := found[t, c], Observed)}
            verdicts = MODES[library.mode](observer, [edits[t, c] for c in own], entries) if own else []
            for (c, direct), verdict in zip(own.items(), verdicts, strict=True):
                found[t, c] = (
                    verdict
                    if isinstance(verdict, Failure)
                    else replace(verdict, findings=verdict.findings + direct.findings)
                )
    return [[found[t, c] for c in _places(task)] for t, task in enumerate(tasks)]


def needs_judge(library: Library) -> bool:
    """A library of instruments alone, with no base, scores without any judge."""
    measured = all(entry.kind == "tool" and entry.instrument and entry.always for entry in library.entries)
    return library.base or library.mode != "direct" or not measured


def check_judge_sees(observer: Observer) -> None:
    profile = observer.judge.model.profile
    if not profile.sees:
        raise BadInput(f"{profile.name} does not take images, so it cannot be the judge")


def _places(task: Task) -> range:
    return range(len(task.candidates))


def _bad_image(cache: Cache, *pictures: Picture) -> BadImage | None:
    try:
        for picture in pictures:
            # Remembered, so that a warm cache decodes nothing.
            if not cache.get(key := Cache.key("readable", picture)):
                picture.pixels()
                cache.put(key, True)
    except BadImage as error:
        return error
    return None
