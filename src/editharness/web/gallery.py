"""The gallery of a file of scores: one page, of bounded size, however many tasks it shows.

The browser parses only the index. Findings and images lie in blocks that it opens when they are on screen.
"""

import base64
import gzip
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from markupsafe import Markup
from pydantic_core import to_json

from editharness.data import Edit, Picture
from editharness.errors import BadImage, BadInput
from editharness.evaluation.scored import FAULT_POINTS, Scored, read_scores
from editharness.evaluation.summary import summarise
from editharness.events import Listener, Note, ignore, track
from editharness.judging import Finding
from editharness.support.files import write_file
from editharness.support.threads import in_order
from editharness.web.pages import counted, render_page
from editharness.web.thumbnails import CHANGE_COLOURS, change_image, likely_side, thumbnail

T = TypeVar("T")

MAX_MEGABYTES = 100
_BLOCK = 64
# More than there are cores, so that none idles behind a slow change map.
_DRAWN_AT_ONCE = min(8, 2 * (os.cpu_count() or 1))
# The markup around a block of the index and one of details, and around each image.
_BYTES_AROUND_BLOCKS = 150
_BYTES_AROUND_IMAGE = 6
# A change map is smooth, so it needs this share of a photograph's room.
_MAP_SHARE = 0.3


@dataclass
class _Images:
    """Numbers the pictures and change maps of a gallery, each once."""

    numbers: dict[Hashable, int] = field(default_factory=dict)
    subjects: list[Picture | Edit] = field(default_factory=list)

    def number(self, subject: Picture | Edit) -> int:
        pictures = (*subject.sources, subject.candidate) if isinstance(subject, Edit) else (subject,)
        key = tuple(picture.path or picture.digest for picture in pictures)
        if key not in self.numbers:
            self.numbers[key] = len(self.subjects)
            self.subjects.append(subject)
        return self.numbers[key]

    def room_for_each(self, room: int) -> float:
        return room / (sum(map(_share, self.subjects)) or 1)

    def draw(self, room: int, listener: Listener) -> list[str]:
        """Thumbnails that take at most `room` characters in all. One that cannot be made is empty."""
        each = self.room_for_each(room)
        causes: set[str] = set()

        def draw_one(subject: Picture | Edit) -> str:
            try:
                image = change_image(subject) if isinstance(subject, Edit) else subject.pixels()
            except BadImage as error:
                causes.add(str(error))
                return ""
            return thumbnail(image, each * _share(subject))

        drawn = in_order(draw_one, self.subjects, _DRAWN_AT_ONCE)
        texts = list(track(drawn, "Drawing", len(self.subjects), listener))
        if causes:
            listener(Note(f"The gallery lacks {counted(len(causes), 'image')}. The first: {min(causes)}"))
        return texts


def write_gallery(
    scores: Path,
    out: Path | None = None,
    *,
    by: Iterable[str] = (),
    megabytes: int = MAX_MEGABYTES,
    listener: Listener = ignore,
) -> Path:
    """Write a page of at most `megabytes`, by default beside the scores. Images get the room that is left.

    The summary at its top is that of `summarise(scores, by)`.
    """
    out = out or scores.with_suffix(".html")
    too_large = BadInput(
        f"the text of {scores} does not fit in {megabytes} MB: raise --max-size, or split it"
    )
    images, libraries = _Images(), set()
    faults: dict[str, int] = {}
    index, details = [], []
    room = megabytes * 10**6
    for rows in _blocks(track(read_scores(scores), "Reading", None, listener)):
        libraries |= {row.judgement.library for row in rows}
        index.append(_embedded([_index_entry(row, faults, scores.parent) for row in rows]))
        details.append(_packed([_details(row, images, out.parent) for row in rows]))
        room -= len(index[-1].encode()) + len(details[-1]) + _BYTES_AROUND_BLOCKS
        if room < _BYTES_AROUND_IMAGE * len(images.subjects):
            raise too_large
    page = partial(
        render_page,
        "gallery",
        name=scores.name,
        about=_embedded({"block": _BLOCK, "faults": list(faults)}),
        libraries=sorted(libraries - {""}),
        summary=summarise(scores, by, listener=listener),
        fault_points=FAULT_POINTS,
        change_colours=CHANGE_COLOURS,
    )
    room -= len(page(side=1000, blocks={}).encode()) + _BYTES_AROUND_IMAGE * len(images.subjects)
    if room < 0:
        raise too_large
    thumbnails = map(_embedded, _blocks(images.draw(room, listener)))
    blocks = {"index": index, "details": details, "images": thumbnails}
    write_file(out, page(side=likely_side(images.room_for_each(room)), blocks=blocks))
    return out


def _index_entry(row: Scored, faults: dict[str, int], base: Path) -> dict[str, Any]:
    """What sorting and filtering need. Scores are exact, so a threshold keeps what `--min-score` does."""
    judgement = row.judgement
    return {
        "id": judgement.id,
        "instruction": row.instruction,
        "scores": judgement.scores,
        "ranking": judgement.ranking,
        "editors": row.editors,
        "sources": [_file(picture, base) for picture in row.sources],
        "files": [_file(picture, base) for picture in row.candidates],
        "faults": [
            [faults.setdefault(name, len(faults)) for name in row.faults(index)]
            for index in range(len(row.candidates))
        ],
        "disputed": _disputed(row),
        "error": judgement.error,
    }


def _details(row: Scored, images: _Images, home: Path) -> dict[str, Any]:
    def shown(picture: Picture) -> dict[str, Any]:
        # It starts with `./` and is quoted, so that no name reads as another address.
        file = _file(picture, home)
        return {"image": images.number(picture), "link": file and f"./{quote(file)}"}

    judgement = row.judgement
    return {
        "sources": list(map(shown, row.sources)),
        "candidates": [
            shown(picture) | {"change": images.number(Edit("", row.sources, picture))}
            for picture in row.candidates
        ],
        "findings": [list(map(_rounded, findings)) for findings in judgement.findings],
        "aspects": judgement.aspects,
        "intent": str(judgement.intent or ""),
        "reasoning": judgement.reasoning,
        "wanted": row.wanted,
    }


def _disputed(row: Scored) -> list[int]:
    """The candidates of the pairs that people and the harness put in opposite orders."""
    tiers = row.judgement.places
    pairs = combinations(tiers, 2) if row.wanted else ()
    reversed_pairs = [(a, b) for a, b in pairs if tiers[a] < tiers[b] and row.wanted[a] < row.wanted[b]]
    return sorted({index for pair in reversed_pairs for index in pair})


def _rounded(finding: Finding) -> dict[str, Any]:
    return vars(finding) | {"value": round(finding.value, 3), "effect": round(finding.effect, 3)}


def _file(picture: Picture, start: Path) -> str:
    """Its path from the folder `start`. Empty if it has none."""
    with suppress(ValueError):  # On another drive.
        if picture.path:
            return Path(os.path.relpath(picture.path, start)).as_posix()
    return ""


def _share(subject: Picture | Edit) -> float:
    return _MAP_SHARE if isinstance(subject, Edit) else 1.0


def _blocks(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, _BLOCK)), [])


def _embedded(value: Any) -> Markup:
    """JSON without a `<`, which cannot end the element that holds it."""
    return Markup(to_json(value, inf_nan_mode="null").decode().replace("<", r"\u003c"))


def _packed(value: Any) -> Markup:
    return _embedded(
        base64.b64encode(gzip.compress(to_json(value, inf_nan_mode="null"), 6, mtime=0)).decode()
    )
