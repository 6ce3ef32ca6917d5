"""Sources that are one picture in different files, and so must stay on one side of every split."""

from collections import defaultdict
from collections.abc import Sequence

from editharness.data import Demo, Picture, Task, source_groups
from editharness.instruments.pixels import grey
from editharness.instruments.sameness import is_same


def independent_sources(demos: Sequence[Demo]) -> list[int]:
    """As `source_groups`, where a re-encoded or resized copy of a source is that source too."""
    twins = Twins(demos)
    distinct = {source.digest: source for demo in demos for source in demo.sources}
    links = [
        Task(instruction="link", sources=(source,), candidates=twin.sources)
        for source in distinct.values()
        if (twin := twins.find(source))
    ]
    return source_groups([*demos, *links])[: len(demos)]


class Twins:
    """Finds a demo with the same source, comparing in full only those of about the same brightness."""

    def __init__(self, demos: Sequence[Demo]) -> None:
        self._by_level = defaultdict(list)
        for source, demo in {s.digest: (s, each) for each in demos for s in each.sources}.values():
            thumbnail = grey(source, (8, 8))
            self._by_level[int(thumbnail.mean())].append((thumbnail, source, demo))

    def find(self, picture: Picture) -> Demo | None:
        own = grey(picture, (8, 8))
        for level in range(int(own.mean()) - 2, int(own.mean()) + 3):
            for thumbnail, source, demo in self._by_level[level]:
                if source.digest == picture.digest or (
                    abs(thumbnail - own).mean() < 3 and is_same(source, picture)
                ):
                    return demo
        return None
