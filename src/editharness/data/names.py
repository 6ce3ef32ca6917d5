"""What a column's name says: its role, and which of several fellows it is."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

# The names of each role, without the words that only say "image" or "name".
NAMES = {
    "instruction": "instruction instructions edit_instruction editing_instruction instruct_prompt prompt "
    "edit_prompt editing_prompt input_prompt text edit_text edit edit_request edit_command edit_description",
    "source": "source sources src input inputs original orig before",
    "candidates": "candidates candidate outputs output edits edited edit results result generated after "
    "target response option",
    "chosen": "chosen preferred winner better",
    "rejected": "rejected loser worse",
    "scores": "scores human_scores human_score score ratings rating mos",
    "rank": "ranks rank",
    "ranking": "ranking",
    "winner": "winner vote_type votes vote preference human_preference preferred choice chosen best better "
    "is_best is_winner verdict label",
    "letters": "comparison_type",
    "editors": "editors editor models model method system",
    "rater": "rater rater_id annotator annotator_id worker worker_id voter labeller labeler reviewer user",
    "id": "task_id pair_id comparison_id id sample_id uid key",
    "group": "group",
    "reason": "reason rationale explanation",
}
# The names of roles that several columns may share, as `score_a` and `score_b` do.
_SIDED = {
    "source": NAMES["source"].split(),
    "candidates": [*NAMES["candidates"].split(), ""],
    "scores": ["score", "scores", "rating", "label"],
    "rank": ["rank"],
    "editors": ["editor", "model", "method", "system"],
    "winner": ["rater", "annotator", "vote", "votes", "winner", "choice", "preference", "verdict"],
}
KNOWN_STEMS = {name for names in NAMES.values() for name in names.split()}
_SIDE_WORDS = {"left": 0, "right": 1, "first": 0, "second": 1, "third": 2, "fourth": 3}
_FIRST_SIDES = ("0", "1", "a", "l", "left", "first")
_IMAGE_WORDS = {"image", "images", "img", "photo", "picture", "jpg", "png"}
_FILLER = _IMAGE_WORDS | {"path", "paths", "file", "files", "filename", "name"}


@dataclass(frozen=True)
class Family:
    """One column, or several whose names differ only in their side."""

    columns: tuple[str, ...]

    @property
    def is_several(self) -> bool:
        return len(self.columns) > 1

    def fits(self, role: str) -> bool:
        stem, side = parts(self.columns[0])
        if not side:
            return stem in NAMES[role].split()
        if role in ("source", "candidates"):
            return stem in _SIDED[role] and (self.is_several or (bool(stem) and side.isdigit()))
        # The letter in `z_score` is no side.
        return stem in _SIDED.get(role, ()) and self.is_several and side in _FIRST_SIDES


def families(header: Iterable[str]) -> list[Family]:
    plain: list[str] = []
    sided: dict[tuple[str, ...], list[str]] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    for name in header:
        if side := parts(name)[1]:
            kind = "number" if side.isdigit() else "place" if side in _SIDE_WORDS else "letter"
            pattern = tuple(word for word in words(name) if word != side)
            seen[*pattern, side] += 1  # `image_a` and `Image A` are rivals, not fellows.
            sided.setdefault((*pattern, kind, str(seen[*pattern, side])), []).append(name)
        else:
            plain.append(name)
    groups = {key: sorted(names, key=side_order) for key, names in sided.items()}
    found = []
    for name in plain:
        # `output_2` goes on from `output`, and pandas calls a second `output` column `output.1`.
        rest = groups.get(key := (*words(name), "number", "1"), [])
        goes_on = rest and (side_order(rest[0]) == 2 or rest[0] == f"{name}.1")
        found.append(Family((name, *groups.pop(key)) if goes_on else (name,)))
    return found + [Family(tuple(names)) for names in groups.values()]


@lru_cache(maxsize=256)
def sides_of(columns: tuple[str, ...]) -> tuple[str, ...]:
    """What tells fellow columns apart, such as `a` and `b`. Nothing if each has a name of its own."""
    stems, sides = zip(*map(parts, columns), strict=True)
    if len(set(stems)) > 1 or len(set(sides)) < len(sides) or not any(sides):
        return ()
    if "" in sides and "1" in sides:
        # Beside `output`, `output_1` could be the first or the second, so no number names a column.
        return ("",) * len(sides)
    return tuple(side or "1" for side in sides)


def words(name: str) -> list[str]:
    """`leftImage`, `Left image` and `left_image` have the same words, as do `image1` and `image_1`."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=4096)
def parts(name: str) -> tuple[str, str]:
    """A name's stem, and its side: the `2`, `b` or `right` that tells it from its fellows."""
    stem = [word for word in words(name) if word not in _FILLER]
    sides = [word for word in stem if word in _SIDE_WORDS or re.fullmatch(r"[a-z]|[0-9]{1,4}", word)]
    if len(sides) != 1:
        return "_".join(stem), ""
    stem.remove(sides[0])
    return "_".join(stem), sides[0]


def side_order(name: str) -> int:
    side = parts(name)[1]
    if side in _SIDE_WORDS:
        return _SIDE_WORDS[side]
    return int(side) if side.isdigit() else ord(side)


def says_image(name: str) -> bool:
    return not _IMAGE_WORDS.isdisjoint(words(name))


def is_scored(header: Iterable[str]) -> bool:
    """Whether these are the columns that `score --data` writes, for tasks or for pairs."""
    names = set(header)
    of_tasks = {"scores", "ranking"} <= names and not names.isdisjoint({"library", "findings"})
    return of_tasks or {"chosen", "chosen_score", "library"} <= names
